"""One label for each text. `y` holds each row's position among the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sentilab.backend.targets.base import LABEL_TYPES, Label
from sentilab.backend.targets.metrics import Scores

if TYPE_CHECKING:
    from torch import Tensor


def softmax(logits: np.ndarray) -> np.ndarray:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class SingleLabel:
    exclusive: ClassVar[bool] = True

    labels: list[str]
    label_type: str = "str"

    @property
    def values(self) -> list[Label]:
        return [*map(LABEL_TYPES[self.label_type], self.labels)]

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits)

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities) - np.log(probabilities).mean()

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)

    def tuned(self, y: np.ndarray, probabilities: np.ndarray, all_y: np.ndarray) -> "SingleLabel":
        return self

    @staticmethod
    def margins(logits: np.ndarray) -> np.ndarray:
        second, first = np.partition(logits, -2, axis=1)[:, -2:].T
        return first - second

    def log_loss(self, probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return -np.log(probabilities[truth] + 1e-30)

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def quick_score(self, logits: np.ndarray, y: np.ndarray) -> float:
        return float((logits.argmax(axis=1) == y).mean())

    def is_right(self, logits: "Tensor", y: "Tensor") -> "Tensor":
        return logits.argmax(1) == y

    def loss(self, logits: "Tensor", y: "Tensor") -> "Tensor":
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits, y, reduction="none")

    def indicators(self, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return y[:, None] == columns

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def class_priors(self, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        totals = np.bincount(y, weights, minlength=len(self.labels))
        return totals / totals.sum()

    def balancing_weights(self, y: np.ndarray, class_priors: np.ndarray) -> np.ndarray:
        return 1 / (class_priors[y] * len(self.labels))

    def score(
        self, y: np.ndarray, probabilities: np.ndarray, lengths: np.ndarray, unknown_labels: Sequence[str] = ()
    ) -> Scores:
        return Scores.of([*self.labels, *unknown_labels], y, probabilities, lengths)
