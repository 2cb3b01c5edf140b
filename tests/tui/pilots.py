"""Driving the app: `async with running(Source("demo")) as pilot`, then `press`, `until` and `shown`."""

import asyncio
import time
from contextlib import asynccontextmanager, contextmanager

from sentilab.backend.devices import cpu
from sentilab.backend.training.queue import Turn
from sentilab.tui.app import SentilabApp

NASTY = "a [/b] [SPOILER] \x1b[31mred"
NASTY_SHOWN = "a [/b] [SPOILER] ␛[31mred"


@asynccontextmanager
async def running(source=None, size=(80, 24), **options):
    """The app, with `source` open and all jobs done."""
    async with SentilabApp(source, **options).run_test(size=size, notifications=True) as pilot:
        await settle(pilot)
        yield pilot


async def until(pilot, condition, seconds=120):
    """Wait for a condition, or for a text to be on the screen."""
    holds = (lambda: condition in shown(pilot)) if isinstance(condition, str) else condition
    deadline = time.monotonic() + seconds
    while not holds():
        assert pilot.app.return_code is None, "The app has ended."
        assert time.monotonic() < deadline, f"Waited in vain for {condition!r}:\n{shown(pilot)}"
        await asyncio.sleep(0.02)
    await pilot.pause(0)


async def settle(pilot):
    """Wait until no job runs, also none that another's answer starts, and the app has seen the runs folder."""
    app, calm = pilot.app, 0
    await asyncio.wait_for(app.typed_ahead.join(), 30)
    app.watcher.rescan()
    while calm < 2:
        await until(pilot, lambda: not app.jobs and app.watcher.scans_done == app.watcher.scans_requested)
        await pilot.pause(0.02)
        calm = 0 if app.jobs else calm + 1


async def press(pilot, *keys):
    """Press keys, and let the work of each end before the next."""
    for key in keys:
        await pilot.press(key)
        await settle(pilot)


async def write(pilot, text):
    await pilot.press(*text)
    await settle(pilot)


def shown(pilot):
    """The screen as plain text, as the terminal would get it. Textual's only public export is an SVG picture."""
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


@contextmanager
def busy_cpu():
    """Runs stay in the queue meanwhile."""
    turn = Turn("other", [cpu()])
    turn.take(lambda _: None)
    try:
        yield
    finally:
        turn.leave()
