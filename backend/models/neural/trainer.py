"""The training loop of every torch model.

All chance comes from the seed and the position in the run, never from a shared generator. So a resumed run repeats an
unbroken one exactly, whatever else the process does.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import astuple, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Arrays, prefixed, under
from sentilab.backend.models.neural.config import TrainerConfig
from sentilab.backend.models.neural.inference import Batches, Loader, restore, to_arrays
from sentilab.backend.models.neural.replica import Objective, Part, Replica, RowFigure
from sentilab.backend.models.neural.threads import data_parallel
from sentilab.backend.models.task import Task
from sentilab.backend.wording import counted

if TYPE_CHECKING:
    from sentilab.backend.models.neural.distributed import MakeNetwork, Replicas

SAMPLE_ROWS = 256  # between epochs, the validation curve follows a fixed sample
DIVERGED = 1e4  # a mean loss that no working model has
SECONDS_BETWEEN_POINTS = 0.5
LEAST_TO_STOP_BY = 100  # validation rows; fewer would cut an automatic number of epochs short by chance

Halve = Callable[[Part], list[Part]]


@dataclass
class _Position:
    epoch: int = 0
    batch: int = 0
    epochs_since_best: int = 0
    best_accuracy: float = -1.0
    best_loss: float = math.inf


@dataclass(frozen=True)
class _Split:
    loader: Loader
    y: Tensor
    weights: Tensor


@dataclass(frozen=True)
class Outcome:
    best_epoch: int  # whose weights were kept
    epochs: int  # that were run

    @property
    def note(self) -> str:
        if self.best_epoch < self.epochs:
            return f"Kept the weights of epoch {self.best_epoch} of {self.epochs}, the best on validation."
        return f"Trained for {counted(self.epochs, 'epoch')}."


class Trainer:
    """Adam with a schedule, early stopping and checkpoints.

    `train_loader` serves the task's training rows, and `validation_loader(rows)` some of its validation rows.
    """

    def __init__(
        self,
        network: nn.Module,
        train_loader: Loader,
        validation_loader: Callable[[np.ndarray], Loader],
        config: TrainerConfig,
        task: Task[Any],
        epochs: int,
        loss: RowFigure | None = None,
    ) -> None:
        if config.epochs is None and len(task.validation) < LEAST_TO_STOP_BY:
            config = replace(config, patience=0)
        self.config, self.task, self.epochs = config, task, epochs
        y = torch.tensor(task.examples.y, device=task.device).long()
        weights = torch.tensor(task.row_weights(config), device=task.device)

        def validation(rows: np.ndarray) -> _Split:
            return _Split(validation_loader(rows), y[task.train_rows + rows], weights[task.train_rows + rows])

        self.train, self.validation = _Split(train_loader, y, weights), validation(np.arange(len(task.validation)))
        self.sample = validation(np.random.default_rng(task.seed).permutation(len(task.validation))[:SAMPLE_ROWS])

        objective = Objective(loss or task.target.loss, task.target.is_right, config.weight_decay)
        self.replica = Replica(network, objective, task.device)
        self.learner: Replica | Replicas = self.replica
        self.position = _Position()
        self.best_parameters: Arrays = {}

    def run(self, halve: Halve | None = None, make_network: "MakeNetwork | None" = None) -> Outcome:
        """Train the network in place.

        Without a way to halve a batch, it keeps to one CPU thread. With a way to make more networks, it uses the team.
        """
        if checkpoint := self.task.callbacks.track(self._checkpoint):
            restore(self.replica.tensors(), checkpoint)
            epoch, batch, epochs_since_best, *best = checkpoint["position"].tolist()
            self.position = _Position(int(epoch), int(batch), int(epochs_since_best), *best)
            self.best_parameters = under("best", checkpoint)
        if make_network and self.task.team:
            from sentilab.backend.models.neural.distributed import Replicas

            self.learner = Replicas(self.task.team, self.replica, make_network)
        position = self.position
        with data_parallel(wanted=halve is not None) as workers:
            while position.epoch < self.epochs and not 0 < self.config.patience <= position.epochs_since_best:
                self._epoch(workers, halve if workers else None)
        if self.task.team:
            self.task.team.rest()
        if position.epochs_since_best:
            restore(self.replica.parameters, self.best_parameters)
        return Outcome(position.epoch - position.epochs_since_best, position.epoch)

    def _epoch(self, workers: Executor | None, halve: Halve | None) -> None:
        at, callbacks = self.position, self.task.callbacks
        batches = self.train.loader(self.config.batch_size, np.random.default_rng([self.task.seed, at.epoch]))
        answers, total = self._answers(batches), len(batches) * self.epochs
        point_every, validate_every = max(4, total // 100), max(8, min(total // 16, 128))
        callbacks.curves(at.epoch + at.batch / len(batches), self.epochs)
        last_point = time.monotonic()
        while at.batch < len(batches):
            whole = Part(batches.batch(at.batch), *answers[at.batch])
            done = (at.epoch + (at.batch + 0.5) / len(batches)) / self.epochs
            self._step(workers, halve(whole) if halve else [whole], done)
            at.batch += 1
            now, is_last = at.epoch + at.batch / len(batches), at.batch == len(batches)
            if is_last or at.batch % point_every == 0 or time.monotonic() - last_point > SECONDS_BETWEEN_POINTS:
                loss, hits, rows = self.learner.totals().tolist()
                self._log("train", now, loss / rows, hits / rows)
                last_point = time.monotonic()
            if not is_last and (at.batch % validate_every == 0 or (at.epoch, at.batch) == (0, 8)):
                self._validate(self.sample, now)
            callbacks.progress(self.task.stage, now / self.epochs, len(whole.y))
        if (result := self._validate(self.validation, at.epoch + 1)) and self.config.patience:
            loss, accuracy = result
            at.epochs_since_best += 1
            if (accuracy, -loss) > (at.best_accuracy, -at.best_loss):
                at.epochs_since_best, at.best_accuracy, at.best_loss = 0, accuracy, loss
                self.best_parameters = to_arrays(self.replica.parameters)
        at.epoch, at.batch = at.epoch + 1, 0

    def _answers(self, batches: Batches) -> list[tuple[Tensor, Tensor]]:
        """Each batch's true answers, and its rows' weights in its mean loss."""
        sizes, device = [*map(len, batches.rows)], self.task.device
        order = torch.as_tensor(np.concatenate(batches.rows), device=device)
        weights = self.train.weights[order] / torch.as_tensor(np.repeat(sizes, sizes), device=device)
        return [*zip(self.train.y[order].split(sizes), weights.split(sizes), strict=True)]

    def _step(self, workers: Executor | None, parts: list[Part], done: float) -> None:
        seed = hash((self.task.seed, self.position.epoch, self.position.batch))
        self.learner.step(parts, seed, self.config.learning_rate * _schedule(self.config.schedule, done), workers)

    def _validate(self, split: _Split, epoch: float) -> list[float] | None:
        """Log a point, and return the weighted loss and accuracy."""
        if not len(split.y):
            return None
        figures = self.replica.objective.measure(self.learner.predict(split.loader), split.y)
        self._log("validation", epoch, *figures.mean(1).tolist())
        return (figures * split.weights).mean(1).tolist()

    def _log(self, split: str, epoch: float, loss: float, accuracy: float) -> None:
        if not loss < DIVERGED:
            raise self._diverged("NaN" if math.isnan(loss) else f"{loss:.2g}")
        self.task.callbacks.point(split, epoch, loss, accuracy)

    def _diverged(self, loss: str) -> UserError:
        return UserError(
            f"Training diverged in epoch {self.position.epoch + 1}: the loss became {loss}. "
            f"Train again with a learning rate below {self.config.learning_rate:g}."
        )

    def _checkpoint(self) -> Arrays:
        arrays = to_arrays(self.replica.tensors())
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise self._diverged("NaN")  # and the last good checkpoint stays
        position = np.array(astuple(self.position), np.float64)
        return {**arrays, **prefixed("best", self.best_parameters), "position": position}


def _schedule(name: str, done: float) -> float:
    """The share of the peak learning rate."""
    if name == "one-cycle":
        return min(done / 0.1, (1 - done) / 0.9)
    return (1 + math.cos(math.pi * done)) / 2 if name == "cosine" else 1.0
