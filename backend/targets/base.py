"""What the rest asks of a target type. `y` holds the true answers of some rows, in the type's own encoding."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
import xxhash

if TYPE_CHECKING:
    from torch import Tensor

    from sentilab.backend.targets.metrics import Scores

NONE = -1  # in a slot without a label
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


def as_words(label: str) -> str:
    """As a text would have it: `card_arrival` is `card arrival`."""
    return re.sub(r"[-_/]|(?<=[a-z])(?=[A-Z])", " ", label)


def in_slots(y: np.ndarray) -> np.ndarray:
    """[row, slot], for either type."""
    return y[:, None] if y.ndim == 1 else y


def values_of(y: np.ndarray, values: Sequence[Any]) -> list[Any]:
    """For each row, its label or None; or else a list of its labels."""
    if y.ndim == 1:
        return [None if code == NONE else values[code] for code in y.tolist()]
    return [[values[code] for code in row if code != NONE] for row in y.tolist()]


def padded(labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[row, slot], from the labels of one row after another."""
    y = np.full((len(counts), counts.max(initial=1)), NONE, np.int32)
    y[np.arange(y.shape[1]) < counts[:, None]] = labels
    return y


def padded_lists(rows: Sequence[Collection[int]]) -> np.ndarray:
    return padded(np.fromiter(chain.from_iterable(rows), np.int32), np.array([*map(len, rows)], np.int64))


def without_repeats(y: np.ndarray) -> np.ndarray:
    is_kept = y != NONE
    for slot in range(1, y.shape[1]):
        is_kept[:, slot] &= (y[:, :slot] != y[:, [slot]]).all(axis=1)
    return padded(y[is_kept], is_kept.sum(axis=1))


def stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate`, with slots added to those that have fewer."""
    if parts[0].ndim == 1:
        return np.concatenate(parts)
    width = max(part.shape[1] for part in parts)
    return np.concatenate([np.pad(p, [(0, 0), (0, width - p.shape[1])], constant_values=NONE) for p in parts])


def marked(y: np.ndarray, labels: int) -> np.ndarray:
    """[row, label]: whether the row has it."""
    marks = np.zeros((len(y), labels + 1), np.bool_)
    marks[np.arange(len(y))[:, None], in_slots(y)] = True
    return marks[:, :-1]


def fingerprints(labels: Sequence[str], y: np.ndarray) -> np.ndarray:
    """A number for each row's set of label names, in whichever order and numbering. It is 0 for none."""
    hashes = [xxhash.xxh3_64_intdigest(name.encode(errors="replace")) for name in labels]
    return np.array([*hashes, 0], np.uint64)[in_slots(y)].sum(axis=1, dtype=np.uint64)


class Target(Protocol):
    exclusive: ClassVar[bool]  # whether a text has exactly one label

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

    def logits(self, probabilities: np.ndarray) -> np.ndarray: ...

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The answers, encoded like `y`."""

    def tuned(self, y: np.ndarray, probabilities: np.ndarray, all_y: np.ndarray) -> "Target":
        """With a decision rule that suits some held-out rows. `all_y` is of all that the model learnt from."""

    @staticmethod
    def margins(logits: np.ndarray) -> np.ndarray:
        """How far each row is from another answer."""

    def log_loss(self, probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """For each row. `truth` is its `indicators`."""

    def to_json(self) -> dict[str, Any]: ...

    def quick_score(self, logits: np.ndarray, y: np.ndarray) -> float:
        """For a curve, from logits that are not calibrated."""

    def is_right(self, logits: "Tensor", y: "Tensor") -> "Tensor":
        """Each row's part in `quick_score`, which is their mean, without leaving the device."""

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
