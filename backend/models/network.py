"""The recurrent classifier, from token ids to scores."""

import math

import torch
from torch import Tensor, nn

from backend.cpus import has_bf16
from backend.models.configs import RecurrentConfig
from backend.models.recurrence import Recurrence
from backend.text.vocabulary import PAD, RESERVED, UNK


class Network(nn.Module):
    def __init__(self, config: RecurrentConfig, words: int, labels: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(RESERVED + words, config.embedding, padding_idx=PAD)
        self.recurrence = Recurrence(config.cell, config.embedding, config.hidden, config.layers, config.bidirectional)
        hidden = [nn.Linear(self.recurrence.size, config.head), nn.ReLU()] if config.head else []
        self.head = nn.Sequential(*hidden, nn.Linear(config.head or self.recurrence.size, labels))

    def forward(
        self,
        ids: Tensor,
        starts: Tensor,
        lengths: Tensor,
        owners: Tensor,
        steps: int,
        texts: int,
        noise: torch.Generator | None = None,
    ) -> Tensor:
        """One batch of a `backend.text.batching.Plan`. With `noise` it is a training pass, and has dropout."""
        padded = pad(ids, starts, lengths, steps)
        if noise and self.config.word_dropout:
            dropped = torch.rand(padded.shape, generator=noise, device=ids.device) < self.config.word_dropout
            padded = padded.masked_fill(dropped & (padded != PAD), UNK)
        vectors = self.embedding.weight.index_select(0, padded.flatten()).unflatten(0, padded.shape)
        return self.classify(vectors, lengths, owners, texts, noise)

    def classify(
        self, vectors: Tensor, lengths: Tensor, owners: Tensor, texts: int, noise: torch.Generator | None = None
    ) -> Tensor:
        """From embedded pieces, [step, piece, size], to their texts' scores."""
        lengths = lengths.clamp(min=1)  # an empty text reads one <pad>
        # Only oneDNN's LSTM gains from bf16. Prediction stays in fp32, so that it does not depend on the batch.
        halved = noise is not None and self.config.cell == "lstm" and vectors.is_cpu and has_bf16()
        with torch.autocast("cpu", torch.bfloat16, enabled=halved):
            states = self.recurrence(vectors, lengths, lambda x: self._dropout(x, noise))
        if self.config.readout == "last":
            pieces = self.recurrence.last(states, lengths).float()
        else:
            padding = torch.arange(len(states), device=states.device)[:, None, None] >= lengths[:, None]
            best = (states.detach().float() - 4.0 * padding).max(0, keepdim=True).indices  # states lie within ±1
            pieces = states.gather(0, best)[0].float()
        pooled = pieces.new_full((texts, pieces.shape[1]), -2.0)
        pooled = pooled.scatter_reduce(0, owners[:, None].expand_as(pieces), pieces, "amax")
        return self.head(self._dropout(pooled, noise))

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


def pad(ids: Tensor, starts: Tensor, lengths: Tensor, steps: int) -> Tensor:
    """Pieces of `ids` side by side, [step, piece]. The last of `ids` must be PAD."""
    step = torch.arange(steps, device=ids.device)[:, None]
    return ids[torch.where(step < lengths, starts + step, -1)]
