"""What the rest asks of a target type. `y` holds the true answers of some rows, in the type's own encoding."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

    from sentilab.backend.targets.metrics import Scores

Label = str | int | float | bool
LABEL_TYPES: dict[str, Callable[[str], Label]] = {  # each makes a label's value from its name
    "bool": lambda name: {"true": True, "false": False}[name.lower()],
    "int": int,
    "float": float,
    "str": str,
}


def label_type_of(values: Iterable[object]) -> str:
    """The key of LABEL_TYPES for some Python values."""
    kinds = {next((t for t in (bool, int, float) if issubclass(kind, t)), str) for kind in set(map(type, values))}
    return "float" if kinds == {int, float} else kinds.pop().__name__ if len(kinds) == 1 else "str"


class Target(Protocol):
    @property
    def labels(self) -> list[str]:
        """The name of each column of logits and probabilities."""

    @property
    def label_type(self) -> str:
        """A key of LABEL_TYPES."""

    @property
    def values(self) -> list[Label]:
        """The labels as Python programs get them."""

    def probabilities(self, logits: np.ndarray) -> np.ndarray: ...

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """From logits or probabilities to answers, encoded like `y`."""

    def is_right(self, logits: "Tensor", y: "Tensor") -> "Tensor":
        """Whether `decide` would give each row's true answer, without leaving the device."""

    def loss(self, logits: "Tensor", y: "Tensor") -> "Tensor":
        """For each row."""

    def indicators(self, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """[row, column]: whether a row has each of these labels, for models that learn one against the rest."""

    def strata(self, y: np.ndarray) -> np.ndarray:
        """A number for each row. A split gives each number about its share."""

    def class_priors(self, y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray: ...

    def balancing_weights(self, y: np.ndarray, class_priors: np.ndarray) -> np.ndarray:
        """A weight for each row, under which all labels count the same."""

    def score(
        self, y: np.ndarray, probabilities: np.ndarray, lengths: np.ndarray, unknown_labels: Sequence[str] = ()
    ) -> "Scores":
        """`y` may also hold labels that the model does not know, which are numbered after its own."""
