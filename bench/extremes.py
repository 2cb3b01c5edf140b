"""Inputs that find weak spots: keywords in noise, thousands of labels, rare labels, few rows and very many."""

from itertools import product

import numpy as np
import pandas as pd

from bench.grid import calibration_error, splits
from bench.measure import SENTILAB, measure, print_table, run_parts
from bench.systems import ngram, scikit_learn, trial
from sentilab import TextClassifier

FROM_SCRATCH = ("ngram", "nb", "logreg", "nbsvm", "dotprod", "lstm", "ensemble")


def with_keywords(data, labels, rows, keywords, seed):
    """Each text has eight words drawn from SST-2's, and one of its label's keywords."""
    rng, words = np.random.default_rng(seed), np.array(" ".join(splits(data / "suite/sst2")[0].text).split(), object)
    letters = np.random.default_rng(0).choice([*"abcdefghijklmnopqrstuvwxyz"], (labels, keywords, 6)).view("<U6")
    y, texts = rng.permutation(labels * rows) % labels, rng.choice(words, (labels * rows, 9))
    texts[np.arange(len(y)), rng.integers(9, size=len(y))] = letters[y, rng.integers(keywords, size=len(y)), 0]
    return pd.DataFrame({"text": [*map(" ".join, texts)], "label": y})


def keywords(data, work):
    rows = []
    for labels, each, count in [(100, 20, 1), (500, 10, 1), (2000, 5, 3), (10_000, 5, 3)]:
        train, test = with_keywords(data, labels, each, count, 1), with_keywords(data, labels, 10, count, 2)[:2000]
        for name, system in {"`ngram`": ngram, "scikit-learn": scikit_learn}.items():
            if system is ngram or labels <= 2000:  # beyond, its weights alone would take 30 GB
                found = trial(system, train, test)
                figures = f"{(found.predicted == test.label).mean():.3f}", f"{found.seconds:.1f} s"
                rows.append([f"{labels:,} of {each}", count, name, *figures, f"{found.megabytes:,.0f} MB"])
    print_table("Keywords", ["labels", "keywords a label", "system", "accuracy", "time", "peak memory"], *rows)


def weights(data, work):
    train, test = (rows.sample(frac=1, random_state=0) for rows in splits(data / "imdb"))
    train, test, rows = train[train.groupby("label").cumcount() < np.where(train.label, 300, 3000)], test[:5000], []
    for model in FROM_SCRATCH:
        right = TextClassifier(model, class_weights=True).fit(train.text, train.label).predict(test.text) == test.label
        rows.append([f"`{model}`", *(f"{recall:.3f}" for recall in right.groupby(test.label).mean())])
    print_table("IMDB at 3,000 to 300 with class weights", ["model", "recall: common", "rare"], *rows)


def few(data, work):
    (sst2, trec), rows = (splits(data / "suite" / name) for name in ("sst2", "trec")), []

    def probabilities(model, sets, size, seed):
        train = sets[0].sample(size, random_state=seed)
        fitted = TextClassifier(model).fit(train.text, train.label)
        return fitted.predict_proba(sets[1].text), fitted.classes_ == sets[1].label.to_numpy()[:, None]

    for model, size in product(FROM_SCRATCH, (50, 100, 200)):
        seeds = range(4 if model in ("lstm", "ensemble") else 12)
        of_sst2, of_trec = ([probabilities(model, sets, size, seed) for seed in seeds] for sets in (sst2, trec))
        loss, spread = np.mean([-np.log(p[true]) for p, true in of_sst2]), min(p[:, 0].std() for p, _ in of_sst2)
        errors = [calibration_error(true[np.arange(len(p)), p.argmax(1)], p.max(1)) for p, true in of_trec]
        rows.append([f"`{model}`", size, f"{loss:.3f}", f"{spread:.3f}", f"{np.mean(errors):.3f}"])
    header = ["model", "rows", "sst2: log-loss (guessing 0.693)", "least spread", "trec: calibration error"]
    print_table("Few rows", header, *rows)


def sizes(data, work):
    million, rng = with_keywords(data, 10, 100_000, 5000, 1), np.random.default_rng(0)
    huge, _ = splits(data / "suite/sst2")
    huge.loc[0, "text"] = " ".join(rng.choice(" ".join(huge.text).split(), 2_000_000))[:10_000_000]
    many, rows = with_keywords(data, 10_000, 5, 3, 1), []
    for title, table, model in [
        ("a million short rows", million, "ngram"),
        ("10,000 labels of 5 rows", many, "ngram"),
        ("sst2 with a text of 10 MB", huge, "ngram"),
        ("sst2 with a text of 10 MB", huge, "lstm"),
    ]:
        table.to_parquet(work / "rows.parquet")
        run = measure([SENTILAB, "train", work / "rows.parquet", "--model", model, "--json"])
        figures = f"{run.report['test_accuracy']:.3f}", f"{run.seconds:.1f} s", f"{run.megabytes:,.0f} MB"
        rows.append([title, f"`{model}`", *figures])
    print_table("The command on large inputs", ["input", "model", "accuracy", "whole process", "peak memory"], *rows)


if __name__ == "__main__":
    run_parts("extremes", __doc__, keywords, weights, few, sizes)
