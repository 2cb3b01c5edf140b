"""Each feature through the command, Python and the app: python -m bench.features DATA [command|python|app]...

DATA holds imdb/ and suite/banking77/. Commands are timed as whole processes. Python and the app each get a fresh
process for each data set, so a first use pays for its imports.
"""

import asyncio
import json
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import sentilab
from bench.measure import SENTILAB, hardware, measure, print_table, scratch_home
from bench.peers.common import read
from bench.serving import server

REVIEW = "The plot is thin, but the acting is not bad at all, and I loved the ending. " * 19  # 300 words
GRID, PRECISION = "c=0.2,0.6,2", 0.55
INTERFACES = ("command", "python", "app")
times = {}


@contextmanager
def timed(name):
    started = time.perf_counter()
    yield
    times[name] = time.perf_counter() - started


def by_command(data, work):
    test, (ngram, lstm) = next(data.glob("test.*")), (f"{data.name} {model}" for model in ("ngram", "lstm"))
    commands = {
        "inspect": ["inspect", data],
        "vocab": ["vocab", data],
        "audit": ["audit", data],
        "train ngram": ["train", data, "--name", ngram],
        "train lstm": ["train", data, "--model", "lstm", "--name", lstm],
        **{name: ["train", data, "--model", "embed"] for name in ("train embed", "again") if is_small(data)},
        "sweep three values": ["sweep", data, "--grid", GRID],
        "eval": ["eval", ngram],
        "eval on a file": ["eval", ngram, test],
        "predict a file": ["predict", ngram, "--file", test, "--out", work / "out.csv", "--force"],
        "explain, ngram": ["predict", ngram, REVIEW, "--explain"],
        "explain, lstm": ["predict", lstm, REVIEW, "--explain"],
        "threshold": ["threshold", ngram, "--precision", PRECISION],
        "report on two runs": ["report", ngram, lstm, "--out", work / "report.html", "--force"],
        "export": ["export", ngram, "--name", "exported", "--out", work / f"{data.name} wheel"],
        "cells": ["cells"],
        "--help": ["--help"],
    }
    found = {name: measure([SENTILAB, *arguments]).seconds for name, arguments in commands.items()}
    with ExitStack() as stack, timed("serve, until it listens"):
        stack.enter_context(server(lambda port: [SENTILAB, "serve", ngram, "--port", port]))
    return found | times


def is_small(data):
    """A CPU encodes IMDB in most of an hour."""
    return next(data.glob("train.*")).stat().st_size < 2_000_000


def by_python(data):
    home = scratch_home()  # or its answers below would count in the other trials
    texts, _ = read(data, "test")
    for name in ("ngram", "lstm"):
        with timed(f"train {name}"):
            model = sentilab.train(data, model=name)
        with timed(f"load and predict the test texts, {name}"):
            (model := sentilab.load(model.name)).predict(texts)
        with timed(f"explain, {name}"):
            model.explain(REVIEW)
    with timed("threshold"):
        model.choose_threshold(precision=PRECISION)
    rows = read(data, "train")
    with timed("`TextClassifier.fit`"):
        sentilab.TextClassifier().fit(*rows)
    with timed("labeller, the first 25 rows"):
        labeller = sentilab.labeller(data, ["a", "b"], encoder=None, label="")
        items = labeller.next(25)
    with timed("answer them, and get 25 more"):
        for item in items:
            labeller.assign(item, "ab"[len(item.text) % 2])
        labeller.next(25)
    home.cleanup()


async def by_app(data):
    from sentilab.tui.state.labelling import LabellingOptions
    from tests.tui.pilots import press, settle, until

    async def time_keys(keys_by_name):
        for name, keys in keys_by_name.items():
            with timed(name):
                await press(pilot, *keys)

    async with sentilab.app(data).run_test(size=(120, 40)) as pilot:
        app = pilot.app
        app.labelling = LabellingOptions(encoder=None)
        with timed("open"):
            await until(pilot, lambda: app.corpus)
            await settle(pilot)
        await time_keys({"search": ["slash", "z", "escape"], "Vocab": "2", "telling n-grams": "n", "pipeline": "p"})
        await press(pilot, "3", "m", *"ngram", "enter")
        known = len(app.runs)
        with timed("train ngram"):
            await pilot.press("t")
            await until(pilot, lambda: len(app.runs) > known and not any(info.live for info in app.runs))
        await time_keys({"Cells": "4", "Runs": "6", "all its views": ["right"] * 7, "Classify": "5"})
        await time_keys({"draw a test text": ["ctrl+r"], "Label": ["escape", "7"], "audit": "v"})


def main(root, work, interfaces):
    sets = {"200 rows": work / "small", "IMDB": root / "imdb", "10 x IMDB": work / "large"}
    sets["77 labels"] = root / "suite" / "banking77"
    for name, share in (("200 rows", 0.008), ("10 x IMDB", 10)):
        measure([sys.executable, "-m", "bench.resize", root / "imdb", sets[name], share])
    measure([SENTILAB, "train", "demo", "--model", "ensemble"])  # compiles the kernels
    measure([SENTILAB, "train", "demo", "--model", "embed"])  # and prepares the encoder
    print(f"{hardware()}; seconds, one run each")
    for interface in interfaces or INTERFACES:
        columns = [
            by_command(data, work)
            if interface == "command"
            else measure([sys.executable, "-m", "bench.features", "--time", data, interface]).report
            for data in sets.values()
        ]
        rows = (
            [feature, *(f"{column[feature]:.2f}" if feature in column else "" for column in columns)]
            for feature in columns[0]
        )
        print_table(interface.title(), ["feature", *sets], *rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time"]:
        by_python(Path(sys.argv[2])) if sys.argv[3] == "python" else asyncio.run(by_app(sys.argv[2]))
        print(json.dumps(times))
    elif len(sys.argv) < 2 or sys.argv[1].startswith("-") or not {*sys.argv[2:]} <= {*INTERFACES}:
        sys.exit(__doc__)
    else:
        with scratch_home() as home:
            main(Path(sys.argv[1]), Path(home), sys.argv[2:])
