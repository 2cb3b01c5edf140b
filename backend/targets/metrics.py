"""How well a model did on labelled rows."""

import math
from collections import Counter
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

CONFIDENCE_BINS = 10
KEPT_LABELS = 10


@dataclass(frozen=True)
class LabelScore:
    label: str
    precision: float
    recall: float
    f1: float
    rows: int


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class PairedTest:
    only_first: np.ndarray  # the rows that only the first run gets right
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

    @classmethod
    def of(cls, labels: list[str], truth: np.ndarray, probabilities: np.ndarray, lengths: np.ndarray) -> "Scores":
        """From `probabilities` for all of the model's labels. Of equal ones, the first label is the likelier."""
        left, rows, known = probabilities.copy(), np.arange(len(truth)), probabilities.shape[1]
        likeliest = np.empty((len(truth), min(known, KEPT_LABELS)), np.int32)
        for rank in likeliest.T:
            rank[:] = left.argmax(axis=1)
            left[rows, rank] = -1
        kept = np.take_along_axis(probabilities, likeliest, axis=1).astype(np.float32)
        of_truth = np.where(truth < known, probabilities[rows, truth.clip(max=known - 1)], 0).astype(np.float32)
        return cls(labels, known, truth, likeliest, kept, of_truth, lengths)

    @classmethod
    def joined(cls, parts: list["Scores"]) -> "Scores":
        columns = zip(*(part.arrays().values() for part in parts), strict=True)
        return cls(parts[0].labels, parts[0].known, *map(np.concatenate, columns))

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)[2:]}

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: np.ndarray) -> "Scores":
        return Scores(self.labels, self.known, *(column[rows] for column in self.arrays().values()))

    @property
    def predicted(self) -> np.ndarray:
        return self.likeliest[:, 0]

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[:, 0]

    @cached_property
    def right(self) -> np.ndarray:
        return self.predicted == self.truth

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        p, spread = self.accuracy, 1.959964**2 / len(self)
        half = math.sqrt(spread * p * (1 - p) + spread**2 / 4)
        return max(0.0, (p + spread / 2 - half) / (1 + spread)), min(1.0, (p + spread / 2 + half) / (1 + spread))

    @property
    def majority_baseline(self) -> float:
        return float(np.bincount(self.truth).max() / len(self))

    @property
    def unknown_labels(self) -> list[str]:
        """Labels of these rows that the model was never taught. Their rows count as wrong."""
        return [self.labels[i] for i in np.flatnonzero(np.bincount(self.truth)) if i >= self.known]

    @cached_property
    def confusion(self) -> Counter[tuple[int, int]]:
        """Rows by true and predicted label, for the pairs that occur."""
        cells, counts = np.unique(self.truth.astype(np.int64) * len(self.labels) + self.predicted, return_counts=True)
        pairs = (divmod(cell, len(self.labels)) for cell in cells.tolist())
        return Counter(dict(zip(pairs, counts.tolist(), strict=True)))

    def confusions(self) -> list[tuple[int, int]]:
        """The pairs of true and wrongly predicted label that occur, the commonest first."""
        return [(truth, predicted) for (truth, predicted), _ in self.confusion.most_common() if truth != predicted]

    @cached_property
    def per_label(self) -> list[LabelScore]:
        """For each label that occurs or is predicted."""
        counts = (self.truth[self.right], self.predicted, self.truth)
        hits, answers, rows = (np.bincount(codes, minlength=len(self.labels)).tolist() for codes in counts)
        return [
            LabelScore(label, hit / max(1, answered), hit / max(1, count), 2 * hit / (answered + count), count)
            for label, hit, answered, count in zip(self.labels, hits, answers, rows, strict=True)
            if answered + count
        ]

    @property
    def macro_f1(self) -> float:
        return sum(score.f1 for score in self.per_label) / len(self.per_label)

    @property
    def reliability(self) -> list[Bin]:
        return self._binned(self.confidence, np.linspace(0, 1, CONFIDENCE_BINS + 1))

    @property
    def ece(self) -> float:
        """Expected calibration error: the mean gap between confidence and accuracy."""
        return sum(b.rows * abs(b.confidence - b.accuracy) for b in self.reliability) / len(self)

    @property
    def by_length(self) -> list[Bin]:
        """Up to six groups of about equal size."""
        edges = sorted(set(np.sort(self.lengths)[np.arange(6) * len(self) // 6].tolist()))
        return self._binned(self.lengths, np.array([*edges, self.lengths.max() + 1]))

    def mistakes(self) -> np.ndarray:
        """The most confident first: they are often wrong labels."""
        return self._surest_first(~self.right)

    def cell(self, truth: int, predicted: int) -> np.ndarray:
        return self._surest_first((self.truth == truth) & (self.predicted == predicted))

    def compare(self, other: "Scores") -> PairedTest:
        """With another model's scores on the same rows."""
        from scipy.stats import binomtest

        first, second = np.flatnonzero(self.right & ~other.right), np.flatnonzero(other.right & ~self.right)
        differ = np.array(self.labels)[self.predicted] != np.array(other.labels)[other.predicted]
        p_value = binomtest(len(first), len(first) + len(second)).pvalue if len(first) + len(second) else 1.0
        return PairedTest(first, second, self._surest_first(differ), float(p_value))

    def _surest_first(self, mask: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(mask)
        return rows[np.argsort(-self.confidence[rows], kind="stable")]

    def _binned(self, values: np.ndarray, edges: np.ndarray) -> list[Bin]:
        which = np.searchsorted(edges[1:-1], values, side="right")
        return [
            Bin(
                edges[i].item(),
                edges[i + 1].item(),
                int(rows.sum()),
                float(self.confidence[rows].mean()),
                float(self.right[rows].mean()),
            )
            for i in range(len(edges) - 1)
            if (rows := which == i).any()
        ]


def is_clearly_worse(hits: np.ndarray, other_hits: np.ndarray) -> bool:
    """By over a standard error, on the same rows. A smaller loss is chance."""
    return bool(other_hits.sum() - hits.sum() > np.sqrt((hits != other_hits).sum()))
