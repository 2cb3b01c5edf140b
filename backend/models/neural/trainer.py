"""The training loop of every torch model.

All chance comes from the seed and the position in the run, never from a shared generator. So a resumed run repeats an
unbroken one exactly, whatever else the process does.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam  # the functional form: making an Optimizer imports torch's compiler, for a second

from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Arrays, prefixed, under
from sentilab.backend.models.neural.config import TrainerConfig
from sentilab.backend.models.neural.inference import Loader, Step, predict, restore, to_arrays
from sentilab.backend.models.neural.threads import data_parallel
from sentilab.backend.models.task import Task
from sentilab.backend.wording import counted

SAMPLE_ROWS = 256  # between epochs, the validation curve follows a fixed sample
DIVERGED = 1e4  # a mean loss that no working model has
SECONDS_BETWEEN_POINTS = 0.5
LEAST_TO_STOP_BY = 100  # validation rows; fewer would cut an automatic number of epochs short by chance

Halve = Callable[[Step], list[Step]]
Loss = Callable[[Tensor, Tensor], Tensor]  # from logits and true answers to a loss for each row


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

    `network(batch, noise=generator)` gives logits, with dropout only if it has a generator. `train_loader` serves the
    task's training rows, and `validation_loader(rows)` some of its validation rows.
    """

    def __init__(
        self,
        network: nn.Module,
        train_loader: Loader,
        validation_loader: Callable[[np.ndarray], Loader],
        config: TrainerConfig,
        task: Task[Any],
        epochs: int,
        loss: Loss | None = None,
    ) -> None:
        if config.epochs is None and len(task.validation) < LEAST_TO_STOP_BY:
            config = replace(config, patience=0)
        self.network, self.config, self.task, self.epochs = network, config, task, epochs
        self.loss = loss or task.target.loss
        y = torch.tensor(task.examples.y, device=task.device).long()
        weights = torch.tensor(task.row_weights(config), device=task.device)

        def validation(rows: np.ndarray) -> _Split:
            return _Split(validation_loader(rows), y[task.train_rows + rows], weights[task.train_rows + rows])

        self.train, self.validation = _Split(train_loader, y, weights), validation(np.arange(len(task.validation)))
        self.sample = validation(np.random.default_rng(task.seed).permutation(len(task.validation))[:SAMPLE_ROWS])

        self.parameters = dict(network.named_parameters())
        self.gradients, self.first_moments, self.second_moments = (
            [*map(torch.zeros_like, self.parameters.values())] for _ in range(3)
        )
        self.step_counts = [torch.zeros((), device=task.device) for _ in self.parameters]
        self.generators = [torch.Generator(task.device) for _ in range(2)]  # one for each half of a batch
        self.running_totals = torch.zeros(2, device=task.device)  # loss and hits since the last point
        self.running_rows = 0
        self.position = _Position()
        self.best_parameters: Arrays = {}

    def run(self, halve: Halve | None = None) -> Outcome:
        """Train the network in place. Without a way to halve a batch, it keeps to one CPU thread."""
        if checkpoint := self.task.callbacks.track(self._checkpoint):
            restore(self._tensors(), checkpoint)
            epoch, batch, epochs_since_best, *best = checkpoint["position"].tolist()
            self.position = _Position(int(epoch), int(batch), int(epochs_since_best), *best)
            self.best_parameters = under("best", checkpoint)
        position = self.position
        with data_parallel(wanted=halve is not None) as workers:
            while position.epoch < self.epochs and not 0 < self.config.patience <= position.epochs_since_best:
                self._epoch(workers, halve if workers else None)
        if position.epochs_since_best:
            restore(self.parameters, self.best_parameters)
        return Outcome(position.epoch - position.epochs_since_best, position.epoch)

    def _epoch(self, workers: Executor | None, halve: Halve | None) -> None:
        at, callbacks = self.position, self.task.callbacks
        batches = self.train.loader(self.config.batch_size, np.random.default_rng([self.task.seed, at.epoch]))
        total = len(batches) * self.epochs
        point_every, validate_every = max(4, total // 100), max(8, min(total // 16, 128))
        callbacks.curves(at.epoch + at.batch / len(batches), self.epochs)
        last_point = time.monotonic()
        while at.batch < len(batches):
            rows, _ = step = batches[at.batch]
            done = (at.epoch + (at.batch + 0.5) / len(batches)) / self.epochs
            self._step(workers, halve(step) if halve else [step], done)
            at.batch += 1
            now, is_last = at.epoch + at.batch / len(batches), at.batch == len(batches)
            if is_last or at.batch % point_every == 0 or time.monotonic() - last_point > SECONDS_BETWEEN_POINTS:
                self._log("train", now, *(self.running_totals / self.running_rows).tolist())
                self.running_totals.zero_()
                self.running_rows, last_point = 0, time.monotonic()
            if not is_last and (at.batch % validate_every == 0 or (at.epoch, at.batch) == (0, 8)):
                self._validate(self.sample, now)
            callbacks.progress(self.task.stage, now / self.epochs, len(rows))
        if (result := self._validate(self.validation, at.epoch + 1)) and self.config.patience:
            loss, accuracy = result
            at.epochs_since_best += 1
            if (accuracy, -loss) > (at.best_accuracy, -at.best_loss):
                at.epochs_since_best, at.best_accuracy, at.best_loss = 0, accuracy, loss
                self.best_parameters = to_arrays(self.parameters)
        at.epoch, at.batch = at.epoch + 1, 0

    def _step(self, workers: Executor | None, parts: list[Step], done: float) -> None:
        parameters, size = list(self.parameters.values()), sum(len(rows) for rows, _ in parts)

        def backward(part: int) -> tuple[Tensor, ...]:
            """What the part adds to the running totals, and to each gradient."""
            rows, batch = parts[part]
            seed = hash((self.task.seed, self.position.epoch, self.position.batch)) + part
            logits = self.network(batch, noise=self.generators[part].manual_seed(seed % 2**63))
            losses, hits = self.loss(logits, self.train.y[rows]), self.task.target.is_right(logits, self.train.y[rows])
            gradients = torch.autograd.grad(
                (losses * self.train.weights[rows]).sum() / size, parameters, materialize_grads=True
            )
            return torch.stack([losses.detach().sum(), hits.float().sum()]), *gradients

        results = list(workers.map(backward, range(len(parts)))) if workers and len(parts) > 1 else [backward(0)]
        gradients = [gradient.zero_() for gradient in self.gradients]
        for result in results:
            for total, more in zip([self.running_totals, *gradients], result, strict=True):
                total.add_(more)
        self.running_rows += size
        with torch.no_grad():
            adam(
                [*parameters], gradients, self.first_moments, self.second_moments, [], self.step_counts,
                lr=self.config.learning_rate * _schedule(self.config.schedule, done),
                weight_decay=self.config.weight_decay,
                beta1=0.9, beta2=0.999, eps=1e-8, fused=True, amsgrad=False, maximize=False,
            )  # fmt: skip

    def _validate(self, split: _Split, epoch: float) -> tuple[float, float] | None:
        """Log a point, and return the weighted loss and accuracy."""
        if not len(split.y):
            return None
        logits = predict(self.network, split.loader)
        losses, hits = self.loss(logits, split.y), self.task.target.is_right(logits, split.y)
        self._log("validation", epoch, losses.mean().item(), hits.float().mean().item())
        return (losses * split.weights).mean().item(), (hits * split.weights).mean().item()

    def _log(self, split: str, epoch: float, loss: float, accuracy: float) -> None:
        if not loss < DIVERGED:
            raise self._diverged("NaN" if math.isnan(loss) else f"{loss:.2g}")
        self.task.callbacks.point(split, epoch, loss, accuracy)

    def _diverged(self, loss: str) -> UserError:
        return UserError(
            f"Training diverged in epoch {self.position.epoch + 1}: the loss became {loss}. "
            f"Train again with a learning rate below {self.config.learning_rate:g}."
        )

    def _tensors(self) -> dict[str, Tensor]:
        """By their names in a checkpoint."""
        groups: dict[str, list[Tensor]] = {
            "weight": [*self.parameters.values()],
            "mean": self.first_moments,
            "square": self.second_moments,
            "step": self.step_counts,
        }
        return {
            f"{kind}.{name}": group[at] for kind, group in groups.items() for at, name in enumerate(self.parameters)
        }

    def _checkpoint(self) -> Arrays:
        arrays = to_arrays(self._tensors())
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise self._diverged("NaN")  # and the last good checkpoint stays
        position = np.array(astuple(self.position), np.float64)
        return {**arrays, **prefixed("best", self.best_parameters), "position": position}


def _schedule(name: str, done: float) -> float:
    """The share of the peak learning rate."""
    if name == "one-cycle":
        return min(done / 0.1, (1 - done) / 0.9)
    return (1 + math.cos(math.pi * done)) / 2 if name == "cosine" else 1.0
