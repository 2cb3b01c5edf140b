"""Each feature through the command, Python and the app: python -m bench.features DATA

DATA holds imdb/ and suite/banking77/. Commands are timed as whole processes. Python and the app each get a fresh
process for each data set, so a first use pays for its imports.
"""

import asyncio
import json
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import sentilab
from bench.measure import SENTILAB, hardware, measure, print_table, scratch_home
from bench.peers.common import read

REVIEW = "The plot is thin, but the acting is not bad at all, and I loved the ending. " * 19  # 300 words
times = {}


@contextmanager
def timed(name):
    started = time.perf_counter()
    yield
    times[name] = time.perf_counter() - started


def by_command(data, work):
    test = next(data.glob("test.*"))
    ngram, lstm = f"{data.name} ngram", f"{data.name} lstm"
    commands = {
        "inspect": ["inspect", data],
        "vocab": ["vocab", data],
        "train ngram": ["train", data, "--name", ngram],
        "train lstm": ["train", data, "--model", "lstm", "--name", lstm],
        "eval": ["eval", ngram],
        "eval on a file": ["eval", ngram, test],
        "predict a file": ["predict", ngram, "--file", test, "--out", work / "out.csv", "--force"],
        "explain, ngram": ["predict", ngram, REVIEW, "--explain"],
        "explain, lstm": ["predict", lstm, REVIEW, "--explain"],
        "cells": ["cells"],
        "--help": ["--help"],
    }
    return {name: measure([SENTILAB, *arguments]).seconds for name, arguments in commands.items()}


def by_python(data):
    texts, _ = read(data, "test")
    for name in ("ngram", "lstm"):
        with timed(f"train {name}"):
            model = sentilab.train(data, model=name)
        with timed(f"load and predict the test texts, {name}"):
            (model := sentilab.load(model.name)).predict(texts)
        with timed(f"explain, {name}"):
            model.explain(REVIEW)


async def by_app(data):
    from tests.tui.pilots import press, settle, until

    async with sentilab.app(data).run_test(size=(120, 40)) as pilot:
        app = pilot.app
        with timed("open"):
            await until(pilot, lambda: app.corpus)
            await settle(pilot)
        for name, keys in {
            "search": ["slash", "z", "escape"],
            "Vocab": "2",
            "telling n-grams": "n",
            "pipeline": "p",
        }.items():
            with timed(name):
                await press(pilot, *keys)
        await press(pilot, "3", "m", *"ngram", "enter")
        known = len(app.runs)
        with timed("train ngram"):
            await pilot.press("t")
            await until(pilot, lambda: len(app.runs) > known and not any(info.live for info in app.runs))
        for name, keys in {"Cells": "4", "Runs": "6", "Classify": "5", "draw a test text": ["ctrl+r"]}.items():
            with timed(name):
                await press(pilot, *keys)


def main(root, work):
    sets = {"200 rows": work / "small", "IMDB": root / "imdb", "10 x IMDB": work / "large"}
    sets["77 labels"] = root / "suite" / "banking77"
    for name, share in (("200 rows", 0.008), ("10 x IMDB", 10)):
        measure([sys.executable, "-m", "bench.resize", root / "imdb", sets[name], share])
    measure([SENTILAB, "train", "demo", "--model", "ensemble"])  # compiles the kernels
    print(f"{hardware()}; seconds, one run each")
    for interface in ("command", "python", "app"):
        columns = [
            by_command(data, work)
            if interface == "command"
            else measure([sys.executable, "-m", "bench.features", data, interface]).report
            for data in sets.values()
        ]
        rows = ([feature, *(f"{column[feature]:.2f}" for column in columns)] for feature in columns[0])
        print_table(interface.title(), ["feature", *sets], *rows)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    if sys.argv[2:]:
        by_python(sys.argv[1]) if sys.argv[2] == "python" else asyncio.run(by_app(sys.argv[1]))
        print(json.dumps(times))
    else:
        with scratch_home() as home:
            main(Path(sys.argv[1]), Path(home))
