"""Make the README's picture: `python docs/screenshot.py DATA` trains an LSTM in the real app and saves its screen."""

import argparse
import asyncio
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from sentilab.backend.data.source import Source
from sentilab.tui.app import SentilabApp
from sentilab.tui.widgets import themes

PICTURE = Path(__file__).with_name("screenshot.svg")
SIZE = (120, 34)


async def screenshot(data: str) -> str:
    app = SentilabApp(Source(data))
    app.theme = themes.DARK.name  # whatever this terminal can show

    async def until(condition: Callable[[], object]) -> None:
        while not condition():
            await asyncio.sleep(0.1)

    async with app.run_test(size=SIZE) as pilot:
        await pilot.pause(1)
        await until(lambda: not app.jobs)
        if app.corpus is None:
            raise SystemExit(f"Cannot open {data}. `sentilab inspect {data}` says why.")
        await pilot.press("3")
        for count, model in enumerate(("nb", "ngram", "lstm"), 1):
            await pilot.press("m", *model, "enter", "t")
            await until(lambda: sum(not info.live for info in app.runs) == count)  # noqa: B023
            if not app.runs[0].result:
                raise SystemExit(app.runs[0].state.message)
        await pilot.pause(2)
        svg = app.export_screenshot(title="sentilab")
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # or some viewers would drop the leading spaces


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", help="imdb, or the folder of a local copy")
    with tempfile.TemporaryDirectory() as home:
        os.environ["SENTILAB_HOME"] = home  # none of your own runs is shown or touched
        PICTURE.write_text(asyncio.run(screenshot(parser.parse_args().data)), encoding="utf-8")
