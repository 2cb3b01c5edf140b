"""The small interface between a model family and the rest.

A family is a module with `fit(config, task) -> Fitted` and `load(config, arrays) -> Model`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Protocol

import numpy as np

from sentilab.backend.models.settings import SEED, Config
from sentilab.backend.text.tokens import Tokens

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Phrases:
    """Runs of a text's tokens, and how far each pushes its score in each direction."""

    first: np.ndarray
    length: np.ndarray
    pushes: np.ndarray  # [phrase, direction]


class Model(Protocol):
    def scores(self, tokens: Tokens) -> np.ndarray:
        """Logits, [text, label]. A text's scores do not depend on the other texts."""

    def knows(self, types: list[str]) -> np.ndarray:
        """Which of these tokens it learnt from."""

    def attribute(self, text: Tokens, directions: np.ndarray) -> Phrases:
        """What makes up one text's `scores @ directions`."""

    def to_arrays(self) -> Arrays: ...


@dataclass(frozen=True)
class Fitted:
    model: Model
    unseen: Model  # the same or, if `model` was refitted, its forerunner that never saw the validation rows
    notes: tuple[str, ...] = ()  # what it chose by itself


class Monitor:
    """Where a fit reports, and what may pause, stop or resume it. This one does nothing."""

    def progress(self, stage: str, done: float | None, texts: int = 0) -> None:
        """`texts` were trained on since the last call. May block, checkpoint, or raise Cancelled."""

    def curves(self, start: float, end: float) -> None:
        """Points will follow, from one epoch to another."""

    def point(self, split: str, epoch: float, loss: float, accuracy: float) -> None:
        """One point of the loss and accuracy curves."""

    def track(self, state: Callable[[], Arrays]) -> Arrays:
        """Put `state()` into each checkpoint from now on. Returns what it was, if this run is being resumed."""
        return {}

    def track_in_place(self, state: Arrays) -> None:
        """The same for arrays that a fit only changes in place. They are filled in if this run is being resumed."""
        for name, array in self.track(lambda: state).items():
            state[name][...] = array


@dataclass(frozen=True)
class Rows:
    tokens: Tokens
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(self.tokens + other.tokens, np.concatenate([self.labels, other.labels]))

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.tokens.take(rows), self.labels[rows])


@dataclass(frozen=True)
class Task:
    """All that a fit may see. The test split is not in it."""

    label_count: int
    train: Rows
    validation: Rows
    unlabelled: Callable[[], Tokens] | None = None
    seed: int = SEED
    device: str = "cpu"
    monitor: Monitor = field(default_factory=Monitor)
    stage: str = "Training"
    clusters: np.ndarray | None = None  # a key for each training row; rows that share one belong in one fold
    shared: dict[Any, Any] = field(default_factory=dict)  # text work that fits on the same rows may reuse

    def folds(self, count: int) -> np.ndarray:
        """The fold of each training row. Those beyond `clusters` take turns."""
        folds = np.arange(len(self.train)) % count
        if self.clusters is not None:
            folds[: len(self.clusters)] = self.clusters % count
        return folds

    def shares(self) -> np.ndarray:
        """Each label's share of the training rows."""
        return np.bincount(self.train.labels, minlength=self.label_count) / len(self.train)

    def label_weights(self, config: Config) -> np.ndarray:
        """The weight of a row with each label."""
        weights = 1 / (self.shares() * self.label_count) if config.class_weights else np.ones(self.label_count)
        return weights.astype(np.float32)


def fit(config: Config, task: Task) -> Fitted:
    return import_module(f"sentilab.backend.models.{config.family}").fit(config, task)


def load(config: Config, arrays: Arrays) -> Model:
    return import_module(f"sentilab.backend.models.{config.family}").load(config, arrays)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def softmax(scores: np.ndarray) -> np.ndarray:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)
