"""The training loop of every torch model.

All chance comes from the seed and the position in the run, never from a shared generator. So a resumed run repeats an
unbroken one exactly, whatever else the process does.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam  # the functional form: making an Optimizer imports torch's compiler, for a second

from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Arrays, Rows, Task, prefixed, under
from sentilab.backend.models.configs import DescentConfig
from sentilab.backend.models.lanes import Lanes

PROBE_ROWS = 256  # between epochs, the validation curve follows a fixed sample
DIVERGED = 1e4  # a mean loss that no working model has
SECONDS_BETWEEN_POINTS = 0.5

Step = tuple[Tensor, Any]  # some rows' numbers, and the batch that the network takes
Feed = Callable[[int, np.random.Generator | None], list[Step]]  # from a batch size to one pass, already on the device
Halve = Callable[[Step], list[Step]]
Loss = Callable[[Tensor, Tensor], Tensor]  # from scores and labels to a loss for each row


def cross_entropy(scores: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(scores, labels, reduction="none")


@torch.no_grad()
def predict(network: nn.Module, feed: Feed) -> Tensor:
    rows, batches = zip(*feed(256, None), strict=True)
    return torch.cat([network(batch) for batch in batches])[torch.cat(rows).argsort()]


def to_arrays(tensors: dict[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


@torch.no_grad()
def restore(tensors: dict[str, Tensor], arrays: Arrays) -> None:
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]).view_as(tensor))


@dataclass
class _Position:
    epoch: int = 0
    batch: int = 0
    stale: int = 0  # epochs since the best one
    best_accuracy: float = -1.0
    best_loss: float = math.inf


class Descent:
    """`network(batch, noise=generator)` gives scores, with dropout only if it has a generator."""

    def __init__(
        self,
        network: nn.Module,
        feeder: Callable[[Rows], Feed],
        config: DescentConfig,
        task: Task,
        epochs: int,
        loss: Loss = cross_entropy,
    ) -> None:
        self.network, self.config, self.task, self.epochs, self.loss = network, config, task, epochs, loss
        probe = np.random.default_rng(task.seed).permutation(len(task.validation))[:PROBE_ROWS]
        splits = {"train": task.train, "validation": task.validation, "probe": task.validation.take(probe)}
        self.feeds = {name: feeder(rows) for name, rows in splits.items()}
        self.labels = {name: torch.tensor(rows.labels, device=task.device).long() for name, rows in splits.items()}
        self.label_weights = torch.tensor(task.label_weights(config), device=task.device)
        self.weights = dict(network.named_parameters())
        self.gradients, self.means, self.squares = ([*map(torch.zeros_like, self.weights.values())] for _ in range(3))
        self.steps = [torch.zeros((), device=task.device) for _ in self.weights]
        self.noises = [torch.Generator(task.device) for _ in range(2)]  # one for each half of a batch
        self.tally = torch.zeros(2, device=task.device)  # loss and hits since the last point, kept on the device
        self.tallied = 0
        self.at = _Position()
        self.best: Arrays = {}

    def run(self, halve: Halve | None = None) -> str:
        """Train the network in place, and say how it ended. Without a way to halve a batch, it keeps to one thread."""
        if saved := self.task.monitor.track(self._state):
            restore(self._tensors(), saved)
            epoch, batch, stale, *best = saved["position"].tolist()
            self.at, self.best = _Position(int(epoch), int(batch), int(stale), *best), under("best", saved)
        with Lanes(wanted=halve is not None) as lanes:
            while self.at.epoch < self.epochs and not 0 < self.config.patience <= self.at.stale:
                self._epoch(lanes, halve if halve and lanes.count > 1 else lambda step: [step])
        if self.at.stale:
            restore({**self.weights}, self.best)
            return (
                f"Kept the weights of epoch {self.at.epoch - self.at.stale} of {self.at.epoch}, the best on validation."
            )
        return f"Trained for {self.epochs} epoch{'s' * (self.epochs > 1)}."

    def _epoch(self, lanes: Lanes, divide: Halve) -> None:
        at, monitor = self.at, self.task.monitor
        batches = self.feeds["train"](self.config.batch, np.random.default_rng([self.task.seed, at.epoch]))
        total = len(batches) * self.epochs
        point_every, probe_every = max(4, total // 100), max(8, min(total // 16, 128))
        monitor.curves(at.epoch + at.batch / len(batches), self.epochs)
        last_point = time.monotonic()
        while at.batch < len(batches):
            rows, _ = step = batches[at.batch]
            self._step(lanes, divide(step), (at.epoch + (at.batch + 0.5) / len(batches)) / self.epochs)
            at.batch += 1
            now, ending = at.epoch + at.batch / len(batches), at.batch == len(batches)
            if ending or at.batch % point_every == 0 or time.monotonic() - last_point > SECONDS_BETWEEN_POINTS:
                monitor.point("train", now, *self._checked(*(self.tally / self.tallied).tolist()))
                self.tally.zero_()
                self.tallied, last_point = 0, time.monotonic()
            if not ending and (at.batch % probe_every == 0 or (at.epoch, at.batch) == (0, 8)):
                self._validate("probe", now)
            monitor.progress(self.task.stage, now / self.epochs, len(rows))
        if (result := self._validate("validation", at.epoch + 1)) and self.config.patience:
            loss, accuracy = result
            at.stale += 1
            if (accuracy, -loss) > (at.best_accuracy, -at.best_loss):
                at.stale, at.best_accuracy, at.best_loss, self.best = 0, accuracy, loss, to_arrays({**self.weights})
        at.epoch, at.batch = at.epoch + 1, 0

    def _step(self, lanes: Lanes, parts: list[Step], done: float) -> None:
        weights, size = list(self.weights.values()), sum(len(rows) for rows, _ in parts)

        def learn(part: int) -> tuple[Tensor, ...]:
            """The part's share of the tally, and of each gradient."""
            rows, batch = parts[part]
            seed = hash((self.task.seed, self.at.epoch, self.at.batch)) + part
            labels = self.labels["train"][rows]
            scores = self.network(batch, noise=self.noises[part].manual_seed(seed % 2**63))
            losses = self.loss(scores, labels)
            gradients = torch.autograd.grad((losses * self.label_weights[labels]).sum() / size, weights)
            return torch.stack([losses.detach().sum(), (scores.argmax(1) == labels).sum()]), *gradients

        shares = list(lanes.map(learn, range(len(parts))))
        gradients = [gradient.zero_() for gradient in self.gradients]
        for share in shares:
            for total, more in zip([self.tally, *gradients], share, strict=True):
                total.add_(more)
        self.tallied += size
        with torch.no_grad():
            adam(
                [*weights], gradients, self.means, self.squares, [], self.steps,
                lr=self.config.rate * _schedule(self.config.schedule, done), weight_decay=self.config.decay,
                beta1=0.9, beta2=0.999, eps=1e-8, fused=True, amsgrad=False, maximize=False,
            )  # fmt: skip

    def _validate(self, split: str, epoch: float) -> tuple[float, float] | None:
        labels = self.labels[split]
        if not len(labels):
            return None
        scores, weights = predict(self.network, self.feeds[split]), self.label_weights[labels]
        loss, hits = self.loss(scores, labels), scores.argmax(1) == labels
        self.task.monitor.point("validation", epoch, *self._checked(loss.mean().item(), hits.float().mean().item()))
        return (loss * weights).mean().item(), (hits * weights).mean().item()

    def _checked(self, loss: float, accuracy: float) -> tuple[float, float]:
        if not loss < DIVERGED:
            raise self._diverged("NaN" if math.isnan(loss) else f"{loss:.2g}")
        return loss, accuracy

    def _diverged(self, loss: str) -> UserError:
        return UserError(
            f"Training diverged in epoch {self.at.epoch + 1}: the loss became {loss}. "
            f"Train again with a learning rate below {self.config.rate:g}."
        )

    def _tensors(self) -> dict[str, Tensor]:
        groups = {"weight": self.weights.values(), "mean": self.means, "square": self.squares, "step": self.steps}
        return {
            f"{kind}.{name}": t for kind, group in groups.items() for name, t in zip(self.weights, group, strict=True)
        }

    def _state(self) -> Arrays:
        arrays = to_arrays(self._tensors())
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise self._diverged("NaN")  # and the last good checkpoint stays
        return {**arrays, **prefixed("best", self.best), "position": np.array(list(vars(self.at).values()), np.float64)}


def _schedule(name: str, done: float) -> float:
    """The share of the peak learning rate."""
    if name == "one-cycle":
        return min(done / 0.1, (1 - done) / 0.9)
    return (1 + math.cos(math.pi * done)) / 2 if name == "cosine" else 1.0
