from contextlib import asynccontextmanager

import pytest

from backend.cells.case import Case
from backend.cells.catalog import KINDS
from backend.runs import store
from tests.backend.cells.test_flow import train
from tests.tui.pilots import NASTY, NASTY_SHOWN, press, running, settle, shown, until, write

RNN = "import torch\ndef rnn_cell(x, h, w_ih, w_hh, b_ih, b_hh):\n    {}\n"


@asynccontextmanager
async def cells(size=(80, 24)):
    async with running(size=size) as pilot:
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


async def test_a_learner_mends_their_cell(tmp_path):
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
        assert "fresh weights" in shown(pilot)
        await press(pilot, "w", *runs[0].name, "enter")
        assert runs[0].name in shown(pilot) and runs[1].name not in shown(pilot) and "trained on demo" in shown(pilot)
        await press(pilot, "w", "down", "enter")
        for run in runs:
            assert any(
                run.name in line and f"{run.result().test_accuracy:.1%}" in line for line in shown(pilot).split("\n")
            )
            store.delete(run)
        await settle(pilot)
        assert "fresh weights" in shown(pilot)
        await press(pilot, "g")
        assert "Step 1 of 3" in shown(pilot)
