"""Any number of labels for each text. A row of `y` holds its labels' positions, and then NONE."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sentilab.backend.targets.base import LABEL_TYPES, NONE, Label, marked, padded
from sentilab.backend.targets.tag_scores import TagScores

if TYPE_CHECKING:
    from torch import Tensor

ROWS_FOR_OWN_THRESHOLD = 30  # held-out rows of a label at which its own counts as much as the common one
ROWS_FOR_COMMON_THRESHOLD = 20  # likewise for the common one, against a half
LEAST_PRIOR = 1e-6


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-60, 60)))


@dataclass(frozen=True)
class MultiLabel:
    exclusive: ClassVar[bool] = False

    labels: list[str]
    label_type: str = "str"
    thresholds: list[float] = field(default_factory=list)  # for each label; a half if there are none
    at_least_one: bool = False  # whether the likeliest label is given in any case

    @property
    def values(self) -> list[Label]:
        return [*map(LABEL_TYPES[self.label_type], self.labels)]

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities) - np.log1p(-probabilities)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The likeliest first."""
        is_given = probabilities >= (self.thresholds or 0.5)
        if self.at_least_one:
            is_given[np.arange(len(is_given)), probabilities.argmax(axis=1)] |= ~is_given.any(axis=1)
        rows, labels = np.nonzero(is_given)
        return padded(labels[np.lexsort([-probabilities[rows, labels], rows])], is_given.sum(axis=1))

    def tuned(self, y: np.ndarray, probabilities: np.ndarray, all_y: np.ndarray) -> "MultiLabel":
        """For calibrated probabilities, the threshold with the best F1 is half of that F1 (Lipton et al. 2014).

        That is taken over all labels, and for each. The fewer rows a label has, the nearer it stays to the common one.
        """
        truth = self.indicators(y, np.arange(len(self.labels)))
        common = _shrunk(
            _best_f1(probabilities.ravel(), truth.ravel()) / 2, truth.sum(), 0.5, ROWS_FOR_COMMON_THRESHOLD
        )
        thresholds = [
            _shrunk(_best_f1(column, has) / 2, has.sum(), common, ROWS_FOR_OWN_THRESHOLD) if has.any() else common
            for column, has in zip(probabilities.T, truth.T, strict=True)
        ]
        return replace(self, thresholds=thresholds, at_least_one=bool((all_y[:, 0] != NONE).all()))

    @staticmethod
    def margins(logits: np.ndarray) -> np.ndarray:
        return np.abs(logits).min(axis=1)

    def log_loss(self, probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return -np.log(np.abs(probabilities - ~truth) + 1e-12).sum(axis=1)

    def quick_score(self, logits: np.ndarray, y: np.ndarray) -> float:
        """Micro-F1 where as many labels are given as are true. That needs no threshold."""
        truth = self.indicators(y, np.arange(len(self.labels))).ravel()
        return (
            float(truth[np.argpartition(-logits.ravel(), count - 1)[:count]].mean()) if (count := truth.sum()) else 0.0
        )

    def is_right(self, logits: "Tensor", y: "Tensor") -> "Tensor":
        truth = self._marked(logits, y).flatten()
        ranks = logits.detach().flatten().argsort(descending=True).argsort()
        return (truth * (ranks < truth.sum())).view_as(logits).sum(1) * len(y) / truth.sum().clamp(min=1)

    def loss(self, logits: "Tensor", y: "Tensor") -> "Tensor":
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, self._marked(logits, y), reduction="none").sum(1)

    def indicators(self, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return marked(y, len(self.labels))[:, columns]

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Each row's rarest label, counted from 1."""
        counts = np.append(np.bincount(y[y != NONE], minlength=len(self.labels)), len(y) + 1)
        return y[np.arange(len(y)), counts[y].argmin(axis=1)] + 1

    def class_priors(self, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        weights = np.ones(len(y)) if weights is None else weights
        totals = np.bincount(y[y != NONE], weights[np.nonzero(y != NONE)[0]], minlength=len(self.labels))
        return (totals / weights.sum()).clip(LEAST_PRIOR, 1 - LEAST_PRIOR)

    def balancing_weights(self, y: np.ndarray, class_priors: np.ndarray) -> np.ndarray:
        """By a row's rarest label. Its other labels gain too, so it goes only half of the way."""
        weights = np.append(class_priors.clip(min=1 / len(y)), 1)[y].min(axis=1) ** -0.5
        return weights / weights.mean()

    def score(
        self, y: np.ndarray, probabilities: np.ndarray, lengths: np.ndarray, unknown_labels: Sequence[str] = ()
    ) -> TagScores:
        ranked = TagScores.ranked(y, probabilities)
        return TagScores(
            [*self.labels, *unknown_labels],
            len(self.labels),
            y,
            *ranked,
            lengths,
            np.ones(len(y), np.float32),
            self.decide(probabilities),
        )

    def _marked(self, logits: "Tensor", y: "Tensor") -> "Tensor":
        return logits.new_zeros(len(y), len(self.labels) + 1).scatter_(1, y + 1, 1)[:, 1:]


def _best_f1(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """At any threshold. Only a true row's probability can be the best one."""
    cuts = np.sort(probabilities[truth])[::-1]
    others = np.sort(probabilities[~truth & (probabilities >= cuts.min(initial=1))])
    hits, extra = np.arange(1, len(cuts) + 1), len(others) - np.searchsorted(others, cuts)
    return float((2 * hits / (hits + extra + len(cuts))).max(initial=0))


def _shrunk(value: float, rows: int, towards: float, strength: int) -> float:
    return float((rows * value + strength * towards) / (rows + strength))
