"""Small data sets and models, made in memory."""

import csv

import numpy as np
import pyarrow as pa

from sentilab.backend.data.corpus import Corpus, SourceFile, Split
from sentilab.backend.data.source import Source
from sentilab.backend.data.splits import partition
from sentilab.backend.io.load import load
from sentilab.backend.models.estimator import Estimator
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.models.task import Examples
from sentilab.backend.targets.single_label import SingleLabel

DEMO = partition(load(Source("demo")), 0.1, 0)


def split_of(texts, labels=None, start=0):
    codes = np.array(labels or [0] * len(texts), np.int32)
    return Split(pa.chunked_array([texts], pa.string()), codes, start + np.arange(len(texts)))


def corpus_of(labels="abcd", **given):
    """Each split is a list of (text, label) or of (text, label, group)."""
    splits, files, start = {}, [], 0
    for name, rows in given.items():
        splits[name] = split_of([row[0] for row in rows], [labels.index(row[1]) for row in rows], start)
        groups = pa.chunked_array([[row[2] if len(row) > 2 else None for row in rows]], pa.string())
        files.append(SourceFile(name, name, range(start, start := start + len(rows)), groups, None))
    group_column = "group" if len(given["train"][0]) > 2 else None
    return Corpus(Source("test"), "test", tuple(labels), splits, tuple(files), group_column=group_column)


FROM_SCRATCH = [
    name for name, preset in PRESETS.items() if not (preset.published or "encoder" in preset.config.settings())
]


def sentences(count, seed=0):
    """Different texts of 2 to 14 made-up words."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), rng.integers(3, 9))) for _ in range(3000)]
    return [" ".join(rng.choice(words, rng.integers(2, 15))) for _ in range(count)]


def topics(count, shares, seed, signal=0.3):
    """Texts of common words, some of which are words of their label."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(shares), count, p=shares)
    word = lambda label: f"t{label}w{rng.integers(5)}" if rng.random() < signal else f"w{rng.integers(30)}"  # noqa: E731
    return [" ".join(word(label) for _ in range(12)) for label in labels], labels


def fitted(name, train, validation=((), ()), labels="ab", team=None, **changes):
    """What the estimator makes of training and validation rows, each given as texts and label numbers."""
    texts = pa.chunked_array([[*train[0], *validation[0]]], pa.string())
    examples = Examples(texts, np.array([*train[1], *validation[1]], np.int32))
    estimator = Estimator(PRESETS[name].config.changed(changes), team=team)
    return estimator.fit(SingleLabel(list(labels)), examples, len(validation[0]))


def write_table(path, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def tagged(count, shares, seed):
    """Texts with a word or two of each of their labels, and a 0/1 matrix of those."""
    rng = np.random.default_rng(seed)
    marks = rng.random((count, len(shares))) < shares
    own = lambda row: [f"t{label}w{rng.integers(3)}" for label in np.flatnonzero(row) for _ in range(2)]  # noqa: E731
    return [
        " ".join(rng.permutation([*own(row), *(f"w{n}" for n in rng.integers(40, size=6))])) for row in marks
    ], marks


def tag_lists(marks):
    return [[f"tag{label}" for label in np.flatnonzero(row)] for row in marks]
