"""The app over a link: `python -m bench.link DATA [--repeats N]`, on a real pseudo-terminal at 120x40.

DATA should take a moment to read and an LSTM some seconds to learn, as IMDB does. Run it on a quiet machine.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import psutil

from bench.terminals import SENTILAB, Terminal
from sentilab.backend.data.source import Source
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs import store
from sentilab.backend.runs.events import EventWriter
from sentilab.backend.runs.run import LIVE, Spec

BARE = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("Ready")

Bare().run()
"""
MODEL = "lstm"
Line = tuple[str, str, str]  # what, measured, target


def first_frame(data: str, repeats: int) -> Iterator[Line]:
    def seconds(text: str, *arguments: str) -> float:
        with Terminal(*arguments) as terminal:
            terminal.expect(text)
            return time.perf_counter() - terminal.started

    pairs = [(seconds("Opening", *SENTILAB, "open", data), seconds("Ready", "-c", BARE)) for _ in range(3 * repeats)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    yield "first frame", f"{ours:.2f} s, {ours / bare:.2f} of a bare app's {bare:.2f} s", "at most 2"


def keys(data: str, repeats: int) -> Iterator[Line]:
    """The time from j or k to the repainted cursor of the Train screen's form."""
    times: dict[str, list[float]] = {"import and loading": [], "tokenising": [], "training": []}
    for _ in range(repeats):
        with Terminal(*SENTILAB, "open", data) as terminal:
            terminal.expect("Opening")
            terminal.expect("New run", "3")
            times["import and loading"] += _press_until(terminal, lambda: "with these settings" in terminal.text())
            terminal.expect("Vocab", "2")
            terminal.expect("New run", "3")
            times["tokenising"] += _press_until(terminal, _after(2))
            _start(terminal)
            times["training"] += _press_until(terminal, _after(2))
            terminal.expect("stopped", "s")
        shutil.rmtree(store.runs_folder())  # the next round waits for the empty screen's advice
    for during, found in times.items():
        slow = statistics.quantiles(found, n=20, method="inclusive")[-1]
        measured = f"{slow * 1e3:.0f} ms (median {statistics.median(found) * 1e3:.0f} ms, {len(found)} keys)"
        yield f"key to repaint during {during}", measured, "50 ms at the 95th percentile"


def idle(data: str, repeats: int) -> Iterator[Line]:
    with Terminal(*SENTILAB, "open", data) as terminal:
        terminal.expect("median")
        terminal.expect("search", "/")  # with a text cursor on show
        terminal.read(3)
        process, seconds = psutil.Process(terminal.process.pid), 5 * repeats
        process.cpu_percent()
        sent = terminal.read(seconds)
        yield "idle", f"{sent} bytes in {seconds} s, {process.cpu_percent():.1f}% of a core", "none, under 1%"


def watching(data: str, repeats: int) -> Iterator[Line]:
    rates, watched, headless = [], [], []
    for _ in range(repeats):
        command = [sys.executable, *SENTILAB, "train", data, "--model", MODEL, "--json"]
        headless.append(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["train_seconds"])
        with Terminal(*SENTILAB, "open", data) as terminal:
            terminal.expect("median")
            terminal.expect("New run", "3")
            _start(terminal)
            run, sent = store.all_runs()[0], []
            while run.state().status in LIVE:
                sent.append(terminal.read(1))
            rates.append(statistics.mean(sent))
            watched.append(run.finished().train_seconds)
    yield "output while watching a run", f"{statistics.median(rates) / 1e3:.1f} KB/s", "at most 10 KB/s"
    alone, seen = statistics.median(headless), statistics.median(watched)
    yield "training speed while watched", f"{alone / seen:.0%} ({seen:.1f} s, headless {alone:.1f} s)", "at least 90%"


def long_run(data: str, repeats: int) -> Iterator[Line]:
    """Resizing draws both charts afresh."""
    for steps in (1000, 1_000_000):
        _log_a_run(steps)
        with Terminal(*SENTILAB, "open", "demo") as terminal:
            terminal.expect("median")
            reading, times = terminal.expect("→ epoch", "3"), []
            for turn in range(4 * repeats):
                terminal.read(0.5)
                terminal.resize(121 - turn % 2, 40)
                times.append(terminal.expect("→ epoch"))
        measured = f"{statistics.median(times) * 1e3:.0f} ms a redraw; first shown in {reading:.1f} s"
        yield f"charts of {steps:,} steps", measured, "the same for both"


def _start(terminal: Terminal) -> None:
    terminal.expect("Model", "m")
    terminal.expect("New run", MODEL + "\r")
    terminal.expect("running", "t")
    terminal.expect("texts/s")


def _after(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def _press_until(terminal: Terminal, over: Callable[[], bool]) -> list[float]:
    times = []
    while len(times) < 2 or not over():
        for key, row in (("j", "▌model"), ("k", "▌▶ Train")):
            times.append(terminal.expect(row, key))
            terminal.read(0.04)
    return times


def _log_a_run(steps: int) -> None:
    run, owner = store.create(Spec(MODEL, PRESETS[MODEL].config, Source("demo")))
    log = EventWriter(run)
    log.write("curves", start=0, end=5)
    for step in range(1, steps + 1):
        log.write("point", split="train", epoch=5 * step / steps, loss=step**-0.2, accuracy=1 - 0.5 * step**-0.2)
    log.close()
    owner.release()


def main() -> None:
    parts = {part.__name__: part for part in (first_frame, keys, idle, watching, long_run)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    print("| what | measured | target |\n|---|---|---|")
    for name in options.only:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            os.environ["SENTILAB_HOME"] = home
            for line in parts[name](options.data, options.repeats):
                print("|", " | ".join(line), "|", flush=True)


if __name__ == "__main__":
    main()
