"""`ngram` beside scikit-learn and fastText on every single-label set in DATA, at four sizes and two balances."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from bench.measure import hardware, print_table
from bench.systems import SYSTEMS, trial
from sentilab.backend.data.source import Source
from sentilab.backend.data.splits import partition
from sentilab.backend.io.load import load

FEW, SIZES = 8, ("8 a label", "100", "1,000", "all")
SKEWS = {"as given": 1, "10 to 1": 10}
MOST_TEST_ROWS = 3000
FIGURES = {"accuracy": ".3f", "macro-F1": ".3f", "calibration error": ".3f", "seconds": ".2f", "MB": ".0f"}


def splits(path):
    parts = partition(load(Source(str(path)), unlabelled=False), 0.0, 0)
    return [pd.DataFrame({"text": s.texts.to_pylist(), "label": parts.y(s)}) for s in (parts.train, parts.test)]


def thinned(rows, skew, seed):
    """Shuffled. Every second label keeps one row in `skew`."""
    rows = rows.sample(frac=1, random_state=seed)
    return rows[(rows.label % 2 == 0) | (rows.groupby("label").cumcount() % skew == 0)]


def sample(train, size, skew, seed):
    if size == SIZES[0]:  # of each rare label
        rows = train.sample(frac=1, random_state=seed)
        return rows[rows.groupby("label").cumcount() < np.where(rows.label % 2, FEW, FEW * skew)]
    return thinned(train, skew, seed)[: None if size == "all" else int(size.replace(",", ""))]


def calibration_error(right, confidence):
    if np.isnan(confidence).any():
        return np.nan
    return np.abs(np.bincount((confidence * 10).astype(int).clip(max=9), confidence - right)).sum() / len(right)


def cell(train, test, size, skew, samples):
    """Each system's mean figures, and by how much ours may trail the better peer's accuracy by chance."""
    figures, hits = [], {name: [] for name in SYSTEMS}
    for seed, (name, system) in product(range(1 if size == "all" else samples), SYSTEMS.items()):
        found = trial(system, sample(train, size, skew, seed), test)
        hits[name].append(right := found.predicted == test.label.to_numpy())
        f1, error = f1_score(test.label, found.predicted, average="macro"), calibration_error(right, found.confidence)
        figures.append([name, right.mean(), f1, error, found.seconds, found.megabytes])
    ours, *peers = (np.array(of_system, float) for of_system in hits.values())
    gaps = ours - max(peers, key=np.mean)  # [sample, test row]
    noise = 2 * np.sqrt(gaps.mean(axis=0).var() / len(test) + gaps.mean(axis=1).var() / max(1, len(gaps) - 1))
    return pd.DataFrame(figures, columns=["system", *FIGURES]).groupby("system", sort=False).mean(), gaps.mean(), noise


def cells_of(figures):
    return [" / ".join(f"{value:{form}}".replace("nan", "-") for value in figures[f]) for f, form in FIGURES.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.grid", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--samples", type=int, default=3, help="of the training rows, for each cell")
    options = parser.parse_args()
    print(f"{hardware()}; each figure is for {' / '.join(SYSTEMS)}")
    folders = (sorted(options.data.glob(pattern)) for pattern in ("imdb", "suite/*", "scope/clinc150", "files/*"))
    means, behind = {}, []
    for path in (path for paths in folders for path in paths):
        (train, test), rows = splits(path), []
        for size, (balance, skew) in product(SIZES, SKEWS.items()):
            if size == "1,000" and len(thinned(train, skew, 0)) <= 1000:
                continue
            figures, lead, noise = cell(train, thinned(test, skew, 0)[:MOST_TEST_ROWS], size, skew, options.samples)
            means.setdefault((size, balance), []).append(figures)
            rows.append([size, balance, *cells_of(figures), f"{lead:+.3f} ± {noise:.3f}"])
            behind += [f"{path.name}, {size}, {balance}"] if lead < -noise else []
        print_table(path.name, ["rows", "labels", *FIGURES, "lead in accuracy"], *rows)
    rows = [[*key, *cells_of(pd.concat(found).groupby("system", sort=False).mean())] for key, found in means.items()]
    print_table("Means over the sets", ["rows", "labels", *FIGURES], *rows)
    print(f"\nBehind by more than the noise: {'; '.join(behind) or 'none'}.")
