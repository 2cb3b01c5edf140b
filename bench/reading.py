"""Reading CSV beside pandas: `python -m bench.reading [--rows N] [--repeats N]`.

Each reading runs in a fresh process, and the readers take turns. They are timed with and without their imports, and
the quickest turn counts, since other work on the machine only ever adds time.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from backend.data.load import load
from backend.data.source import Source

IMPORTS = "from backend.data.load import load, Source; from backend.data.splits import partition"
READERS = {  # name -> untimed set-up, timed statement
    "sentilab": (IMPORTS + "; import backend.data.readers.delimited", "load(Source(path))"),
    "pandas": ("import pandas", "pandas.read_csv(path)"),
}
START_UP = ("import numpy, pyarrow", IMPORTS + "; partition(load(Source(path)), 0.1, 0)")
TIMER = (
    "import sys, time; path = sys.argv[1]; {}; start, cpu = time.perf_counter(), time.process_time(); {}; "
    "print(time.perf_counter() - start, time.process_time() - cpu)"
)


def write_csv(path: Path, rows: int, words: int) -> None:
    """Distinct texts of about `words` words from the demo reviews, with their commas, quotes and accents."""
    corpus = load(Source("demo"))
    pool = " ".join(corpus.splits["train"].texts.to_pylist()).split()
    chance = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["text", "label"])
        for row in range(rows):
            start = chance.randrange(len(pool) - 2 * words)
            text = " ".join(pool[start : start + chance.randint(1, 2 * words)])
            table.writerow([f"{text} {row}", chance.choice(corpus.labels)])


def timed(readers: dict[str, tuple[str, str]], path: Path, repeats: int) -> str:
    """The least time, and the least processor time, of each reader."""
    turns: dict[str, list[list[float]]] = {name: [] for name in readers}
    for _ in range(repeats):
        for name, code in readers.items():
            printed = subprocess.check_output([sys.executable, "-c", TIMER.format(*code), str(path)])
            turns[name].append([*map(float, printed.split())])
    least = {name: map(min, zip(*times, strict=True)) for name, times in turns.items()}
    return ", ".join(f"{name} {wall:.3f} s (CPU {cpu:.3f} s)" for name, (wall, cpu) in least.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "reviews.csv"
        for words in (5, 25):
            write_csv(path, options.rows, words)
            size = f"{options.rows:,} rows, {path.stat().st_size / 1e6:.0f} MB"
            print(f"{size}, reading alone: {timed(READERS, path, options.repeats)}")
            whole = {name: ("pass", "; ".join(code)) for name, code in READERS.items()}
            print(f"{size}, with imports: {timed(whole, path, options.repeats)}")
        write_csv(path, 5000, 25)
        start_up = timed({"sentilab": START_UP}, path, options.repeats)
        print(f"Importing the data layer, reading 5,000 rows and splitting them: {start_up}")


if __name__ == "__main__":
    main()
