"""Running a network, and moving its weights to and from arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sentilab.backend.models.base import Arrays

Step = tuple[Tensor, Any]  # some rows' numbers, and the batch that the network takes
Loader = Callable[[int, np.random.Generator | None], list[Step]]  # one pass in batches of a size, shuffled if asked


@torch.no_grad()
def predict(network: Callable[[Any], Tensor], loader: Loader) -> Tensor:
    rows, batches = zip(*loader(256, None), strict=True)
    return torch.cat([network(batch) for batch in batches])[torch.cat(rows).argsort()]


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


@torch.no_grad()
def restore(tensors: Mapping[str, Tensor], arrays: Arrays) -> None:
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]).view_as(tensor))
