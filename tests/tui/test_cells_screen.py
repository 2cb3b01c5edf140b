from contextlib import asynccontextmanager

import pytest

from sentilab.backend.cells.case import Case
from sentilab.backend.cells.catalog import KINDS
from sentilab.backend.data.source import Source
from sentilab.backend.runs import store
from tests.backend.cells.test_flow import train
from tests.tui.pilots import NASTY, NASTY_SHOWN, busy_cpu, press, running, settle, shown, until, write

RNN = "import torch\ndef rnn_cell(x, h, w_ih, w_hh, b_ih, b_hh):\n    {}\n"


@asynccontextmanager
async def cells(size=(80, 24), source=None):
    async with running(source, size) as pilot:
        await press(pilot, "4")
        yield pilot


@pytest.mark.parametrize("size", [(80, 24), (120, 36), (200, 50)])
async def test_the_teaching_case_is_complete_for_each_cell(size):
    async with cells(size) as pilot:
        screen = pilot.app.screen
        assert not screen.typing
        for cell in ("lstm", "gru", "rnn"):
            text = shown(pilot)
            assert "PASS" in text
            for value in screen.report.steps[0].values:
                assert KINDS[cell].equation(value.name) in text
                assert " ".join(f"{number:+.4f}" for number in value.torch[0]) in text
            await press(pilot, "c")


async def test_keys_and_clicks_lead_through_time_and_the_other_checks():
    async with cells() as pilot:
        for text in ("x  = (2, 2)", "x  = (3, 3)", "outputs  [3, 4]", "∂b_hh", "2-layer two-way", "2-layer two-way"):
            await press(pilot, "right")
            assert text in shown(pilot)
        await pilot.click("#tabs", offset=(2, 0))
        await press(pilot, "left")
        assert "Step 1 of 3" in shown(pilot)


async def test_the_timeline_turns_the_page():
    async with cells((200, 50)) as pilot:
        await press(pilot, "tab", "j")
        assert "Step 2 of 3" in shown(pilot)
        assert "c = f * c + i * g" in shown(pilot)
        assert "LSTM, f open" in shown(pilot)


async def test_a_planted_mistake_opens_the_step_that_fails():
    async with cells() as pilot:
        await press(pilot, "m", "down", "down", "down", "enter")
        for text in ("stale-state", "FAIL", "First differs at step 2, i (input gate)", "Step 2 of 3"):
            assert text in shown(pilot)
        await press(pilot, "t")
        assert "PASS" in shown(pilot)


async def test_a_failure_below_the_fold_is_scrolled_to():
    async with cells() as pilot:
        await press(pilot, "m", *"old", "enter")
        assert any(line.count("+0.") and "✗" in line for line in shown(pilot).split("\n"))


async def test_no_old_tick_stands_while_a_file_is_checked(tmp_path):
    (path := tmp_path / "loop.py").write_text(RNN.format("while True: pass"))
    async with cells() as pilot:
        await press(pilot, "o")
        await write(pilot, str(path))
        await pilot.press("enter")
        await until(pilot, "Checking loop.py")
        assert "A cell from loop.py" in shown(pilot) and "✓" not in shown(pilot)
        await press(pilot, "escape")
        assert "Cancelled" in shown(pilot)


async def test_settings_are_checked_and_used():
    async with cells() as pilot:
        await press(pilot, "s", "down", "9", "9", "9", "enter")
        assert "hidden must be a whole number from 1 to 512" in shown(pilot)
        await press(pilot, "backspace", "down", "7", "down", "down", "right", "enter")
        assert pilot.app.screen.report.case == Case(hidden=99, steps=7, dtype="float64")
        assert "PASS" in shown(pilot)


async def test_a_user_fixes_their_cell(tmp_path):
    path = tmp_path / "[b]mine.py"
    async with cells() as pilot:
        await press(pilot, "o")
        await write(pilot, str(path))
        await press(pilot, "enter")
        assert "There is no file" in shown(pilot)

        path.write_text(RNN.format(f"raise ValueError({NASTY!r})"))
        await press(pilot, "enter", "right")
        assert f"[b]mine.py, line 3: ValueError: {NASTY_SHOWN}" in shown(pilot)

        path.write_text(RNN.format(f"print({NASTY!r}); return torch.tanh(w_ih @ x + b_ih + w_hh @ h + b_hh)"))
        await press(pilot, "r")
        for text in ("RNN from [b]mine.py", "PASS", "your cell", NASTY_SHOWN):
            assert text in shown(pilot)


