"""torch's side of the check. Every number here comes out of nn.RNN, nn.LSTM or nn.GRU."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from sentilab.backend.cells.catalog import KINDS
from sentilab.backend.cells.scratch import Values

SATURATED = 60.0  # a sigmoid or tanh of ±SATURATED is at its limit, even in float64


def run(module: nn.RNNBase, x: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """All outputs and the final states. States go in and come out as a list: h, then c if there is one."""
    if isinstance(module, nn.LSTM):
        outputs, finals = module(x, tuple(states))
        return outputs, list(finals)
    outputs, final = module(x, states[0])
    return outputs, [final]


@torch.no_grad()
def trace(cell: str, module: nn.RNNBase, x: Tensor, start: list[Tensor]) -> Values:
    """Each gate and state as [step, size], for `x` of [step, size]."""
    history = [start]
    for row in x:
        history.append(run(module, row[None], history[-1])[1])
    states = {
        name: torch.cat(column) for name, column in zip(KINDS[cell].states, zip(*history, strict=True), strict=True)
    }
    return _gates(cell, module, x, states["h"][:-1]) | {name: state[1:] for name, state in states.items()}


def _gates(cell: str, module: nn.RNNBase, x: Tensor, h: Tensor) -> Values:
    """torch does not return its gates. But with the others pinned open or shut, the new state shows one."""

    def pinned(c: float = 0.0, **biases: float) -> list[Tensor]:
        """One step from each (x, h), where the named gates see nothing but the given b_hh."""
        probe = deepcopy(module)
        probe.flatten_parameters()
        for gate, bias in biases.items():
            for name, weight in probe.named_parameters():
                rows = weight.split(module.hidden_size)[KINDS[cell].gates.index(gate)]
                rows.fill_(bias if name.startswith("bias_hh") else 0.0)
        return [state[0] for state in run(probe, x[None], [h[None], torch.full_like(h, c)[None]])[1]]

    if cell == "lstm":
        return {
            "i": pinned(g=SATURATED)[1],  # c' = f 0 + i 1
            "f": pinned(c=1.0, i=-SATURATED)[1],  # c' = f 1 + 0 g
            "g": pinned(i=SATURATED)[1],  # c' = f 0 + 1 g
            "o": pinned(c=SATURATED, f=SATURATED)[0],  # h' = o 1
        }
    if cell == "gru":
        high, low = (pinned(r=SATURATED, n=n)[0] for n in (SATURATED, -SATURATED))  # h' = ±(1 - z) + z h
        return {
            "r": pinned(z=-SATURATED, n=1.0)[0].atanh(),  # h' = n = tanh(r 1)
            "z": 1 - (high - low) / 2,
            "n": pinned(z=-SATURATED)[0],  # h' = n
        }
    return {}
