import re
import shutil
from dataclasses import asdict

import pytest

from sentilab.backend.data.source import Source
from sentilab.backend.files import write_json
from sentilab.backend.models.registry import CLASSICS, PRESETS
from sentilab.backend.runs import checksums, store
from sentilab.backend.runs.events import EventWriter
from sentilab.backend.runs.run import LIVE, Result, Spec
from sentilab.tui.state.navigation import TrainAgain, WatchRun
from tests.gpus import mock_driver
from tests.tui.pilots import NASTY, NASTY_SHOWN, busy_cpu, press, running, settle, shown, until, write

DEMO = Source("demo")


class Elsewhere:
    """A live run that this test owns, as another terminal's process would."""

    def __init__(self, name, model="lstm", points=40):
        self.run, self._owner = store.create(Spec(model, PRESETS[model].config, DEMO), name)
        self.run.set_state("running")
        log = EventWriter(self.run)
        log.write("device", device="cuda:1")
        log.write("progress", stage="Tokenising", done=1.0)
        log.write("curves", start=0, end=4)
        for step in range(1, points + 1):
            for split in ["train", "validation"][: 1 + (step % 10 == 0)]:
                log.write("point", split=split, epoch=step / 20, loss=1 / step, accuracy=1 - 0.5 / step)
        log.write("progress", stage="Training", done=0.5, rate=1234, left=75, memory=3 * 2**29)
        log.close()

    def end(self, accuracy=None, baseline=0.5):
        if accuracy:
            imbalance = baseline / (1 - baseline)
            result = Result(["a", "b"], "cpu", {}, 1.5, 2.0, 0.8, accuracy, 0.475, 0.01, baseline, [], 100, imbalance)
            result.checksums["run.json"] = checksums.of_file(self.run.folder / "run.json")  # it has no model
            write_json(self.run.folder / "result.json", asdict(result))
        self._owner.release()


@pytest.fixture(autouse=True)
def no_run_is_left_training():
    yield
    for run in store.all_runs():
        if run.state().status in LIVE:
            run.request("stop")


def status_of(pilot):
    info = pilot.app.info(pilot.app.screen.watched)
    return info and info.state.status


async def enter(pilot, field, value):
    form = pilot.app.screen.form
    form.query_one("#settings").move_to(form.fields.index(field))
    await press(pilot, "enter")
    await write(pilot, value)
    await press(pilot, "enter")


async def choose_model(pilot, model):
    await press(pilot, "m", "home")
    await pilot.press(*["down"] * list(PRESETS).index(model))
    await press(pilot, "enter")


@pytest.mark.parametrize(
    ("keys", "model"), [("lstm", "lstm"), ("nb", "nb"), ("classic-dotprod", "classic-dotprod"), ("ljj", "rnn")]
)
async def test_typing_finds_a_model_while_j_still_moves(keys, model):
    async with running() as pilot:
        await press(pilot, "3", "m")
        assert PRESETS["ngram"].summary in shown(pilot)  # its row is too short for it
        await write(pilot, keys)
        await press(pilot, "enter")
        assert pilot.app.screen.form.model == model


async def test_an_ensembles_curves_name_their_part_and_classify_explains_it():
    async with running(DEMO) as pilot:
        await press(pilot, "3", "m", *"en", "enter")
        await enter(pilot, "epochs", "1")
        await press(pilot, "t")
        await until(pilot, "Test accuracy")
        await until(pilot, "Loss · part: lstm")
        await press(pilot, "v")
        assert "Blend: ngram" in shown(pilot)
        await press(pilot, "5")
        await write(pilot, "boring")
        await until(pilot, lambda: pilot.app.screen.attribution)
        assert pilot.app.screen.attribution.explanation.label == "neg"


async def test_two_keys_train_a_model_that_classify_will_use():
    async with running(DEMO) as pilot:
        await press(pilot, "3", "enter")
        await until(pilot, "Test accuracy")
        (run,) = store.all_runs()
        assert f"{run.result().test_accuracy:.2%}" in shown(pilot)
        assert pilot.app.chosen_run == run and (run.spec.model, run.spec.source) == ("ngram", DEMO)


