"""What in a corpus could mislead a model or its scores."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from sentilab.backend.data import UNBALANCED, leakage
from sentilab.backend.data.arrays import is_blank
from sentilab.backend.data.copies import Copies
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.wording import counted, listed, quoted

MOST_PAIRS = 2000
RARE = 5  # a label with fewer training rows than this


@dataclass(frozen=True)
class Finding:
    sentence: str
    positions: np.ndarray  # of the rows to look at


@dataclass(frozen=True)
class Health:
    rows: dict[str, int]  # split -> rows
    counts: dict[str, dict[str, int]]  # labelled split -> label -> rows
    labels: dict[str, int]  # label -> rows in all splits
    imbalance: float  # training rows of the largest label over those of the smallest
    majority_label: str | None
    majority_share: float  # of the training rows
    empty: dict[str, int]  # split -> texts that hold nothing but white space
    repeats: dict[str, int]  # labelled split -> rows that are a copy or near-copy of another in that split
    conflicts: int  # texts that, with their near-copies, occur under more than one label
    overlap: dict[str, dict[str, int]]  # split -> earlier split -> rows with a copy or near-copy there
    group_overlap: dict[str, dict[str, int]]  # likewise: rows whose group also occurs there
    only_in_test: tuple[str, ...]  # labels
    pairs: list[tuple[str, str, int]]  # labels that share training rows, and how many; the commonest first
    findings: list[Finding]  # all of the above that deserves attention

    @property
    def unbalanced(self) -> bool:
        return self.imbalance >= UNBALANCED

    @property
    def sentences(self) -> list[str]:
        return [finding.sentence for finding in self.findings]


@dataclass(frozen=True)
class Histogram:
    edges: np.ndarray  # whole numbers; bin i holds lengths from edges[i] up to, but not including, edges[i + 1]
    counts: np.ndarray  # the last bin also holds the longest 1%, which would otherwise flatten the rest
    median: float
    longest: int


def health(corpus: Corpus) -> Health:
    """Unlabelled rows are checked for copies only while no row has a label."""
    checked = {name: rows for name, rows in corpus.splits.items() if name != "unlabelled" or not corpus.labels}
    counts = {name: corpus.label_counts(rows) for name, rows in checked.items() if corpus.labels}
    train = counts.get("train", np.zeros(0, np.int64))
    copies = Copies.of(corpus, checked)
    overlaps = {(later, earlier): copies.overlap(later, earlier) for earlier, later in combinations(checked, 2)}
    shared_groups = {
        (later, earlier): leakage.sharing_a_group(*(corpus.signatures(checked[name]) for name in (later, earlier)))
        for later, earlier in overlaps
        if corpus.group_column
    }

    def by_label(rows: np.ndarray) -> dict[str, int]:
        return dict(zip(corpus.labels, rows.tolist(), strict=True))

    def by_splits(masks: dict[tuple[str, str], np.ndarray]) -> dict[str, dict[str, int]]:
        return {later: {b: int(mask.sum()) for (a, b), mask in masks.items() if a == later} for later, _ in masks}

    report = Health(
        rows={name: len(split) for name, split in corpus.splits.items()},
        counts={name: by_label(rows) for name, rows in counts.items()},
        labels=by_label(sum(counts.values(), train * 0)),
        imbalance=corpus.imbalance or 1.0,
        majority_label=corpus.labels[train.argmax()] if counts else None,
        majority_share=float(train.max() / len(checked["train"])) if counts else 0.0,
        empty={name: int(is_blank(split.texts).sum()) for name, split in corpus.splits.items()},
        repeats={name: len(copies.repeats(name)) for name in checked},
        conflicts=len(np.unique(copies.cluster_of(copies.conflicts()))),
        overlap=by_splits(overlaps),
        group_overlap=by_splits(shared_groups),
        only_in_test=tuple(corpus.labels[i] for i in np.flatnonzero((train == 0) & (counts.get("test", 0) > 0))),
        pairs=_pairs(corpus),
        findings=[],
    )
    findings = [*_label_findings(corpus, report), *_row_findings(corpus, report, copies, shared_groups)]
    return replace(report, findings=findings)


def _pairs(corpus: Corpus) -> list[tuple[str, str, int]]:
    shared = Counter[tuple[int, int]]()
    if corpus.sets is not None and "train" in corpus.splits:
        for code, count in enumerate(np.bincount(corpus.splits["train"].labels).tolist()):
            shared.update(dict.fromkeys(combinations(corpus.labels_of(code), 2), count))
    return [(corpus.labels[a], corpus.labels[b], count) for (a, b), count in (+shared).most_common(MOST_PAIRS)]


def _label_findings(corpus: Corpus, report: Health) -> Iterator[Finding]:
    def having(split: str, labels: list[str]) -> np.ndarray:
        rows, wanted = corpus.splits[split], set(labels)
        return rows.positions[
            corpus.having(rows, [code for code, label in enumerate(corpus.labels) if label in wanted])
        ]

    train = report.counts.get("train", {})
    if report.unbalanced and report.majority_label:
        yield Finding(
            f"The labels are unbalanced, {report.imbalance:.1f} to 1: always answering {quoted(report.majority_label)} "
            f"scores {report.majority_share:.1%}. Judge by macro-F1, and consider class weights.",
            having("train", [min(filter(train.get, train), key=train.__getitem__)]),
        )
    if rare := [label for label, count in train.items() if 0 < count < RARE]:
        yield Finding(f"Fewer than {RARE} training rows, too few to learn from: {listed(rare)}.", having("train", rare))
    for split in ("validation", "test"):
        if unseen := [label for label, count in report.counts.get(split, {}).items() if count and not train[label]]:
            sentence = f"In the {split} split but not in train, so always counted as wrong: {listed(unseen)}."
            yield Finding(sentence, having(split, unseen))


def _row_findings(
    corpus: Corpus, report: Health, copies: Copies, shared_groups: dict[tuple[str, str], np.ndarray]
) -> Iterator[Finding]:
    def rows(count: int, split: str, one: str, many: str) -> str:
        return f"{counted(count, f'{split} row')} {one if count == 1 else many}"

    for later, shared in report.overlap.items():
        for earlier, count in shared.items():
            if count:  # dropping the earlier split's copies leaves the scores comparable
                twins = corpus.splits[earlier].positions[copies.overlap(earlier, later)]
                yield Finding(f"{rows(count, later, 'has', 'have')} a copy or near-copy in {earlier}.", twins)
    for (later, earlier), mask in shared_groups.items():
        if count := int(mask.sum()):
            sentence = f"{rows(count, later, 'has', 'have')} a group that also occurs in {earlier}."
            yield Finding(sentence, corpus.splits[later].positions[mask])
    for name, count in report.repeats.items():
        if count:
            yield Finding(
                f"{rows(count, name, 'repeats', 'repeat')} an earlier text, or nearly so.", copies.repeats(name)
            )
    if report.conflicts:
        verb = "occurs" if report.conflicts == 1 else "occur"
        yield Finding(f"{counted(report.conflicts, 'text')} {verb} under more than one label.", copies.conflicts())
    for name, split in corpus.splits.items():
        if count := report.empty[name]:
            yield Finding(f"{rows(count, name, 'has', 'have')} an empty text.", split.positions[is_blank(split.texts)])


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
