"""sentilab beside its peers. DATA holds imdb/ (Parquet splits) and suite/NAME/ (train.csv and test.csv)."""

import argparse
import sys
from pathlib import Path

from bench.measure import SENTILAB, hardware, measure, median, peer, print_table, scratch_home, side_by_side


def train(data, model="ngram", *flags):
    return lambda number: [SENTILAB, "train", data, "--model", model, "--seed", 42 + number, "--json", *flags]


def fixed(command):
    return lambda number: command


def accuracy(runs):
    values = [run.report["test_accuracy"] for run in runs]
    spread = f" ({min(values):.4f} to {max(values):.4f})" if len(set(values)) > 1 else ""
    return f"{median(runs, 'test_accuracy'):.4f}{spread}"


def compare(title, results):
    """The first result is ours."""
    ours = median(next(iter(results.values())))
    rows = [
        [
            name,
            accuracy(runs) if runs[0].report else "",
            f"{median(runs):.2f} s",
            f"{median(runs, 'tool_seconds'):.2f} s" if "tool_seconds" in runs[0].report else "",
            f"{median(runs, 'megabytes'):.0f} MB",
            f"{ours / median(runs):.2f}",
        ]
        for name, runs in results.items()
    ]
    print_table(title, ["system", "accuracy", "whole process", "tool alone", "peak memory", "our time / its"], *rows)


def imdb(options, work):
    data = options.data / "imdb"
    training = {
        "sentilab `ngram`": train(data),
        "Vowpal Wabbit": fixed(peer("vw", "train", data, work)),
        "fastText": fixed(peer("fast_text", "train", data, work, 10, 5)),
    }
    results = side_by_side(training, options.repeats)
    compare("IMDB: train, save and score", results)
    run = results["sentilab `ngram`"][0].report["run"]
    predicting = {
        "sentilab `predict`": fixed(
            [SENTILAB, "predict", run, "--file", data / "test.parquet", "--out", work / "o.parquet", "--force"]
        ),
        "Vowpal Wabbit": fixed(peer("vw", "predict", data, work)),
        "fastText": fixed(peer("fast_text", "predict", data, work)),
    }
    compare("IMDB: predict 25,000 reviews", side_by_side(predicting, options.repeats))


def suite(options, work):
    for data in sorted((options.data / "suite").iterdir()):
        commands = {
            "sentilab `ngram`": train(data),
            "scikit-learn": fixed(peer("scikit", data, work)),
            "fastText": fixed(peer("fast_text", "train", data, work, 50, 25)),
        }
        compare(data.name, side_by_side(commands, options.repeats))


def lstm(options, work):
    data, device = options.data / "imdb", options.device
    commands = {f"sentilab `{model}`": train(data, model, "--device", device) for model in ("lstm", "ensemble")}
    results = side_by_side({**commands, "stock LSTM": fixed(peer("stock_lstm", data, device))}, options.repeats)
    stock = median(results["stock LSTM"], "train_seconds")
    rows = []
    for name, runs in results.items():
        own, whole, memory = (median(runs, what) for what in ("train_seconds", "seconds", "megabytes"))
        rows.append([name, accuracy(runs), f"{own:.1f} s", f"{whole:.1f} s", f"{memory:.0f} MB", f"{own / stock:.2f}"])
    header = ["system", "accuracy", "training", "whole process", "peak memory", "training / stock's"]
    print_table(f"IMDB: recurrent models on {device}", header, *rows)


def scale(options, work):
    rows = []
    for times in (1, 10):
        measure([sys.executable, "-m", "bench.resize", options.data / "imdb", work / str(times), times])
        runs = side_by_side({"ngram": train(work / str(times))}, options.repeats)["ngram"]
        rows.append((times, median(runs), median(runs, "megabytes")))
    _, seconds, megabytes = rows[0]
    cells = (
        [f"{t} x IMDB", f"{s:.1f} s", f"{m:.0f} MB", f"{s / seconds:.1f}", f"{m / megabytes:.1f}"] for t, s, m in rows
    )
    print_table("`ngram` on more data", ["data", "whole process", "peak memory", "time ratio", "memory ratio"], *cells)


PARTS = {part.__name__: part for part in (imdb, suite, lstm, scale)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu", help="for the recurrent models, such as cuda:0")
    options = parser.parse_args()
    print(f"{hardware()}; medians of {options.repeats} rounds, ours with a new seed in each")
    with scratch_home() as home:
        for warm in ("ngram", "lstm"):  # compiled code may be warm; sentilab keeps no other cache
            measure(train("demo", warm, "--device", "cpu")(0))
        for name in options.only or PARTS:
            PARTS[name](options, Path(home))