async def test_a_run_can_be_paused_stopped_and_resumed():
    """The run cannot finish early: until the last step it is always paused, or queued for a busy CPU."""

    async def reaches(status):
        await until(pilot, lambda: status_of(pilot) == status)

    async with running(DEMO) as pilot:
        pilot.app.device = "cpu"
        await press(pilot, "3")
        await choose_model(pilot, "lstm")
        await enter(pilot, "epochs", "2")
        with busy_cpu():
            await press(pilot, "t")
            await reaches("queued")
            pilot.app.screen.watched.request("pause")  # obeyed at its first training step
        await reaches("paused")
        with busy_cpu():
            for key, status in [("p", "queued"), ("s", "stopped"), ("r", "queued"), ("s", "stopped")]:
                await press(pilot, key)
                await reaches(status)
        await press(pilot, "r")
        await reaches("done")
        await until(pilot, "● validation")


async def test_the_picker_offers_cards_together_and_explains_one_that_cannot_be_used(monkeypatch):
    mock_driver(monkeypatch, free=(10, 30, 20, 8))[3].major = 6
    async with running(DEMO) as pilot:
        await press(pilot, "3", "d", *"cuda:0,", "enter")
        assert pilot.app.device == "cuda:0,1,2"
        await press(pilot, "d", *"car", "enter", "end", "backspace", "7", "enter")
        assert "There is no device 'cuda:7'" in shown(pilot)
        await press(pilot, "backspace", "2", "enter", "d", "end", "enter")
        await until(pilot, "has no code for")
        assert pilot.app.device == "cuda:0,2"


async def test_folds_and_grid_show_as_off_and_only_where_they_work():
    async with running(DEMO, (120, 50)) as pilot:
        await press(pilot, "3")
        await choose_model(pilot, "ngram")
        assert re.search(r"folds +off", shown(pilot)) and re.search(r"grid +off", shown(pilot))
        await choose_model(pilot, "auto")
        assert "folds" not in shown(pilot)


async def test_a_missing_device_and_a_nan_loss_show_their_causes():
    async with running(DEMO, (120, 40)) as pilot:
        await press(pilot, "3")
        await choose_model(pilot, "lstm")
        pilot.app.device = "cuda:99"
        await press(pilot, "t")
        await until(pilot, "There is no device 'cuda:99'")
        assert not store.all_runs()
        await press(pilot, "d", "end", "enter")
        assert pilot.app.device == "cpu"
        await enter(pilot, "rate", "1e6")
        await enter(pilot, "decay", "1")
        await press(pilot, "t")
        await until(pilot, "lstm-1 · failed")
        assert "loss" in pilot.app.runs[0].state.message and pilot.app.runs[0].state.message[:40] in shown(pilot)
        assert pilot.app.is_running


async def test_the_form_takes_only_checked_values():
    async with running(DEMO) as pilot:
        await press(pilot, "3")
        form = pilot.app.screen.form
        for field, value, message in [
            ("ngrams", "9", "from 1 to 5"),
            ("seed", "x", "seed must"),
            ("name", "../a", "60"),
        ]:
            await enter(pilot, field, value)
            assert message in shown(pilot) and pilot.app.screen.query_one(".problem").content
            await press(pilot, "escape")
        assert (form.config, form.seed, form.run_name) == (PRESETS["ngram"].config, 42, "")
        await enter(pilot, "ngrams", "2")
        assert "2 *" in shown(pilot) and "Longest run of tokens" in shown(pilot)
        await press(pilot, "backspace", "end", "up", "up", "right")
        assert form.config == PRESETS["ngram"].config.changed({"class_weights": True})


async def test_a_name_in_use_is_refused_and_no_data_starts_nothing():
    Elsewhere("taken").end(0.9)
    async with running() as pilot:
        await press(pilot, "3", "t")
        assert "No data is open" in shown(pilot)
        await press(pilot, "1", "d", "3")
        await enter(pilot, "name", "taken")
        await press(pilot, "t")
        assert "exists" in shown(pilot) and len(store.all_runs()) == 1


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_a_run_from_another_terminal_is_found_and_steered(size):
    other = Elsewhere("far")
    async with running(size=size) as pilot:
        assert "far: Training" in shown(pilot)
        await press(pilot, "3")
        for part in ("1,234 texts/s", "1 min 15 s left", "cuda:1", "1.5 GiB", "── train", "● validation"):
            assert part in shown(pilot)
        assert len(pilot.app.screen.query_one("#loss").series[0].points) == 40
        await press(pilot, "p")
        assert other.run.requested() == "pause"
        other.end()
        await until(pilot, "far · interrupted")
        assert "r Resume" in shown(pilot)


