import re

import pytest

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.runs import store
from sentilab.tui.widgets.chart import Chart
from sentilab.tui.widgets.rows import RowList
from tests.tui.pilots import press, running, shown, until, write


async def show(pilot, title):
    while not any(view.display and title == view.TITLE for view in pilot.app.screen.views):
        await press(pilot, "V")


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_a_cut_is_moved_kept_and_applied(model, table, texts, size):
    async with running(Source(str(table)), size=size) as pilot:
        await press(pilot, "6")
        await show(pilot, "Threshold")
        await press(pilot, "enter", "shift+left", "left", "right")
        assert re.search(r"accepted +(89\.[5-9]|90\.[0-5])%", shown(pilot)) and "not kept" in shown(pilot)
        await press(pilot, "g", "ctrl+u")
        await write(pilot, "precision 97%")
        await press(pilot, "enter", "enter")
        value = sentilab.load("tickets").threshold
        assert value == model.choose_threshold(precision=0.97) and f"{value:.4f}" in shown(pilot)
        doubtful = next(
            text for text, answer in zip(texts, model.classify(texts), strict=True) if not answer["accepted"]
        )
        await press(pilot, "5")
        await write(pilot, doubtful)
        assert "not accepted" in shown(pilot)
        await press(pilot, "escape", "6", "x", "l", "down", "down", "enter")
        assert sentilab.load("tickets").threshold is None and "Flag bill" in shown(pilot)
        await press(pilot, "5")
        assert "accepted" not in shown(pilot)


async def test_many_runs_are_compared_and_only_like_losses_share_an_axis(table):
    names = [
        sentilab.train(table, model="lstm", epochs=1).name,
        *(sentilab.train(table, c=c).name for c in (0.01, 0.1, 1, 9)),
    ]
    async with running(Source(str(table)), size=(120, 36)) as pilot:
        await press(pilot, "6", "home", *["space", "down"] * 5, "home")
        await show(pilot, "Compare")
        assert all(f"{name} +" in shown(pilot) or f"{name} -" in shown(pilot) for name in names[:-1]), shown(pilot)
        assert pilot.app.screen.query_one("#comparison RowList", RowList).size.height >= 8
        await show(pilot, "Curves")
        drawn = [
            [curve.name for curve in pilot.app.screen.query_one(f"#{id}", Chart).series if curve.points]
            for id in ("loss", "accuracy")
        ]
        assert list(map(len, drawn)) == [4, 5] and "squared hinge only" in shown(pilot)


async def test_a_sweep_from_the_train_screen(table):
    sentilab.train(table, grid="c=0.1,3")
    async with running(Source(str(table))) as pilot:
        await press(pilot, "6", "t")
        await press(pilot, "t")
        await until(pilot, lambda: sum(bool(run.result()) for run in store.all_runs()) == 2)
        await until(pilot, "ngram c=3")
    assert [len(run.finished().leaderboard) for run in store.all_runs()] == [2, 2]
