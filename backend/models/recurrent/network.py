"""The recurrent classifier, from token ids to scores."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sentilab.backend.cpus import has_bf16
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.recurrence import Recurrence
from sentilab.backend.text.vocabulary import PAD, RESERVED, UNK

SUM_SCALE = 0.3


class Batch(NamedTuple):
    """Some chunks of text, as a `batching.Plan` lays them out."""

    ids: Tensor  # of all the texts, and then PAD
    hints: Tensor | None  # a row for each of those
    starts: Tensor
    lengths: Tensor
    owners: Tensor
    steps: int
    texts: int

    def places(self) -> Tensor:
        """Positions in `ids`, [step, chunk]."""
        step = torch.arange(self.steps, device=self.ids.device)[:, None]
        return torch.where(step < self.lengths, self.starts + step, -1)

    def part(self, first: int, end: int) -> "Batch":
        """Some of the texts. Their padded length is rounded up by under 7%: oneDNN compiles anew for each length."""
        kept = (first <= self.owners) & (self.owners < end)
        longest = max(1, int(self.lengths[kept].max()))
        steps = longest + -longest % (1 << max(0, longest.bit_length() - 5))
        return Batch(
            self.ids, self.hints, self.starts[kept], self.lengths[kept], self.owners[kept] - first, steps, end - first
        )


class Network(nn.Module):
    def __init__(self, config: RecurrentConfig, words: int, labels: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(RESERVED + words, config.embedding, padding_idx=PAD)
        self.recurrence = Recurrence(config.cell, config.embedding, config.hidden, config.layers, config.bidirectional)
        hidden = [nn.Linear(self.recurrence.size, config.head), nn.ReLU()] if config.head else []
        self.head = nn.Sequential(*hidden, nn.Linear(config.head or self.recurrence.size, labels))

    def forward(self, batch: Batch, noise: torch.Generator | None = None) -> Tensor:
        """With `noise` it is a training pass, and has dropout."""
        return self.classify(self.embed(batch, batch.places(), noise), batch.lengths, batch.owners, batch.texts, noise)

    def embed(self, batch: Batch, places: Tensor, noise: torch.Generator | None = None) -> Tensor:
        """The vectors of the tokens at some places."""
        ids = batch.ids[places]
        if noise and self.config.word_dropout:
            dropped = torch.rand(ids.shape, generator=noise, device=ids.device) < self.config.word_dropout
            ids = ids.masked_fill(dropped & (ids != PAD), UNK)
        vectors = nn.functional.embedding(ids, self.embedding.weight, sparse=ids.is_cpu)
        if batch.hints is None:
            return vectors
        return vectors + nn.functional.pad(batch.hints[places], (0, vectors.shape[2] - batch.hints.shape[1]))

    def classify(
        self, vectors: Tensor, lengths: Tensor, owners: Tensor, texts: int, noise: torch.Generator | None = None
    ) -> Tensor:
        """From embedded chunks, [step, chunk, size], to their texts' scores."""
        lengths = lengths.clamp(min=1)  # an empty text reads one <pad>
        # Only oneDNN's LSTM gains from bf16. Prediction stays in fp32, so that it does not depend on the batch.
        in_bf16 = noise is not None and self.config.cell == "lstm" and vectors.is_cpu and has_bf16()
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
            states = self.recurrence(vectors, lengths, lambda x: self._dropout(x, noise))
        return self.head(self._dropout(self._read_out(states, lengths, owners, texts), noise))

    def _read_out(self, states: Tensor, lengths: Tensor, owners: Tensor, texts: int) -> Tensor:
        """One vector for each text. Of several chunks' last states, the maximum counts."""
        real = torch.arange(len(states), device=states.device)[:, None, None] < lengths[:, None]
        pooled = torch.zeros(texts, states.shape[2], device=states.device)
        if self.config.readout == "sum":  # evidence adds up, and so does noise: as the root of the length
            tokens = lengths.new_zeros(texts).index_add(0, owners, lengths)
            return pooled.index_add(0, owners, (states * real).sum(0).float()) * SUM_SCALE * tokens[:, None].rsqrt()
        if self.config.readout == "last":
            chunks = self.recurrence.last(states, lengths).float()
        else:
            chunks = states.float().masked_fill(~real, -torch.inf).max(0).values
        return (pooled - 2).scatter_reduce(0, owners[:, None].expand_as(chunks), chunks, "amax")  # states exceed -2

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        """Draw every weight from the run's own generator."""
        style = self.config.init
        if style == "xavier":
            self.embedding.weight.uniform_(-0.05, 0.05, generator=generator)
        else:
            self.embedding.weight.normal_(0, 1.0 if style == "torch" else 0.1, generator=generator)
        self.embedding.weight[PAD] = 0
        bound = 1 / math.sqrt(self.config.hidden)
        for weight in self.recurrence.parameters():
            weight.uniform_(-bound, bound, generator=generator)
        for layer in self.head:
            if isinstance(layer, nn.Linear) and style == "xavier":
                gain = nn.init.calculate_gain("linear" if layer is self.head[-1] else "relu")
                nn.init.xavier_uniform_(layer.weight, gain, generator=generator)
                layer.bias.zero_()
            elif isinstance(layer, nn.Linear):
                for weight in layer.parameters():
                    weight.uniform_(-(layer.in_features**-0.5), layer.in_features**-0.5, generator=generator)

    def _dropout(self, x: Tensor, noise: torch.Generator | None) -> Tensor:
        if not noise or not self.config.dropout:
            return x
        kept = torch.rand(x.shape, generator=noise, device=x.device) >= self.config.dropout
        return x * kept / (1 - self.config.dropout)
