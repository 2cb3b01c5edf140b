"""The network that `finetune` trains: an encoder under a linear head."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from sentilab.backend.cpus import has_bf16
from sentilab.backend.models.encoder import pretrained
from sentilab.backend.models.encoder.model import Head
from sentilab.backend.models.encoder.network import SentenceEncoder
from sentilab.backend.progress import silent

HEAD_GAIN = 20.0  # the head's learning rate, over the encoder's


@dataclass(frozen=True)
class Probe:
    """A head on the frozen encoder, and the vectors that it was fitted to."""

    head: Head
    centre: np.ndarray
    spread: float


class Classifier(nn.Module):
    def __init__(self, encoder: SentenceEncoder, device: str) -> None:
        super().__init__()
        self.encoder, self.device = encoder.to(device), torch.device(device)
        if device == "cpu" and (model := encoder.model.transformers_model):
            model.set_attn_implementation("eager")  # the fused kernel's backward pass takes twice as long there
        self.in_bf16 = has_bf16() if device == "cpu" else _is_bf16_card(self.device)

    def start_from(self, probe: Probe) -> None:
        head, centre = probe.head, probe.centre
        self.centre, self.gain = torch.tensor(centre, device=self.device), HEAD_GAIN / probe.spread
        self.weights = nn.Parameter(torch.tensor(head.weights / self.gain, device=self.device))
        self.bias = nn.Parameter(torch.tensor((head.bias + centre @ head.weights) / HEAD_GAIN, device=self.device))

    def head(self) -> Head:
        weights = self.weights.detach() * self.gain
        return Head(weights.cpu().numpy(), (self.bias.detach() * HEAD_GAIN - self.centre @ weights).cpu().numpy())

    def vectors(self, batch: list[np.ndarray]) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bf16):
            return self.encoder(*self.encoder.padded(batch, self.device)).float()

    def forward(self, batch: list[np.ndarray], noise: torch.Generator | None = None) -> Tensor:
        return (self.vectors(batch) - self.centre) @ self.weights * self.gain + self.bias * HEAD_GAIN


class UsedRows(nn.Module):
    """The part of an embedding table that the texts use. The other rows would get no gradient, but cost as much."""

    def __init__(self, table: nn.Embedding, used: Tensor) -> None:
        super().__init__()
        self.used, self.weight = nn.Buffer(used), nn.Parameter(table.weight.detach()[used])

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(torch.searchsorted(self.used, ids), self.weight)


def another(encoder: str, prompt: str, used_ids: np.ndarray, probe: Probe, device: str) -> Classifier:
    """For one more process of a team."""
    network = SentenceEncoder(pretrained.find(encoder, silent), prompt)
    _cut_embeddings(network, used_ids)
    classifier = Classifier(network, device)
    classifier.start_from(probe)
    return classifier


@contextmanager
def only_used_embeddings(network: SentenceEncoder, used_ids: np.ndarray) -> Iterator[None]:
    """Afterwards, the network is whole again and on the CPU."""
    model = network.model.transformers_model
    assert model
    table, part = model.get_input_embeddings(), _cut_embeddings(network, used_ids)
    yield
    network.cpu()
    if part:
        table.weight.detach()[part.used] = part.weight.detach()
        model.set_input_embeddings(table)


def _cut_embeddings(network: SentenceEncoder, used_ids: np.ndarray) -> UsedRows | None:
    model = network.model.transformers_model
    assert model
    if type(table := model.get_input_embeddings()) is not nn.Embedding:
        return None
    part = UsedRows(table, torch.tensor(np.union1d(used_ids, [network.padding_id])))
    model.set_input_embeddings(part)
    return part


def _is_bf16_card(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
