"""How well a model did on rows with any number of labels. Only what differs from one label is here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sentilab.backend.targets.base import NONE, without_repeats
from sentilab.backend.targets.metrics import Scores


@dataclass(frozen=True)
class TagScores(Scores):
    """`truth` and `true_probabilities` are [row, slot]. A row is `right` if it gets exactly its labels."""

    answers: np.ndarray  # [row, slot]

    @property
    def predicted(self) -> np.ndarray:
        return self.answers

    @cached_property
    def missed(self) -> np.ndarray:
        """[row, slot]: the true labels that were not given, and NONE in the other slots."""
        return _without(self.truth, self.answers)

    @cached_property
    def extra(self) -> np.ndarray:
        return _without(self.answers, self.truth)

    @property
    def hits(self) -> np.ndarray:
        return self.truth[self.truth != self.missed]

    @cached_property
    def right(self) -> np.ndarray:
        return (self.missed == NONE).all(axis=1) & (self.extra == NONE).all(axis=1)

    @cached_property
    def credit(self) -> np.ndarray:
        """Each row's own F1."""
        doubled_hits, sizes = self.shares.T
        return np.where(sizes, doubled_hits / sizes.clip(min=1), 1)

    @property
    def shares(self) -> np.ndarray:
        sizes = (self.truth != NONE).sum(axis=1) + (self.answers != NONE).sum(axis=1)
        return np.column_stack([2 * (self.truth != self.missed).sum(axis=1), sizes]).astype(np.int16)

    @property
    def headline(self) -> tuple[str, float]:
        return "micro-F1", self.micro_f1

    @property
    def precision_at_1(self) -> float:
        """Among the rows that have a label."""
        return float((self.truth == self.likeliest[:, :1]).any(axis=1).sum() / max(1, (self.truth[:, 0] != NONE).sum()))

    @property
    def majority_baseline(self) -> float:
        """The accuracy of always giving the commonest set of labels."""
        return float(np.unique(np.sort(self.truth), axis=0, return_counts=True)[1].max() / len(self))

    @property
    def forecasts(self) -> tuple[np.ndarray, np.ndarray]:
        return self.probabilities.ravel(), (_without(self.likeliest, self.truth) == NONE).ravel()

    @property
    def surety(self) -> np.ndarray:
        """Of its worst mistake. A rare label is missed easily, so that counts half."""
        of_missed = np.where(self.missed != NONE, (1 - self.true_probabilities) / 2, 0).max(axis=1)
        is_extra = _without(self.likeliest, self.extra) == NONE
        return np.maximum(of_missed, (self.probabilities * is_extra).max(axis=1))

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each hit, and each missed label with each extra one of its row."""
        rows, slots = np.nonzero(self.truth != self.missed)
        wrong, missed, extra = np.nonzero((self.missed != NONE)[:, :, None] & (self.extra != NONE)[:, None])
        hits = self.truth[rows, slots]
        return (
            np.append(rows, wrong),
            np.append(hits, self.missed[wrong, missed]),
            np.append(hits, self.extra[wrong, extra]),
        )

    def recoded(self, labels: list[str], codes: np.ndarray) -> Self:
        return replace(super().recoded(labels, codes), answers=without_repeats(np.append(codes, NONE)[self.answers]))


def _without(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    left = labels.copy()
    for column in others.T:
        left[left == column[:, None]] = NONE
    return left
