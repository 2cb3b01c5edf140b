"""Recurrent layers over padded batches that compute what torch computes over packed ones, only much faster."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn

CELLS: dict[str, Callable[..., nn.RNNBase]] = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}
MOST_STEPS = 65_535  # that cuDNN takes in one call


class Recurrence(nn.Module):
    """Inputs and outputs are [time, text, size], padded at the end. Outputs at padded steps mean nothing.

    Each layer and direction is a one-way module of its own: torch's two-way ones would read the padding first.
    """

    def __init__(self, cell: str, inputs: int, hidden: int, layers: int = 1, bidirectional: bool = False) -> None:
        super().__init__()
        self.hidden, self.directions = hidden, 1 + bidirectional
        self.size = hidden * self.directions
        self.stack = nn.ModuleList(
            nn.ModuleList(CELLS[cell](self.size if layer else inputs, hidden) for _ in range(self.directions))
            for layer in range(layers)
        )

    def forward(self, x: Tensor, lengths: Tensor, between: Callable[[Tensor], Tensor] = lambda x: x) -> Tensor:
        for depth, layer in enumerate(self.stack):
            ahead, *behind = cast(nn.ModuleList, layer)
            x = between(x) if depth else x
            if behind:
                x = torch.cat([_read(ahead, x), _reverse(_read(behind[0], _reverse(x, lengths)), lengths)], dim=2)
            else:
                x = _read(ahead, x)
        return x

    def last(self, outputs: Tensor, lengths: Tensor) -> Tensor:
        """Each direction's state after it has read the whole text."""
        ahead = outputs[lengths - 1, torch.arange(len(lengths), device=outputs.device), : self.hidden]
        return torch.cat([ahead, outputs[0, :, self.hidden :]], dim=1)


def _read(cell: nn.Module, x: Tensor) -> Tensor:
    if len(x) <= MOST_STEPS:
        return cell(x)[0]
    outputs, state = [], None
    for stretch in x.split(MOST_STEPS):
        output, state = cell(stretch, state)
        outputs.append(output)
    return torch.cat(outputs)


def _reverse(x: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each text within its own length."""
    steps = torch.arange(len(x), device=x.device)[:, None]
    source = torch.where(steps < lengths, lengths - 1 - steps, steps)
    return x.gather(0, source[:, :, None].expand_as(x))
