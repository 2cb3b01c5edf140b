"""The pretrained models beside their peers. DATA holds imdb/, suite/NAME/ and cases/typed.csv."""

import argparse
import statistics
import sys
import time
from pathlib import Path

import pandas as pd

import sentilab
from bench.measure import SENTILAB, hardware, measure, peer, print_table, scratch_home
from sentilab.backend.models.encoder.pretrained import SMALL

ENCODER = SMALL[0]


def train(data, model, *flags):
    return measure([SENTILAB, "train", data, "--model", model, "--json", *flags])


def sample(data, work, size, seed):
    """A folder with 8 training rows of each label, or so many in all, and the whole test split."""
    if size == "all":
        return data
    rows, folder = pd.read_csv(data / "train.csv", keep_default_na=False), work / f"{data.name}-{size}-{seed}"
    rows = rows.sample(frac=1, random_state=seed)
    folder.mkdir(exist_ok=True)
    (rows.groupby("label").head(8) if size == "8 a label" else rows.head(size)).to_csv(
        folder / "train.csv", index=False
    )
    (folder / "test.csv").write_bytes((data / "test.csv").read_bytes())
    return folder


def cells(run):
    report = run.report
    return [
        f"{report['test_accuracy']:.4f}",
        f"{report['train_seconds']:.0f} s",
        f"{run.seconds:.0f} s",
        f"{run.megabytes:,.0f} MB",
    ]


HEADER = ["accuracy", "training", "whole process", "peak memory"]


def embed(options, work):
    sets, rows = sorted((options.data / "suite").iterdir()), []
    for size, seeds in (("all", 1), (1000, options.seeds), ("8 a label", options.seeds)):
        runs = [[train(sample(data, work, size, seed), "embed") for seed in range(seeds)] for data in sets]
        means = [statistics.mean(run.report["test_accuracy"] for run in of_set) for of_set in runs]
        rows.append([size, *(f"{mean:.3f}" for mean in (*means, statistics.mean(means)))])
        if size == "all":
            first, again = [of_set[0] for of_set in runs], [train(data, "embed") for data in sets]
    for title, runs in (("all: first run", first), ("all: second run", again)):
        rows.append([title, *(f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB" for run in runs), ""])
    print_table("`embed`", ["training rows", *(data.name for data in sets), "mean"], *rows)


def few(options, work):
    rows = []
    for name in ("sst2", "trec"):
        for seed in range(options.seeds):
            data = sample(options.data / "suite" / name, work, "8 a label", seed)
            ours, theirs = train(data, "auto"), measure(peer("set_fit", data, ENCODER, work))
            rows.append([name, seed, f"`auto` ({ours.report['winner']})", *cells(ours)])
            rows.append([name, seed, "SetFit", *cells(theirs)])
    print_table("8 rows a label", ["set", "sample", "system", *HEADER], *rows)


def imdb(options, work):
    run, typed = (
        train(options.data / "imdb", "auto", "--device", options.device),
        pd.read_csv(options.data / "cases/typed.csv"),
    )
    print_table("`auto` on IMDB", ["winner", *HEADER], [run.report["winner"], *cells(run)])
    print(*run.report["notes"], sep="\n")
    model, seconds, answers = sentilab.load(run.report["run"]), [], []
    for text in typed.text:
        started = time.perf_counter()
        answers += model.predict([text])
        seconds.append(time.perf_counter() - started)
    right = (typed.label == answers).groupby(typed.kind).agg(["sum", "size"])
    print_table("Typed sentences", ["kind", "right", "of"], *right.reset_index().to_numpy().tolist())
    print(f"\nOne sentence takes {1000 * statistics.median(seconds):.0f} ms.")


def encoding(options, work):
    rows = []
    for data, count in ((options.data / "suite/sst2", 1500), (options.data / "imdb", 300)):
        for system in ("sentilab", "sentence-transformers"):
            run = measure(peer("encoding", system, data, ENCODER, count))
            rate, accuracy = run.report["texts_per_second"], run.report["accuracy"]
            rows.append([data.name, system, f"{rate:.0f}", f"{accuracy:.4f}", f"{run.megabytes:,.0f} MB"])
    print_table("Encoding", ["set", "system", "texts/s", "accuracy of a probe", "peak memory"], *rows)


def finetune(options, work):
    data, flags = options.data / "suite/sst2", ("--encoder", ENCODER, "--epochs", 2, "--device", options.device)
    ours, theirs = (
        train(data, "finetune", *flags),
        measure(peer("stock_trainer", data, ENCODER, 2, options.device, work)),
    )
    print_table("`finetune` on sst2", ["system", *HEADER], ["`finetune`", *cells(ours)], ["Trainer", *cells(theirs)])
    if options.device != "cpu":
        run = train(options.data / "imdb", "finetune", "--device", options.device)
        print_table(f"`finetune` on IMDB, on {options.device}", HEADER, cells(run))


PARTS = {part.__name__: part for part in (embed, few, imdb, encoding, finetune)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.encoders", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--seeds", type=int, default=3, help="samples of each size")
    parser.add_argument("--device", default="cpu", help="for finetune and auto, such as cuda:0")
    options = parser.parse_args()
    print(hardware())
    for name in options.only or PARTS:
        with scratch_home() as home:  # each part starts with no cached vector
            for encoder in SMALL if name == "embed" else SMALL[:1]:  # but with the encoders prepared
                fit = f"TextClassifier('embed', encoder='{encoder}').fit(['a', 'b'], [0, 1])"
                measure([sys.executable, "-c", f"from sentilab import TextClassifier; {fit}"])
            PARTS[name](options, Path(home))
