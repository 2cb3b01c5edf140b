"""What in a corpus could mislead a model or its scores."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from sentilab.backend.data import UNBALANCED, leakage
from sentilab.backend.data.arrays import is_blank
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.wording import counted, listed, quoted

RARE = 5  # a label with fewer training rows than this


@dataclass(frozen=True)
class Health:
    rows: dict[str, int]  # split -> rows
    counts: dict[str, dict[str, int]]  # labelled split -> label -> rows
    labels: dict[str, int]  # label -> rows in all splits
    imbalance: float  # training rows of the largest label over those of the smallest
    majority_label: str
    majority_share: float  # of the training rows
    empty: dict[str, int]  # split -> texts that hold nothing but white space
    repeats: dict[str, int]  # labelled split -> rows that are a copy or near-copy of another in that split
    conflicts: int  # texts that, with their near-copies, occur under more than one label
    overlap: dict[str, dict[str, int]]  # split -> earlier split -> rows with a copy or near-copy there
    group_overlap: dict[str, dict[str, int]]  # likewise: rows whose group also occurs there
    only_in_test: tuple[str, ...]  # labels
    findings: list[str]  # all of the above that deserves attention, in plain sentences

    @property
    def unbalanced(self) -> bool:
        return self.imbalance >= UNBALANCED


@dataclass(frozen=True)
class Histogram:
    edges: np.ndarray  # whole numbers; bin i holds lengths from edges[i] up to, but not including, edges[i + 1]
    counts: np.ndarray  # the last bin also holds the longest 1%, which would otherwise flatten the rest
    median: float
    longest: int


def health(corpus: Corpus) -> Health:
    labelled = {name: split for name, split in corpus.splits.items() if name != "unlabelled"}
    counts = {name: np.bincount(split.labels, minlength=len(corpus.labels)) for name, split in labelled.items()}
    train = counts["train"]

    signatures = {name: corpus.signatures(split) for name, split in labelled.items()}
    copies = {name: leakage.without_groups(found) for name, found in signatures.items()}
    overlap: dict[str, dict[str, int]] = {}
    group_overlap: dict[str, dict[str, int]] = {}
    for earlier, later in combinations(labelled, 2):
        overlap.setdefault(later, {})[earlier] = int(leakage.overlapping(copies[later], copies[earlier]).sum())
        if corpus.group_column:
            shared = leakage.sharing_a_group(signatures[later], signatures[earlier])
            group_overlap.setdefault(later, {})[earlier] = int(shared.sum())

    _, clusters = np.unique(leakage.clusters(np.concatenate(list(copies.values()))), return_inverse=True)
    by_split = np.split(clusters, np.cumsum([*map(len, labelled.values())]))
    labels, one_label = np.concatenate([split.labels for split in labelled.values()]), np.zeros(len(clusters), np.int32)
    one_label[clusters] = labels

    def by_label(rows: np.ndarray) -> dict[str, int]:
        return dict(zip(corpus.labels, rows.tolist(), strict=True))

    report = Health(
        rows={name: len(split) for name, split in corpus.splits.items()},
        counts={name: by_label(rows) for name, rows in counts.items()},
        labels=by_label(np.sum(list(counts.values()), axis=0)),
        imbalance=labelled["train"].imbalance,
        majority_label=corpus.labels[train.argmax()],
        majority_share=float(train.max() / train.sum()),
        empty={name: int(is_blank(split.texts).sum()) for name, split in corpus.splits.items()},
        repeats={name: len(some) - _distinct(some) for name, some in zip(labelled, by_split, strict=False)},
        conflicts=_distinct(clusters[one_label[clusters] != labels]),
        overlap=overlap,
        group_overlap=group_overlap,
        only_in_test=tuple(corpus.labels[i] for i in np.flatnonzero((train == 0) & (counts.get("test", 0) > 0))),
        findings=[],
    )
    return replace(report, findings=_findings(report))


def _distinct(numbers: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(numbers)))


def _findings(report: Health) -> list[str]:
    def rows(count: int, split: str, one: str, many: str) -> str:
        return f"{counted(count, f'{split} row')} {one if count == 1 else many}"

    found = []
    train = report.counts["train"]
    if report.unbalanced:
        found.append(
            f"The labels are unbalanced, {report.imbalance:.1f} to 1: always answering {quoted(report.majority_label)} "
            f"scores {report.majority_share:.1%}. Judge by macro-F1, and consider class weights."
        )
    if rare := [label for label, count in train.items() if 0 < count < RARE]:
        found.append(f"Fewer than {RARE} training rows, too few to learn from: {listed(rare)}.")
    for split in ("validation", "test"):
        if unseen := [label for label, count in report.counts.get(split, {}).items() if count and not train[label]]:
            found.append(f"In the {split} split but not in train, so always counted as wrong: {listed(unseen)}.")
    for later, shared in report.overlap.items():
        found += [f"{rows(n, later, 'has', 'have')} a copy or near-copy in {s}." for s, n in shared.items() if n]
    for later, shared in report.group_overlap.items():
        found += [f"{rows(n, later, 'has', 'have')} a group that also occurs in {s}." for s, n in shared.items() if n]
    found += [
        f"{rows(n, s, 'repeats', 'repeat')} an earlier text, or nearly so." for s, n in report.repeats.items() if n
    ]
    if report.conflicts:
        verb = "occurs" if report.conflicts == 1 else "occur"
        found.append(f"{counted(report.conflicts, 'text')} {verb} under more than one label.")
    return found + [f"{rows(n, s, 'has', 'have')} an empty text." for s, n in report.empty.items() if n]


def lengths(split: Split, unit: Literal["characters", "words"] = "characters") -> np.ndarray:
    """The length of each text. Words are what white space separates."""
    if unit == "characters":
        return np.asarray(pc.utf8_length(split.texts))
    words = [np.empty(0, np.int32)]
    for start in range(0, len(split), 10_000):  # in slices, since splitting copies the text
        texts = split.texts.slice(start, 10_000)
        parts = pc.list_value_length(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts)))
        words.append(np.asarray(parts) - is_blank(texts))
    return np.concatenate(words)


def length_histogram(split: Split, unit: Literal["characters", "words"] = "characters", bins: int = 30) -> Histogram:
    """At most `bins` bins of equal width, from zero to the 99th percentile."""
    ordered = np.sort(lengths(split, unit))
    if not len(ordered):
        return Histogram(np.arange(2), np.zeros(1, np.int64), 0, 0)
    top = int(ordered[len(ordered) * 99 // 100])
    width = top // bins + 1
    counts = np.bincount(np.minimum(ordered, top) // width)
    return Histogram(np.arange(len(counts) + 1) * width, counts, float(np.median(ordered)), int(ordered[-1]))
