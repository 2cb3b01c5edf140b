"""How well a model did on labelled rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from sentilab.backend.targets.base import NONE, fingerprints, in_slots, stacked

CONFIDENCE_BINS = 10
KEPT_LABELS = 10
Z = 1.959964  # for intervals of 95%


@dataclass(frozen=True)
class LabelScore:
    label: str
    precision: float
    recall: float
    f1: float
    rows: int
    missed: int
    extra: int
    precision_interval: tuple[float, float]
    recall_interval: tuple[float, float]


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class PairedTest:
    only_first: np.ndarray  # the rows on which the first run does better
    only_second: np.ndarray
    disagree: np.ndarray  # the rows where their answers differ
    p_value: float  # McNemar's exact test: how often chance alone gives a gap this large

    @property
    def beyond_chance(self) -> bool:
        return self.p_value < 0.05


@dataclass(frozen=True)
class Scores:
    """Of each row it keeps the few likeliest labels, so it does not grow with the number of labels."""

    labels: list[str]  # the model's, then any that it cannot answer
    known: int  # how many are the model's
    truth: np.ndarray
    likeliest: np.ndarray  # [row, rank]
    probabilities: np.ndarray  # [row, rank]
    true_probabilities: np.ndarray  # that the model gives each row's own label
    lengths: np.ndarray  # in tokens
    familiarity: np.ndarray

    @classmethod
    def of(cls, labels: list[str], truth: np.ndarray, probabilities: np.ndarray, lengths: np.ndarray) -> "Scores":
        """From `probabilities` for all of the model's labels."""
        return cls(
            labels,
            probabilities.shape[1],
            truth,
            *cls.ranked(truth, probabilities),
            lengths,
            np.ones(len(truth), np.float32),
        )

    @staticmethod
    def ranked(truth: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The fields that stand for all probabilities. Of equal ones, the first label is the likelier."""
        left, rows, known = probabilities.copy(), np.arange(len(truth)), probabilities.shape[1]
        likeliest = np.empty((len(truth), min(known, KEPT_LABELS)), np.int32)
        for rank in likeliest.T:
            rank[:] = left.argmax(axis=1)
            left[rows, rank] = -1
        kept = np.take_along_axis(probabilities, likeliest, axis=1).astype(np.float32)
        of_truth = np.take_along_axis(probabilities, in_slots(truth).clip(0, known - 1), axis=1).reshape(truth.shape)
        return likeliest, kept, np.where((truth != NONE) & (truth < known), of_truth, 0).astype(np.float32)

    @staticmethod
    def joined(parts: "Sequence[Scores]") -> "Scores":
        """With the first one's labels."""
        columns = zip(*(part.arrays().values() for part in parts), strict=True)
        return type(parts[0])(parts[0].labels, parts[0].known, *map(stacked, columns))

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)[2:]}

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.labels, self.known, *(column[rows] for column in self.arrays().values()))

    def recoded(self, labels: list[str], codes: np.ndarray) -> Self:
        """With another number for each label that the model gives, as after a merger."""
        return replace(self, labels=labels, likeliest=codes[self.likeliest])

    def names(self, codes: np.ndarray) -> list[str]:
        """Of one row's `truth` or `predicted`."""
        return [self.labels[code] for code in np.ravel(codes).tolist() if code != NONE]

    @property
    def predicted(self) -> np.ndarray:
        return self.likeliest[:, 0]

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[:, 0]

    @property
    def surety(self) -> np.ndarray:
        """How sure the model is of each row's answer, should that be wrong."""
        return self.confidence

    @cached_property
    def right(self) -> np.ndarray:
        return self.predicted == self.truth

    @cached_property
    def credit(self) -> np.ndarray:
        """For each row, from 0 to 1. Models are compared by it."""
        return self.right.astype(np.float64)

    @property
    def hits(self) -> np.ndarray:
        """Every label that was rightly given."""
        return self.truth[self.right]

    @property
    def forecasts(self) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities that the model gave, and whether each came true."""
        return self.confidence, self.right

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, with a true label and one that was given for it."""
        return np.arange(len(self)), self.truth, self.predicted

    @property
    def headline(self) -> tuple[str, float]:
        """The one figure to judge it by, with its name."""
        return "accuracy", self.accuracy

    @property
    def precision_at_1(self) -> float:
        return self.accuracy

    @property
    def micro_f1(self) -> float:
        return 2 * len(self.hits) / max(1, int((self.truth != NONE).sum() + (self.predicted != NONE).sum()))

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Of the accuracy."""
        return wilson(int(self.right.sum()), len(self))

    @property
    def shares(self) -> np.ndarray:
        """[row, 2]: what each row adds above and below the line of the headline figure."""
        return np.column_stack([self.right, np.ones(len(self))]).astype(np.int16)

    @property
    def headline_interval(self) -> tuple[float, float]:
        return ratio_interval(self.shares)[1:]

    def gap_to(self, other: "Scores") -> tuple[float, float, float]:
        """Of the headline figure, on the same rows, with its 95% interval."""
        return ratio_gap(self.shares, other.shares)

    @property
    def majority_baseline(self) -> float:
        return float(np.bincount(self.truth).max() / len(self))

    @property
    def unknown_labels(self) -> list[str]:
        """Labels of these rows that the model was never taught. Their rows count as wrong."""
        return [self.labels[i] for i in np.unique(self.truth) if i >= self.known]

    @cached_property
    def confusion(self) -> Counter[tuple[int, int]]:
        """Rows by true and predicted label, for the pairs that occur."""
        _, truth, predicted = self.pairs
        cells, counts = np.unique(truth.astype(np.int64) * len(self.labels) + predicted, return_counts=True)
        pairs = (divmod(cell, len(self.labels)) for cell in cells.tolist())
        return Counter(dict(zip(pairs, counts.tolist(), strict=True)))

    def confusions(self) -> list[tuple[int, int]]:
        """The pairs of true and wrongly predicted label that occur, the commonest first."""
        return [(truth, predicted) for (truth, predicted), _ in self.confusion.most_common() if truth != predicted]

    @cached_property
    def per_label(self) -> list[LabelScore]:
        """For each label that occurs or is predicted."""
        counts = (self.hits, self.predicted[self.predicted != NONE], self.truth[self.truth != NONE])
        hits, answers, rows = (np.bincount(codes, minlength=len(self.labels)).tolist() for codes in counts)
        return [
            LabelScore(
                label,
                hit / max(1, answered),
                hit / max(1, count),
                2 * hit / (answered + count),
                count,
                count - hit,
                answered - hit,
                wilson(hit, answered),
                wilson(hit, count),
            )
            for label, hit, answered, count in zip(self.labels, hits, answers, rows, strict=True)
            if answered + count
        ]

    @property
    def macro_f1(self) -> float:
        return sum(score.f1 for score in self.per_label) / max(1, len(self.per_label))

    @property
    def reliability(self) -> list[Bin]:
        return _binned(self.forecasts[0], np.linspace(0, 1, CONFIDENCE_BINS + 1), *self.forecasts)

    @property
    def ece(self) -> float:
        """Expected calibration error: the mean gap between confidence and accuracy."""
        return sum(b.rows * abs(b.confidence - b.accuracy) for b in self.reliability) / len(self.forecasts[0])

    @property
    def by_length(self) -> list[Bin]:
        """Up to six groups of about equal size."""
        edges = sorted(set(np.sort(self.lengths)[np.arange(6) * len(self) // 6].tolist()))
        return _binned(self.lengths, np.array([*edges, self.lengths.max() + 1]), self.confidence, self.credit)

    def mistakes(self) -> np.ndarray:
        """The most confident first: they are often wrong labels."""
        return self._surest_first(~self.right)

    def cell(self, truth: int, predicted: int) -> np.ndarray:
        rows, truths, answers = self.pairs
        return self._surest_first(np.isin(np.arange(len(self)), rows[(truths == truth) & (answers == predicted)]))

    def compare(self, other: "Scores") -> PairedTest:
        """With another model's scores on the same rows."""
        from scipy.special import bdtr

        first, second = np.flatnonzero(self.credit > other.credit), np.flatnonzero(other.credit > self.credit)
        differ = fingerprints(self.labels, self.predicted) != fingerprints(other.labels, other.predicted)
        p_value = min(1.0, 2 * bdtr(min(len(first), len(second)), len(first) + len(second), 0.5))
        return PairedTest(first, second, self._surest_first(differ), float(p_value))

    def _surest_first(self, mask: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(mask)
        return rows[np.argsort(-self.surety[rows], kind="stable")]


def _binned(values: np.ndarray, edges: np.ndarray, confidence: np.ndarray, outcomes: np.ndarray) -> list[Bin]:
    which = np.searchsorted(edges[1:-1], values, side="right")
    return [
        Bin(
            edges[i].item(),
            edges[i + 1].item(),
            int(rows.sum()),
            float(confidence[rows].mean()),
            float(outcomes[rows].mean()),
        )
        for i in range(len(edges) - 1)
        if (rows := which == i).any()
    ]


def wilson(hits: int, count: int) -> tuple[float, float]:
    if not count:
        return 0.0, 1.0
    p, spread = hits / count, Z**2 / count
    half = math.sqrt(spread * p * (1 - p) + spread**2 / 4)
    return max(0.0, (p + spread / 2 - half) / (1 + spread)), min(1.0, (p + spread / 2 + half) / (1 + spread))


def _influences(shares: np.ndarray) -> tuple[float, np.ndarray]:
    """A ratio of two sums over the rows, and how far each row moves it."""
    above, below = shares.sum(axis=0, dtype=np.float64)
    ratio = float(above / max(1, below))
    return ratio, (shares[:, 0] - ratio * shares[:, 1]) / max(1, below)


def ratio_interval(shares: np.ndarray) -> tuple[float, float, float]:
    """The ratio and its bounds: Wilson's for a share of the rows, and else by the delta method."""
    ratio, influences = _influences(shares)
    if (shares[:, 1] == 1).all():
        return ratio, *wilson(int(shares[:, 0].sum()), len(shares))
    half = Z * math.sqrt(influences @ influences)
    return ratio, max(0.0, ratio - half), min(1.0, ratio + half)


def ratio_gap(shares: np.ndarray, other_shares: np.ndarray) -> tuple[float, float, float]:
    """The difference and its bounds. Rows on which the two agree add nothing to its error."""
    (ours, influences), (theirs, others) = _influences(shares), _influences(other_shares)
    half = Z * float(np.linalg.norm(influences - others))
    return ours - theirs, ours - theirs - half, ours - theirs + half


def is_clearly_worse(credit: np.ndarray, other_credit: np.ndarray) -> bool:
    """By over a standard error, on the same rows. A smaller loss is chance."""
    losses = other_credit.astype(np.float64) - credit
    return bool(losses.sum() > np.sqrt(losses @ losses))