async def test_one_of_several_runs_can_be_chosen_and_a_damaged_or_deleted_one_does_no_harm():
    first, second = Elsewhere("first"), Elsewhere("second")
    (store.runs_folder() / "[SPOILER]\x1b").mkdir()
    async with running() as pilot:
        await press(pilot, "3", "w", "down", "enter", "s")
        assert (first.run.requested(), second.run.requested()) == ("stop", "go")
        first.run.set_state("failed", NASTY)
        first.end()
        await until(pilot, NASTY_SHOWN)
        await press(pilot, "w", "end", "enter")
        assert "[SPOILER]␛ · damaged" in shown(pilot)
        shutil.rmtree(store.runs_folder() / "[SPOILER]\x1b")
        await until(pilot, "second · running")


async def test_a_model_without_epochs_shows_stages_and_an_unbalanced_result_its_baseline():
    other = Elsewhere("counts", "nb", points=0)
    other.end(0.91, baseline=0.9)
    async with running() as pilot:
        pilot.app.navigate(WatchRun(other.run))
        await settle(pilot)
        for part in ("✓ Tokenising", "91.00%", "macro-F1 0.475", "majority baseline 90.0%", "9.0 to 1"):
            assert part in shown(pilot)
        assert "Loss" not in shown(pilot)


async def test_training_again_fills_the_form_and_opens_the_data():
    spec = Spec("gru", PRESETS["gru"].config.changed({"hidden": 7}), DEMO, seed=3)
    async with running() as pilot:
        pilot.app.navigate(TrainAgain(spec))
        await until(pilot, "data demo")
        form = pilot.app.screen.form
        assert (form.model, form.config, form.seed) == ("gru", spec.config, 3)


async def test_the_classic_recipes_are_queued_and_shown_beside_their_published_figures():
    async with running(DEMO) as pilot:
        await press(pilot, "3", "c", "y")
        assert {run.spec.model for run in store.all_runs()} == set(CLASSICS)
        assert "Published" in shown(pilot) and "92.35%" in shown(pilot)
        await until(pilot, lambda: pilot.app.chosen_run)
        run = pilot.app.chosen_run
        figures = [
            run.spec.model.removeprefix("classic-"),
            f"{PRESETS[run.spec.model].published:.2%}",
            f"{run.result().test_accuracy:.2%}",
        ]
        await until(pilot, lambda: any(all(map(line.count, figures)) for line in shown(pilot).split("\n")))
        await press(pilot, "S")
        await until(pilot, lambda: not any(info.live for info in pilot.app.runs))


@pytest.mark.parametrize(
    ("key", "quits", "request_"), [("b", True, "go"), ("s", True, "stop"), ("escape", False, "go")]
)
async def test_quitting_during_a_run_asks(key, quits, request_):
    other = Elsewhere("far")
    async with running() as pilot:
        await press(pilot, "q")
        assert "Keep training in the background" in shown(pilot)
        await pilot.press(key)
        assert (pilot.app.return_code == 0, other.run.requested()) == (quits, request_)


async def test_the_chosen_run_follows_a_choice_a_rename_and_a_deletion():
    old, new = Elsewhere("old"), Elsewhere("new")
    new.end(0.9)
    async with running() as pilot:
        assert pilot.app.chosen_run == new.run
        old.end(0.8)
        await until(pilot, "old is done: test accuracy 80.0%")
        assert pilot.app.chosen_run == new.run
        pilot.app.choose_run(old.run)
        renamed = store.rename(old.run, "renamed")
        await until(pilot, lambda: pilot.app.chosen_run == renamed)
        store.delete(renamed)
        await until(pilot, lambda: pilot.app.chosen_run == new.run)
