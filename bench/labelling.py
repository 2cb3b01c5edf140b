"""Labelling and the audit: labels saved, wrong labels found, and the time from a key to the next text."""

import json
import shutil
import statistics
import subprocess
import time

import numpy as np
from sklearn.metrics import average_precision_score

import sentilab
from bench import terminals
from bench.extremes import with_keywords
from bench.grid import splits
from bench.measure import SENTILAB, median, peer, print_table, run_parts, side_by_side
from sentilab.backend.data.source import Source
from sentilab.backend.io import journal
from sentilab.backend.io.load import load

SEEDS = range(3)
BATCH = 25


def accuracies(data, work, name, model, sizes, seed):
    """At each size: after the labeller's choice of rows, and after a random one. The true labels are the answers."""
    (train, test), names = splits(data / "suite" / name), sorted(load(Source(str(data / "suite" / name))).labels)
    train = train.sample(frac=0.98, random_state=seed).reset_index(drop=True)  # the order of asking depends on the rows
    train[["text"]].to_parquet(work / "pool.parquet")
    shutil.rmtree(journal.folder(), ignore_errors=True)
    labeller, rows = sentilab.labeller(work / "pool.parquet", names, encoder="auto" if model == "embed" else None), []
    while len(rows) < max(sizes):
        for item in labeller.next(BATCH):
            rows.append(item.row - 1)
            labeller.assign(item.row, names[train.label[item.row - 1]])

    def score(some):
        return sentilab.TextClassifier(model).fit(some.text, some.label).score(test.text, test.label)

    return [(score(train.iloc[rows[:size]]), score(train[:size])) for size in sizes]


def choice(data, work):
    rows = []
    trials = [("banking77", "embed", (500, 1000)), ("trec", "embed", (250, 500)), ("sst2", "embed", (250, 500))]
    for name, model, sizes in trials + [
        (name, "ngram", (500, 1000)) for name in ("banking77", "trec", "sst2", "waimai")
    ]:
        means = np.mean([accuracies(data, work, name, model, sizes, seed) for seed in SEEDS], axis=0)
        rows += [
            [name, f"`{model}`", size, *(f"{x:.3f}" for x in pair)] for size, pair in zip(sizes, means, strict=True)
        ]
    print_table("Test accuracy by the order of labelling", ["set", "model", "answers", "chosen", "random"], *rows)


def with_wrong_labels(rows, path, seed):
    """Writes them with 5% of the labels changed at random, and returns which."""
    rng, labels = np.random.default_rng(seed), rows.label.max() + 1
    is_wrong = rng.permutation(len(rows)) < len(rows) // 20
    rows.assign(label=(rows.label + is_wrong * rng.integers(1, labels, len(rows))) % labels).to_parquet(path)
    return is_wrong


def our_scores(path, model):
    done = subprocess.run(
        [SENTILAB, "audit", path, "--model", model, "--top", "0", "--json"], capture_output=True, check=True
    )
    return [row["score"] for row in sorted(json.loads(done.stdout), key=lambda row: row["row"])]


def their_scores(path, ngrams):
    subprocess.run(map(str, peer("clean_lab", path, path.with_suffix(".npy"), ngrams)), check=True)
    return np.load(path.with_suffix(".npy"))


def audit(data, work):
    path, rows = work / "noisy.parquet", []
    for name in ("trec", "sst2"):
        found = []
        for seed in SEEDS:
            is_wrong = with_wrong_labels(splits(data / "suite" / name)[0], path, seed)
            scores = our_scores(path, "ngram"), our_scores(path, "embed"), their_scores(path, 1), their_scores(path, 2)
            found.append([average_precision_score(is_wrong, one) for one in scores])
        rows.append([name, *(f"{x:.3f}" for x in np.mean(found, axis=0))])
    header = ["set", "`ngram`", "`embed`", "cleanlab, words", "cleanlab, words and pairs"]
    print_table("Average precision of the audit", header, *rows)


def speed(data, work):
    path, out = work / "noisy.parquet", work / "noisy.npy"
    is_wrong = with_wrong_labels(splits(data / "imdb")[0], path, 0)
    scores = our_scores(path, "ngram"), their_scores(path, 1), their_scores(path, 2)
    commands = {
        "`audit`": lambda _: [SENTILAB, "audit", path, "--json"],
        "cleanlab, words": lambda _: peer("clean_lab", path, out, 1),
        "cleanlab, words and pairs": lambda _: peer("clean_lab", path, out, 2),
    }
    timed = zip(side_by_side(commands, 3).items(), scores, strict=True)
    rows = (
        [name, f"{median(runs):.1f} s", f"{average_precision_score(is_wrong, one):.3f}"] for (name, runs), one in timed
    )
    print_table("Auditing IMDB's 25,000 rows", ["system", "whole process", "average precision"], *rows)


def keys(data, work):
    """On a pseudo-terminal, three keys a second, while the model learns."""
    rows = []
    for size, encoder in [(10_000, "auto"), (1_000_000, "none"), (1_000_000, "auto")]:
        with_keywords(data, 10, size // 10, 50, size + len(encoder))[["text"]].to_parquet(work / "pool.parquet")
        shutil.rmtree(journal.folder(), ignore_errors=True)
        arguments = "label", str(work / "pool.parquet"), "--labels", "one,two,three", "--encoder", encoder
        with terminals.Terminal(*terminals.SENTILAB, *arguments) as terminal:
            terminal.expect("Row ")
            opened, times = time.perf_counter() - terminal.started, []
            for number in range(150):
                terminal.read(0.3)
                times.append(1e3 * terminal.expect("Row ", "asd"[number % 3]))
        figures = (f"{figure:.0f} ms" for figure in (statistics.median(times), np.quantile(times, 0.95)))
        rows.append([f"{size:,}", encoder, f"{opened:.1f} s", *figures])
    print_table("From a key to the next text", ["rows", "encoder", "first text", "median", "95th percentile"], *rows)


if __name__ == "__main__":
    run_parts("labelling", __doc__, choice, audit, speed, keys)