async def test_the_plot_shows_trained_runs_until_they_are_deleted():
    runs = [train(model, epochs=1, hidden=8) for model in ("classic-rnn", "classic-lstm")]
    async with cells() as pilot:
        await press(pilot, "g")
        assert "untrained weights" in shown(pilot)
        await press(pilot, "w", *runs[0].name, "enter")
        assert runs[0].name in shown(pilot) and runs[1].name not in shown(pilot) and "trained on demo" in shown(pilot)
        await press(pilot, "w", *"Newest", "enter")
        for run in runs:
            assert any(
                run.name in line and f"{run.result().test_accuracy:.1%}" in line for line in shown(pilot).split("\n")
            )
            store.delete(run)
        await settle(pilot)
        assert "untrained weights" in shown(pilot)
        await press(pilot, "g")
        assert "Step 1 of 3" in shown(pilot)


def plots_the_pair(pilot):
    lines, runs = shown(pilot).split("\n"), store.all_runs()
    assert sorted(run.name for run in runs) == ["lesson-lstm", "lesson-rnn"]
    rows = [(run.name, "step", f"{run.result().test_accuracy:.1%}") for run in runs]
    return all(any(all(part in line for part in row) for line in lines) for row in rows)


async def test_one_key_trains_the_pair_and_plots_it_and_then_reuses_it():
    async with cells(source=Source("demo")) as pilot:
        pilot.app.device = "cpu"
        await press(pilot, "g")
        assert "p Train RNN and LSTM" in shown(pilot)
        with busy_cpu():
            await press(pilot, "p", "p")
            assert shown(pilot).count("queued") >= 2 and "too short" in shown(pilot)
        await until(pilot, "trained on demo")
        await settle(pilot)
        assert "is done" not in shown(pilot)  # a notification would cover the explanation
        assert plots_the_pair(pilot) and "too short" in shown(pilot)

        await press(pilot, "w", "enter")
        assert "untrained weights" in shown(pilot)
        await press(pilot, "g", "p")
        assert plots_the_pair(pilot)


async def test_a_stopped_pair_is_reported_and_goes_on():
    async with cells((200, 50), Source("demo")) as pilot:
        pilot.app.device = "cpu"
        with busy_cpu():
            await press(pilot, "w", *"Train", "enter", "3", "S", "4")
            await until(pilot, "lesson-rnn was stopped. Press p to resume.")
            await until(pilot, "lesson-lstm was stopped.")
        await press(pilot, "p")
        await until(pilot, "trained on demo")
        await settle(pilot)
        assert plots_the_pair(pilot)


async def test_a_failed_or_deleted_run_of_the_pair_is_reported(monkeypatch):
    async with cells((200, 50), Source("demo")) as pilot:
        pilot.app.device = "cuda:99"
        await press(pilot, "p")
        await until(pilot, "There is no device")
        assert not store.all_runs()

        def fail(launch):
            for run, owner in launch.owned:
                run.set_state("failed", "The device is gone.")
                owner.release()
            return launch.runs

        monkeypatch.setattr("sentilab.backend.training.launch.Launch.in_background", fail)
        pilot.app.device = "cpu"
        await press(pilot, "p")
        await until(pilot, "lesson-rnn failed. The device is gone.")
        store.delete(store.find("lesson-lstm"))
        await until(pilot, "lesson-lstm was deleted")


async def test_the_pair_needs_data():
    async with cells() as pilot:
        await press(pilot, "g", "p")
        await until(pilot, "No data is open. Press 1")
        assert not store.all_runs()


async def test_a_long_wait_is_asked_about_first(monkeypatch):
    monkeypatch.setattr("sentilab.backend.cells.lesson.STEPS_A_MINUTE", 100)
    async with cells(source=Source("demo")) as pilot:
        await press(pilot, "p")
        assert "This data is large" in shown(pilot)
        await press(pilot, "enter")
        assert "untrained weights" in shown(pilot) and not store.all_runs()


async def test_pooled_runs_are_marked_and_never_stand_for_their_cell():
    plain, pooled = train("classic-rnn", epochs=1, hidden=8), train("rnn", epochs=1)
    async with cells() as pilot:
        await press(pilot, "g", "w")
        assert any(f" {pooled.name}" in line and "flat by pooling" in line for line in shown(pilot).split("\n"))
        await press(pilot, *"Newest", "enter")
        assert plain.name in shown(pilot) and f" {pooled.name}" not in shown(pilot)
        await press(pilot, "w", *pooled.name, "enter")
        assert f"{pooled.name}: the curve is flat because of pooling" in shown(pilot)
        assert "p trains an RNN and an LSTM" in shown(pilot)
