"""Running a network, and moving its weights to and from arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sentilab.backend.models.base import Arrays

PREDICTION_BATCH = 256
Step = tuple[np.ndarray, Any]  # some rows' numbers, and the batch that the network takes


@dataclass(frozen=True)
class Batches:
    """One pass over some rows. A batch is made when it is asked for."""

    rows: list[np.ndarray]
    batch: Callable[[int], Any]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Step]:
        return ((rows, self.batch(number)) for number, rows in enumerate(self.rows))

    def in_row_order(self, outputs: Sequence[Tensor]) -> Tensor:
        """From an output for each batch."""
        return torch.cat([*outputs])[torch.as_tensor(np.concatenate(self.rows).argsort())]


Loader = Callable[[int, np.random.Generator | None], Batches]  # in batches of a size, and for training if asked


@torch.no_grad()
def predict(network: Callable[[Any], Tensor], loader: Loader) -> Tensor:
    batches = loader(PREDICTION_BATCH, None)
    return batches.in_row_order([network(batch) for _, batch in batches])


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


@torch.no_grad()
def restore(tensors: Mapping[str, Tensor], arrays: Arrays) -> None:
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(arrays[name]).view_as(tensor))
