"""Seeded tensors and modules, and their comparison. Nothing here touches torch's global generator."""

import math
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn

from sentilab.backend.cells.case import Case
from sentilab.backend.cells.report import CORNER, TensorComparison

Module = TypeVar("Module", bound=nn.Module)


class SeededRandom:
    """A case's random numbers. They are the same on every device and, but for rounding, in every dtype."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._generator = torch.Generator().manual_seed(case.seed)

    def place(self, tensor: Tensor) -> Tensor:
        return tensor.to(getattr(torch, self._case.dtype)).to(self._case.device)

    def normal(self, *shape: int) -> Tensor:
        return self.place(torch.randn(shape, generator=self._generator, dtype=torch.float64))

    def inputs(self, *shape: int) -> Tensor:
        """Inputs small enough not to saturate the gates, which would hide mistakes."""
        return self.normal(*shape, self._case.inputs) * min(1.0, math.sqrt(self._case.hidden / self._case.inputs))

    def module(self, build: Callable[[], Module]) -> Module:
        """A recurrent module with torch's default initialisation."""
        with torch.device("meta"):  # anywhere else, the constructor draws from the global generator
            module = build()
        bound = 1 / math.sqrt(self._case.hidden)
        weights = {
            name: torch.empty(weight.shape, dtype=torch.float64).uniform_(-bound, bound, generator=self._generator)
            for name, weight in module.named_parameters()
        }
        module.load_state_dict(weights, assign=True)
        return module.to(getattr(torch, self._case.dtype)).to(self._case.device)


def leaf(tensor: Tensor) -> Tensor:
    """A copy with a gradient of its own."""
    return tensor.detach().clone().requires_grad_()


def gradients(outputs: list[Tensor], probes: list[Tensor], inputs: list[Tensor]) -> list[Tensor]:
    """Of the outputs' sum, weighted by the probes so that errors cannot cancel. Zero where no path leads."""
    loss = torch.stack([(output * probe).sum() for output, probe in zip(outputs, probes, strict=True)]).sum()
    if not loss.requires_grad:
        return [torch.zeros_like(tensor) for tensor in inputs]
    return list(torch.autograd.grad(loss, inputs, materialize_grads=True))


def corner(tensor: Tensor) -> list[list[float]]:
    return tensor.detach().reshape(-1, tensor.shape[-1])[: CORNER[0], : CORNER[1]].tolist()


def compare(case: Case, name: str, where: str, ours: Tensor, theirs: Tensor) -> TensorComparison:
    """Rounding errors grow with the values, and so does the tolerance once torch's largest is above 1."""
    ours, theirs = ours.detach(), theirs.detach()
    difference = (ours - theirs).abs().max().item()
    return TensorComparison(
        name,
        where,
        tuple(theirs.shape),
        corner(ours),
        corner(theirs),
        difference if math.isfinite(difference) else math.inf,
        case.tolerance * max(1.0, theirs.abs().max().item()),
    )
