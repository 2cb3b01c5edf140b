"""Random keys, clicks, sizes, data sets and runs while a network trains. SENTILAB_SHAKE_SEEDS="3 4" tries others."""

import os
import random
from contextlib import suppress

import psutil
import pytest
from textual import events

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.progress import Cancelled
from sentilab.backend.runs.run import Spec
from sentilab.backend.training import launch
from sentilab.tui.frame.page import Page
from sentilab.tui.state.jobs import BackgroundJobs
from sentilab.tui.state.navigation import ClassifyText, WatchRun
from tests.tui.conftest import write_rows
from tests.tui.pilots import NASTY, press, running, shown, until

SEEDS = [int(seed) for seed in os.environ.get("SENTILAB_SHAKE_SEEDS", "1").split()]
MOVES = 150
KEYS = [
    *"abcdefghijklmnopqrstuvwxyzSV0?/[.",
    *["space", "backspace", "delete", "home", "end", "pageup", "pagedown", "shift+tab", "f1", "f2", "f3"],
    *["ctrl+p", "ctrl+r", "ctrl+n", "ctrl+o", "ctrl+s", "ctrl+l", "ctrl+z"],
    *["enter", "escape", "tab", "up", "down", "left", "right"] * 3,
]
SIZES = [(80, 24), (80, 24), (200, 50), (120, 35), (40, 12), (20, 5), (3, 2), (1, 1), (200, 3), (8, 60)]
MOST_LIVE = 2  # the runs beyond these are stopped at once, such as a queue of the classic recipes


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    """Whatever the keys open or export is in this folder, and whatever they start ends with the test."""
    folder = tmp_path / "sandbox"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder))
    yield folder
    workers = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if any(str(tmp_path) in argument for argument in child.cmdline()):
                workers.append(child)
                child.kill()
    assert not psutil.wait_procs(workers, 30)[1]


@pytest.fixture
def faults(monkeypatch):
    """Errors in slow work that are not the user's. The app would show them, and live on."""
    found, start = [], BackgroundJobs.start

    def watched(self, owner, key, job, work, serial):
        def noting(progress):
            try:
                return work(progress)
            except Exception as error:
                if not isinstance(error, UserError | Cancelled | OSError):
                    found.append(error)
                raise

        start(self, owner, key, job, noting, serial)

    monkeypatch.setattr(BackgroundJobs, "start", watched)
    return found


async def move(pilot, dice, sources):
    app = pilot.app
    [kind] = dice.choices(["key", "screen", "resize", "click", "paste", "data", "run"], [60, 12, 9, 7, 3, 4, 5])
    if kind == "key":
        await pilot.press(dice.choice(KEYS))
    elif kind == "screen":
        await pilot.press(*["escape"] * (not isinstance(app.screen, Page) or app.screen.typing), dice.choice("123456"))
    elif kind == "resize":
        await pilot.resize_terminal(*dice.choice(SIZES))
    elif kind == "click":
        await pilot.click(offset=(dice.randrange(app.size.width), dice.randrange(app.size.height)))
    elif kind == "paste":
        app.post_message(events.Paste(f"{NASTY}\n很好 😀"))
    elif kind == "data":
        app.open_source(dice.choice(sources))
    elif app.runs:
        info = dice.choice(app.runs)
        app.navigate(ClassifyText(info.run, "not bad") if info.result and dice.random() < 0.5 else WatchRun(info.run))


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_app_outlives_any_handling(seed, runs, sandbox, faults, monkeypatch):
    rows = [(f"{NASTY} 很好 word{i % 3} n{i}", f"[/b]{i % 3}") for i in range(60)]
    sources = [Source("demo"), Source(str(write_rows(sandbox / "odd.csv", rows))), Source(str(sandbox / "gone.csv"))]
    endless = PRESETS["lstm"].config.changed({"epochs": 1000, "patience": 0})
    [run] = launch.start([Spec("lstm", endless, sources[0], device="cpu")], "endless").in_background()
    dice = random.Random(seed)

    async with running(sources[0]) as pilot:
        app = pilot.app
        await until(pilot, lambda: run in app.logs and app.logs[run].curves)
        monkeypatch.setattr(app, "exit", lambda: None)  # q is among the keys; a crash leaves by another door
        for _ in range(MOVES):
            await move(pilot, dice, sources)
            for info in [info for info in app.runs if info.live][:-MOST_LIVE]:
                info.run.request("stop")
        await pilot.resize_terminal(80, 24)
        await press(pilot, "escape", "escape", "escape", "1")
        assert app.current_mode == "data" and "1 Data" in shown(pilot)
    assert not faults
