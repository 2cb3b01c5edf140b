"""The rows that a run trains, validates and tests on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sentilab.backend.data import leakage, splits_by_position
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.data.identity import scrambled
from sentilab.backend.errors import UserError
from sentilab.backend.targets.base import LABEL_TYPES, NONE, Target
from sentilab.backend.targets.kinds import target_for

TEST_SHARE = 0.2
TEST_SEED = -1  # The same for every run, so that runs on one data set compare.

Method = Literal["content", "position"]  # what decides a row's side; "position" is that of runs in format 1


@dataclass(frozen=True)
class Partition:
    target: Target  # with the labels of the training rows
    unknown_labels: list[str]  # those seen only outside training, which are numbered after the target's
    train: Split
    validation: Split
    test: Split
    indices: dict[str, np.ndarray]  # in the corpus's training split, of the parts that come from it
    clusters: np.ndarray | None  # for each row of `train`: a key that it shares with its near-copies and its group
    validation_clusters: np.ndarray | None
    answers: np.ndarray  # for each of the corpus's codes, its labels in the numbering here

    def y(self, rows: Split) -> np.ndarray:
        return self.answers[rows.labels]

    def is_learnable(self, rows: Split) -> np.ndarray:
        return self.y(rows) < len(self.target.labels) if self.target.exclusive else np.ones(len(rows), np.bool_)

    def learnable(self, rows: Split) -> tuple[Split, np.ndarray]:
        """With their `y`. A label that training lacks is left out, and so is its row if a text has only one."""
        y, known = self.y(rows), len(self.target.labels)
        if self.target.exclusive:
            return (rows, y) if (kept := self.is_learnable(rows)).all() else (rows.take(kept), y[kept])
        return rows, -np.sort(-np.where(y < known, y, NONE))

    @property
    def labels(self) -> list[str]:
        return [*self.target.labels, *self.unknown_labels]


def partition(corpus: Corpus, validation: float, seed: int, method: Method = "content") -> Partition:
    """The corpus's own splits, with test and validation rows held out of its training rows where it has none."""
    if not 0 <= validation < 1:
        raise UserError(f"The validation share is {validation}. Give a number from 0 up to, but not including, 1.")
    splits = {name: corpus.splits.get(name, Split.empty()) for name in ("train", "validation", "test")}
    pool, untested = splits["train"], splits["train"] + splits["validation"]
    labels, known = _ordered_labels(corpus, method)
    positions = {label: code for code, label in enumerate(labels)}
    codes = np.array([*(positions[label] for label in corpus.labels), NONE], np.int32)
    answers = codes[:-1] if corpus.sets is None else codes[corpus.sets]
    target = target_for(answers, labels[:known], corpus.label_type if method == "content" else "str")
    if method == "content":
        keys = leakage.clusters_for_splitting(corpus.signatures(untested), untested.texts)
    else:
        keys = splits_by_position.first_occurrences(untested.texts)

    choose = hold_out if method == "content" else splits_by_position.hold_out
    indices, rows = {}, np.arange(len(pool))
    for name, share, its_seed in [("test", TEST_SHARE, TEST_SEED), ("validation", validation, seed)]:
        if share and not len(splits[name]):
            held = choose(keys[rows], target.strata(corpus.y(pool)[rows]), share, its_seed, keys[len(pool) :])
            indices[name], rows = rows[held], rows[~held]
    if indices:
        splits |= {name: pool.take(some) for name, some in {**indices, "train": rows}.items()}

    return Partition(
        target,
        labels[known:],
        **splits,
        indices={**indices, "train": rows},
        clusters=keys[rows] if method == "content" else None,
        validation_clusters=(keys[indices["validation"]] if "validation" in indices else keys[len(pool) :])
        if method == "content"
        else None,
        answers=answers,
    )


def _ordered_labels(corpus: Corpus, method: Method) -> tuple[list[str], int]:
    """Those of the training rows first, and their number. They are `sorted`, as scikit-learn expects."""
    in_training = {corpus.labels[code] for code in np.flatnonzero(corpus.label_counts(corpus.splits["train"]))}
    labels = sorted(corpus.labels, key=LABEL_TYPES[corpus.label_type]) if method == "content" else corpus.labels
    return sorted(labels, key=lambda label: label not in in_training), len(in_training)


def hold_out(
    keys: np.ndarray, labels: np.ndarray, share: float, seed: int, kept: np.ndarray | None = None
) -> np.ndarray:
    """A mask of about `share` of the rows. A cluster (the rows with one key) goes or stays as a whole.

    Each cluster's own key decides, so no other row and no label can move it. Only where that leaves a label with under
    a quarter or over twice its share, which happens to small labels, do the clusters nearest the line change sides.
    Those in `kept` stay, and every label keeps a row.
    """
    distinct, clusters = np.unique(keys, return_inverse=True)
    draws = scrambled(distinct + scrambled(np.array([seed % 2**64], np.uint64))) / 2.0**64
    totals = np.bincount(labels)
    most = np.minimum(np.ceil(totals * min(2 * share, (1 + share) / 2)), (totals - 1).clip(min=0))
    least = np.maximum(np.floor(totals * share / 4), totals * share >= 1)

    cells = _Cells(clusters, labels, draws)
    free = np.ones(len(distinct), np.bool_) if kept is None else ~np.isin(distinct, kept)
    fitting = free.copy()
    fitting[cells.cluster[cells.rows > most[cells.label]]] = False
    held = fitting & (draws < share)
    counts = np.bincount(labels[held[clusters]], minlength=len(totals))

    def hold_if_within(cluster: int, limits: np.ndarray) -> None:
        its_labels, rows = cells.of_cluster(cluster)
        if (counts[its_labels] + rows <= limits[its_labels]).all():
            held[cluster] = True
            counts[its_labels] += rows

    for label in np.flatnonzero(counts > most).tolist():
        for cluster in cells.with_label(label)[::-1]:
            if held[cluster] and counts[label] > most[label]:
                held[cluster] = False
                its_labels, rows = cells.of_cluster(cluster)
                counts[its_labels] -= rows
    for label in np.flatnonzero(counts < least).tolist():
        for cluster in cells.with_label(label):
            if fitting[cluster] and not held[cluster] and counts[label] < least[label]:
                hold_if_within(cluster, most)
    if not held.any():  # a few rows, or a few large groups
        for cluster in np.argsort(draws):
            if free[cluster] and not counts.any():
                hold_if_within(cluster, totals - 1)
    return held[clusters]


class _Cells:
    """The filled cells of the table of clusters by labels, each with its number of rows."""

    def __init__(self, clusters: np.ndarray, labels: np.ndarray, draws: np.ndarray) -> None:
        width = int(labels.max()) + 1
        cells, self.rows = np.unique(clusters * width + labels, return_counts=True)
        self.cluster, self.label = np.divmod(cells, width)
        self._draws, self._by_label = draws, np.argsort(self.label, kind="stable")

    def of_cluster(self, cluster: int) -> tuple[np.ndarray, np.ndarray]:
        cells = slice(*np.searchsorted(self.cluster, [cluster, cluster + 1]))
        return self.label[cells], self.rows[cells]

    def with_label(self, label: int) -> np.ndarray:
        """Those clusters, by their draws."""
        start, stop = np.searchsorted(self.label, [label, label + 1], sorter=self._by_label)
        clusters = self.cluster[self._by_label[start:stop]]
        return clusters[np.argsort(self._draws[clusters])]
