"""A network on one device, with Adam's state: all that changes in a step of training.

On a GPU, a small network's time goes into launching operations. So a step does only what the weights need, and never
waits for the device. Its loss and accuracy are worked out later, for many steps at once.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam  # the functional form: making an Optimizer imports torch's compiler, for a second

from sentilab.backend.models.neural.inference import Loader, predict

RowFigure = Callable[[Tensor, Tensor], Tensor]  # from logits and true answers to a number for each row


@dataclass(frozen=True)
class Objective:
    loss: RowFigure
    is_right: RowFigure
    weight_decay: float

    def measure(self, logits: Tensor, y: Tensor) -> Tensor:
        """Each row's loss and hit, as [2, row]."""
        return torch.stack([self.loss(logits, y), self.is_right(logits, y).float()])


class Part(NamedTuple):
    """Some or all of a step's rows."""

    batch: Any
    y: Tensor
    weights: Tensor  # of the rows in the step's mean loss


class Replica:
    """`network(batch, noise=generator)` gives logits, with dropout only if it has a generator."""

    def __init__(self, network: nn.Module, objective: Objective, device: str) -> None:
        self.network, self.objective = network, objective
        self.parameters = dict(network.named_parameters())
        self.first_moments, self.second_moments = ([*map(torch.zeros_like, self.parameters.values())] for _ in range(2))
        self.step_counts = [torch.zeros((), device=device) for _ in self.parameters]
        self._generators = [torch.Generator(device) for _ in range(2)]  # one for each half of a batch
        self._sums: dict[int, Tensor] = {}  # of gradients that come in parts or sparse, by parameter
        self._answers: list[tuple[Tensor, Tensor]] = []  # logits and y, since the last `totals`

    def step(self, parts: Sequence[Part], seed: int, rate: float, workers: Executor | None = None) -> None:
        def backward(number: int) -> tuple[Tensor, Sequence[Tensor]]:
            batch, y, weights = parts[number]
            logits = self.network(batch, noise=self._generators[number].manual_seed((seed + number) % 2**63))
            losses, parameters = self.objective.loss(logits, y), [*self.parameters.values()]
            return logits, torch.autograd.grad(losses, parameters, weights, materialize_grads=True)

        results = list(workers.map(backward, range(len(parts)))) if workers and len(parts) > 1 else [backward(0)]
        for part, (logits, _) in zip(parts, results, strict=True):
            self.note(logits, part.y)
        by_parameter = zip(*(gradients for _, gradients in results), strict=True)
        self.update([self._summed(number, terms) for number, terms in enumerate(by_parameter)], rate)

    @torch.no_grad()
    def update(self, gradients: list[Tensor], rate: float) -> None:
        adam(
            [*self.parameters.values()], gradients, self.first_moments, self.second_moments, [], self.step_counts,
            lr=rate, weight_decay=self.objective.weight_decay,
            beta1=0.9, beta2=0.999, eps=1e-8, fused=True, amsgrad=False, maximize=False,
        )  # fmt: skip

    def note(self, logits: Tensor, y: Tensor) -> None:
        self._answers.append((logits.detach(), y))

    def totals(self) -> np.ndarray:
        """The loss, the hits and the rows since the last call."""
        if not self._answers:
            return np.zeros(3)
        logits, y = map(torch.cat, zip(*self._answers, strict=True))
        self._answers.clear()
        return np.array([*self.objective.measure(logits, y).sum(1).tolist(), len(y)])

    def predict(self, loader: Loader) -> Tensor:
        return predict(self.network, loader)

    def tensors(self) -> dict[str, Tensor]:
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

    def _summed(self, number: int, terms: Sequence[Tensor]) -> Tensor:
        if len(terms) == 1 and not terms[0].is_sparse:
            return terms[0].contiguous()
        if number not in self._sums:
            self._sums[number] = torch.empty_like(self.first_moments[number])
        total = self._sums[number].zero_()
        for term in terms:
            total.add_(term)
        return total
