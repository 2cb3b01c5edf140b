"""What a family's `fit(config, task)` gets, and what it gives back."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.models.base import Arrays, Output, TextModel, Texts
from sentilab.backend.models.settings import SEED, Config
from sentilab.backend.targets.base import Target

if TYPE_CHECKING:
    from sentilab.backend.models.classifier import Classifier
    from sentilab.backend.models.neural.team import Team

Inputs = TypeVar("Inputs")  # raw texts, or what a family's featuriser has made of them; either can be sliced
FittedModel = TypeVar("FittedModel", bound=TextModel, covariant=True)


@dataclass(frozen=True)
class Examples(Generic[Inputs]):
    inputs: Inputs
    y: np.ndarray
    weights: np.ndarray | None = None  # float32 with a mean near 1; None if all rows count the same
    clusters: np.ndarray | None = None  # rows that share a key, as near-copies do, belong in one fold

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice) -> "Examples[Inputs]":
        return Examples(*(None if column is None else column[rows] for column in vars(self).values()))  # type: ignore[arg-type]

    def take(self, rows: np.ndarray) -> "Examples[Inputs]":
        inputs, *columns = vars(self).values()
        taken = arrays.take(inputs, rows) if isinstance(inputs, pa.ChunkedArray) else inputs.take(rows)
        return Examples(taken, *(None if column is None else column[rows] for column in columns))  # type: ignore[arg-type]

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self), np.float32) if self.weights is None else self.weights

    def folds(self, count: int) -> np.ndarray:
        return (np.arange(len(self)) if self.clusters is None else self.clusters) % count


class Callbacks:
    """Where a fit reports, and what may pause, stop or resume it. These do nothing."""

    shows_curves = False  # if not, a fit may save itself the measuring

    def __init__(self) -> None:
        self._clock = time.monotonic()

    @property
    def seconds(self) -> float:
        """Time at work so far."""
        return time.monotonic() - self._clock

    def progress(self, stage: str, done: float | None, texts: int = 0) -> None:
        """`texts` were trained on since the last call. May block, checkpoint, or raise Cancelled."""

    def curves(self, start: float, end: float) -> None:
        """Points will follow, from one epoch to another."""

    def point(self, split: str, epoch: float, loss: float, accuracy: float) -> None:
        """One point of the loss and accuracy curves."""

    def leaderboard(self, candidates: Sequence[Candidate], usable: "Classifier | None") -> None:
        """What a search has tried so far. A new leader is `usable` until the search ends."""

    def checkpoint(self) -> None:
        """Now is a good moment for one."""

    def track(self, state: Callable[[], Arrays]) -> Arrays:
        """Put `state()` into each checkpoint from now on. Returns what it was, if this fit is being resumed."""
        return {}

    def track_in_place(self, state: Arrays) -> None:
        """The same for arrays that a fit only changes in place. They are filled in if it is being resumed.

        A checkpoint that has other arrays is of another method, so the fit starts afresh.
        """
        restored = self.track(lambda: state)
        if restored.keys() == state.keys():
            for name, array in restored.items():
                state[name][...] = array


@dataclass(frozen=True)
class Task(Generic[Inputs]):
    """All that a fit may see. No test row is in it."""

    target: Target
    examples: Examples[Inputs]  # the training rows, and then the validation rows
    train_rows: int
    unlabelled: Texts = ()
    refit: bool = False  # whether the final model must learn from the validation rows too
    seed: int = SEED
    device: str = "cpu"
    callbacks: Callbacks = field(default_factory=Callbacks)
    stage: str = "Training"
    cache: dict[Any, Any] = field(default_factory=dict)  # for features that other fits on the same rows can use
    cache_folder: Path | None = None  # for what later processes can use; without one, nothing about the rows is written
    texts_to_score: int = 0  # by the finished model, which a time limit must allow for
    fold_count: int | None = None  # if every row must get a held-out score, from so many folds
    team: "Team | None" = None  # the processes that this one leads, each with a device
    began_on: str | None = None  # the device of its first attempt, if it is resumed

    @cached_property
    def train(self) -> Examples[Inputs]:
        return self.examples[: self.train_rows]

    @cached_property
    def validation(self) -> Examples[Inputs]:
        return self.examples[self.train_rows :]

    @property
    def sized_for(self) -> str:
        """The device that automatic settings suit. They must not change when a run goes on elsewhere."""
        return self.began_on or self.device

    @property
    def label_count(self) -> int:
        return len(self.target.labels)

    @property
    def label_rows(self) -> np.ndarray:
        """Among all the examples."""
        return np.rint(self.target.class_priors(self.examples.y) * len(self.examples))

    def with_inputs(self, inputs: Any) -> "Task[Any]":
        return replace(self, examples=replace(self.examples, inputs=inputs))

    def on_all_rows(self) -> "Task[Inputs]":
        return replace(self, train_rows=len(self.examples))

    def row_weights(self, config: Config) -> np.ndarray:
        """What each of the examples counts in the loss: its own weight, times its class's if the config asks."""
        weights = self.examples.row_weights
        if config.class_weights:
            class_priors = self.target.class_priors(self.train.y, self.train.weights)
            weights = weights * self.target.balancing_weights(self.examples.y, class_priors)
        return weights.astype(np.float32)

    def class_priors(self, config: Config) -> np.ndarray:
        """Among the training rows, as the loss weighs them."""
        return self.target.class_priors(self.train.y, self.row_weights(config)[: self.train_rows])


@dataclass(frozen=True)
class HeldOut:
    """The logits for some examples, each from a model that had not seen it. The validation rows are among them."""

    rows: np.ndarray
    logits: np.ndarray
    lengths: np.ndarray
    unknown: np.ndarray
    were_trained_on: bool = True  # by the final model

    @classmethod
    def of(cls, folds: list[np.ndarray], outputs: list[Output], labels: int, were_trained_on: bool) -> "HeldOut":
        no_rows, no_logits = np.zeros(0, np.int64), np.zeros((0, labels), np.float32)
        return cls(
            np.concatenate([no_rows, *folds]),
            np.concatenate([no_logits, *(output.logits for output in outputs)]),
            np.concatenate([no_rows, *(output.lengths for output in outputs)]),
            np.concatenate([no_rows, *(output.unknown_shares for output in outputs)]),
            were_trained_on,
        )


@dataclass(frozen=True)
class Fit(Generic[FittedModel]):
    model: FittedModel
    notes: tuple[str, ...] = ()  # what it chose by itself
    before_refit: FittedModel | None = None  # if `model` learnt from the validation rows: one that did not
    tuned: dict[str, Any] = field(default_factory=dict)  # settings that validation chose, for a refit
    held_out: HeldOut | None = None  # if the family has validated by itself
    config: Config | None = None  # of the model, if a search chose it
    leaderboard: tuple[Candidate, ...] = ()
    held_out_output: Callable[[np.ndarray], Output] | None = None  # for a fold, if that is quicker than a new fit

    @property
    def validation_model(self) -> FittedModel:
        """The one that the validation rows can judge."""
        return self.model if self.before_refit is None else self.before_refit
