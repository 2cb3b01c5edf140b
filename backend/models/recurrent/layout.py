"""Texts as the tensors that the network takes.

A GPU spends longer on launching an operation than on doing it. So there, all that does not depend on the weights is
done for many batches at once, and a batch is a view of the result.
"""

from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from sentilab.backend.models.neural.inference import Batches
from sentilab.backend.models.neural.shapes import CPU_BITS, rounded_up
from sentilab.backend.models.recurrent import batching
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.text.vocabulary import PAD, UNK

SUM_SCALE = 0.3
NUMBERS_AT_ONCE = 1 << 24  # tokens times the embedding's size, on a GPU


class Chunks(NamedTuple):
    """How a batch's chunks make up its texts."""

    lengths: Tensor  # an empty text reads one <pad>
    owners: Tensor  # each one's text
    # [step, chunk, 1]: each state's weight in its text's sum, and 0 for padding. Evidence adds up, and so does noise:
    # as the root of the length.
    shares: Tensor
    texts: int

    def repeated(self, times: int) -> "Chunks":
        copies = torch.arange(times, device=self.owners.device)[:, None]
        owners = (copies * self.texts + self.owners).flatten()
        return Chunks(self.lengths.repeat(times), owners, self.shares.repeat(1, times, 1), times * self.texts)


class Batch(NamedTuple):
    places: Tensor  # [step, chunk]: positions among all the tokens, and -1 for padding
    ids: Tensor
    hints: Tensor | None  # as wide as a token's vector
    chunks: Chunks

    def view(self, steps: int, columns: slice, texts: int) -> "Batch":
        grid, (lengths, owners, shares, _) = (slice(steps), columns), self.chunks
        chunks = Chunks(lengths[columns], owners[columns], shares[grid], texts)
        return Batch(self.places[grid], self.ids[grid], None if self.hints is None else self.hints[grid], chunks)

    def part(self, first: int, end: int) -> "Batch":
        """Some of the texts, padded to their own length."""
        columns = slice(*torch.searchsorted(self.chunks.owners, torch.tensor([first, end])).tolist())
        steps = rounded_up(int(self.chunks.lengths[columns].max()), CPU_BITS)
        places, ids, hints, (lengths, owners, shares, texts) = self.view(steps, columns, end - first)

        def padded(grid: Tensor, value: int = 0) -> Tensor:
            return pad(grid, [0, 0] * (grid.ndim - 1) + [0, steps - len(grid)], value=value)

        chunks = Chunks(lengths, owners - first, padded(shares), texts)
        return Batch(padded(places, -1), padded(ids, PAD), None if hints is None else padded(hints), chunks)


class Layout:
    """A `Loader`. The texts move to the device once, and each pass then only sends its order."""

    def __init__(
        self,
        config: RecurrentConfig,
        offsets: np.ndarray,
        ids: np.ndarray,
        hints: np.ndarray | None,
        device: torch.device,
    ) -> None:
        self._config, self._on_device = config, partial(torch.as_tensor, device=device)
        read, self._offsets = batching.tokens_read(offsets)
        self._ids = self._on_device(np.append(ids[read], np.int32(PAD)))
        self._hints = None if hints is None else self._on_device(np.pad(hints[read], [(0, 1), (0, 0)]))
        self.is_for_gpu = device.type != "cpu"

    def __call__(self, size: int, rng: np.random.Generator | None) -> Batches:
        plan = batching.plan(self._offsets, size, self._config.chunk_length, rng)
        plan = plan.in_few_shapes() if self.is_for_gpu else plan
        blocks = plan.blocks(NUMBERS_AT_ONCE // self._config.embedding if self.is_for_gpu else 0)
        block_of = [block for block in blocks for _ in block]
        columns = [*map(self._on_device, (plan.starts, plan.lengths, plan.owners, plan.scales * SUM_SCALE))]
        seed, bounds = int(rng.integers(2**62)) if rng else None, plan.chunk_bounds

        @lru_cache(maxsize=1)
        def laid_out(block: range) -> Batch:
            some = [column[bounds[block.start] : bounds[block.stop]] for column in columns]
            steps = max(plan.steps[block.start : block.stop])
            return self._side_by_side(steps, None if seed is None else seed + block.start, *some)

        def batch(number: int) -> Batch:
            skipped = bounds[block_of[number].start]
            its_columns = slice(bounds[number] - skipped, bounds[number + 1] - skipped)
            return laid_out(block_of[number]).view(plan.steps[number], its_columns, len(rows[number]))

        rows = [plan.rows[a:b] for a, b in pairwise(plan.bounds)]
        return Batches(rows, batch)

    def _side_by_side(self, steps: int, seed: int | None, *columns: Tensor) -> Batch:
        """With a seed it is for training, and has word dropout."""
        (starts, lengths, owners, scales), config, device = columns, self._config, self._ids.device
        step = torch.arange(steps, device=device)[:, None]
        places = torch.where(step < lengths, starts + step, -1)
        ids, hints, lengths = self._ids[places], self._hints, lengths.clamp(min=1)
        if seed is not None and config.word_dropout:
            chances = torch.rand(ids.shape, generator=torch.Generator(device).manual_seed(seed), device=device)
            ids = ids.masked_fill((chances < config.word_dropout) & (ids != PAD), UNK)
        hints = None if hints is None else pad(hints[places], (0, config.embedding - hints.shape[1]))
        return Batch(places, ids, hints, Chunks(lengths, owners, ((step < lengths) * scales)[:, :, None], 0))
