"""The recurrent classifier, from token ids to scores."""

import math

import torch
from torch import Tensor, nn

from sentilab.backend.cpus import has_bf16
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.layout import Batch, Chunks
from sentilab.backend.models.recurrent.recurrence import Recurrence
from sentilab.backend.text.vocabulary import PAD, RESERVED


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
        return self.classify(self.embed(batch), batch.chunks, noise)

    def embed(self, batch: Batch) -> Tensor:
        vectors = nn.functional.embedding(batch.ids, self.embedding.weight, sparse=batch.ids.is_cpu)
        return vectors if batch.hints is None else vectors + batch.hints

    def classify(self, vectors: Tensor, chunks: Chunks, noise: torch.Generator | None = None) -> Tensor:
        """From embedded chunks, [step, chunk, size], to their texts' scores."""
        # Only oneDNN's LSTM gains from bf16. Prediction stays in fp32, so that it does not depend on the batch.
        in_bf16 = noise is not None and self.config.cell == "lstm" and vectors.is_cpu and has_bf16()
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bf16):
            states = self.recurrence(vectors, chunks.lengths, lambda x: self._dropout(x, noise))
        return self.head(self._dropout(self._read_out(states, chunks), noise))

    def _read_out(self, states: Tensor, chunks: Chunks) -> Tensor:
        """One vector for each text. Of several chunks' last states, the maximum counts."""
        pooled = torch.zeros(chunks.texts, states.shape[2], device=states.device)
        if self.config.readout == "sum":
            return pooled.index_add_(0, chunks.owners, (states * chunks.shares.to(states.dtype)).sum(0).float())
        is_padding = chunks.shares == 0
        if self.config.readout == "last":
            found = self.recurrence.last(states, chunks.lengths).float().masked_fill(is_padding[0], -torch.inf)
        else:
            found = states.float().masked_fill(is_padding, -torch.inf).max(0).values
        return (pooled - 2).scatter_reduce(
            0, chunks.owners[:, None].expand_as(found), found, "amax"
        )  # states exceed -2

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
