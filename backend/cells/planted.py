"""The typical mistakes, planted in a right cell."""

import torch
from torch import Tensor

from sentilab.backend.cells.case import Case
from sentilab.backend.cells.catalog import WEIGHTS
from sentilab.backend.cells.scratch import SCRATCH, Cell, Values


def planted(case: Case) -> Cell:
    """The case's from-scratch cell, with its mistake if it has one."""

    def swapped(weight: Tensor) -> Tensor:
        first, second, *rest = weight.split(case.hidden)
        return torch.cat([second, first, *rest])

    def cell(**given: Tensor) -> Values:
        match case.mistake:
            case "swapped-gates":
                given |= {name: swapped(given[name]) for name in WEIGHTS}
            case "dropped-bias":
                given["b_hh"] = torch.zeros_like(given["b_hh"])
            case "stale-state":
                given["h"] = torch.zeros_like(given["h"])
            case "detached-state":
                given["h"] = given["h"].detach()
        values = SCRATCH[case.cell](**given)
        if case.mistake == "old-cell-state":
            values["h"] = values["o"] * torch.tanh(given["c"])
        return values

    return cell
