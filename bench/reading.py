"""Reading CSV beside pandas: `python -m bench.reading [--rows N] [--repeats N]`.

Each reading runs in a fresh process, and the readers take turns. The quickest turn counts, since other work on the
machine only ever adds time.
"""

import argparse
import csv
import gzip
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.measure import hardware, print_table
from sentilab.backend.cpus import tune_libraries
from sentilab.backend.data.source import Source
from sentilab.backend.io.load import load

READERS = [  # imports, and the call
    (
        "import sentilab.backend.io.readers.delimited; from sentilab.backend.io.load import load, Source",
        "load(Source(path))",
    ),
    ("import pandas", "pandas.read_csv(path)"),
]
TIMER = "import sys, time; path = sys.argv[1]; {}; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
FILES = {  # description -> file name, mean words in a text, and whether it is an export
    "short texts": ("short.csv", 5, False),
    "long texts": ("long.csv", 25, False),
    "long texts with line breaks, ids and dates": ("export.csv", 25, True),
    "short texts, gzipped": ("short.csv.gz", 5, False),
}


def write_csv(path: Path, rows: int, words: int, export: bool) -> None:
    """Distinct texts of about `words` words from the demo reviews, with their commas, quotes and accents."""
    corpus = load(Source("demo"))
    pool = " ".join(corpus.splits["train"].texts.to_pylist()).split()
    chance = random.Random(0)
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["text", "label", *(["id", "date"] if export else [])])
        for row in range(rows):
            start = chance.randrange(len(pool) - 2 * words)
            text = " ".join([*pool[start : start + chance.randint(1, 2 * words)], str(row)])
            more = [row, f"2024-01-{chance.randint(10, 31)}"] if export else []
            table.writerow([text.replace(". ", ".\n", export), chance.choice(corpus.labels), *more])


def seconds(reader: tuple[str, str], path: Path) -> tuple[float, float]:
    """Of the whole process, and of the call alone."""
    started = time.perf_counter()
    call = float(subprocess.check_output([sys.executable, "-c", TIMER.format(*reader), str(path)]))
    return time.perf_counter() - started, call


def compared(path: Path, repeats: int) -> list[str]:
    turns = [[seconds(reader, path) for reader in READERS] for _ in range(repeats)]
    ours, theirs = (map(min, zip(*own, strict=True)) for own in zip(*turns, strict=True))
    return [f"{our:.2f} s / {their:.2f} s = {our / their:.2f}" for our, their in zip(ours, theirs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    tune_libraries()  # for both: numpy's threads spin for a while after its import, and would slow the quicker importer
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for description, (name, words, export) in FILES.items():
            write_csv(path := Path(folder) / name, options.rows, words, export)
            lines.append([description, f"{path.stat().st_size / 1e6:.0f} MB", *compared(path, options.repeats)])
    title = f"Reading {options.rows:,} rows on {hardware()}: ours / pandas"
    print_table(title, ["file", "size", "whole process", "the call alone"], *lines)


if __name__ == "__main__":
    main()
