"""Which run Classify asks, and how Runs tells runs on one file apart."""

import pytest

import sentilab
from sentilab.backend.data.source import Source
from tests.tui.conftest import write_rows
from tests.tui.pilots import press, running, settle, shown, until

ROWS = [(f"{('lovely', 'horrid')[n % 2]} number {n}", ("good", "bad")[n % 2]) for n in range(300)]


@pytest.fixture
def other(tmp_path):
    return write_rows(tmp_path / "other.csv", ROWS)


async def compared(pilot):
    await press(pilot, "6", "home", "space", "down", "left")
    return shown(pilot)


async def test_classify_starts_with_the_best_run_on_the_open_data(other):
    sentilab.train("demo", name="best")
    sentilab.train("demo", name="weak", model="nb", vocabulary=2)
    sentilab.train(other, name="newest")
    async with running(Source("demo")) as pilot:
        await press(pilot, "5")
        assert pilot.app.screen.info.run.name == "best"
        sentilab.train(other, name="from elsewhere")
        await settle(pilot)
        assert pilot.app.chosen_run.name == "best"
        await press(pilot, "ctrl+o", "n", "enter")
        assert pilot.app.chosen_run.name == "newest" and "trained on other.csv" in shown(pilot)
        pilot.app.open_source(Source(str(other)))
        await until(pilot, lambda: pilot.app.chosen_run.name == "from elsewhere")


async def test_runs_on_different_label_columns_look_different(tmp_path):
    path = tmp_path / "two.csv"
    path.write_text("text,mood,topic\n" + "".join(f"{t},{y},t{n % 3}\n" for n, (t, y) in enumerate(ROWS)))
    sentilab.train(path, label="mood"), sentilab.train(path, label="topic")
    async with running() as pilot:
        screen = await compared(pilot)
        assert screen.count("mood") == screen.count("topic") == 2 and "different labels" in screen


async def test_runs_from_before_and_after_an_edit_are_compared(other):
    before = sentilab.train(other).result
    sentilab.train(write_rows(other, [(text, "good") for text, _ in ROWS[:30]] + ROWS[:29:-1]))
    async with running(size=(120, 40)) as pilot:
        screen = await compared(pilot)
        assert "McNemar" in screen and "version" in screen and "changed. Both are judged" in screen
        await press(pilot, "right")
        assert f"of {before.rows['test']}" in shown(pilot) and f"{300 - before.rows['test']}" in shown(pilot)


async def test_overlap_shows_on_train_and_runs(other, tmp_path):
    sentilab.train(other, test=write_rows(tmp_path / "test.csv", [*ROWS[:9], ("lovely", "bad")]))
    async with running() as pilot:
        await press(pilot, "3")
        assert "9 of 10 test rows" in shown(pilot)
        await press(pilot, "6")
        assert all(text in shown(pilot) for text in ("! 90.00%", "9 rows", "on the others", " 0.00%"))


async def test_a_group_is_chosen_with_the_columns(tmp_path):
    path = tmp_path / "by.csv"
    path.write_text("text,label,author\n" + "".join(f"{t},{y},u{n // 5}\n" for n, (t, y) in enumerate(ROWS)))
    async with running(Source(str(path))) as pilot:
        await press(pilot, "c", "end", "g", "enter")
        assert pilot.app.corpus.source.group == "author" and "grouped by" in shown(pilot)
