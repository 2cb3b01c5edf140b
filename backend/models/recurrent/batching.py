"""Which texts go into which batch, and how they are cut and padded.

Packed sequences are very slow on a CPU. Texts of similar length, padded, give the same result far sooner. Cutting texts
into chunks (Johnson and Zhang 2016) removes nearly all padding and makes batches wide instead of long.
"""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.models.neural.shapes import rounded_up
from sentilab.backend.text.tokens import offsets_of, ranges

MOST_TOKENS = 1 << 17  # in a padded batch, and so in a text


def tokens_read(offsets: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray]:
    """Which tokens a network reads, and its texts' offsets among those. A huge text keeps its start and its end."""
    lengths = np.diff(offsets)
    if lengths.max(initial=0) <= MOST_TOKENS:
        return slice(None), offsets
    kept = lengths.clip(max=MOST_TOKENS)
    starts, sizes = (
        np.column_stack([offsets[:-1], offsets[1:] - kept // 2]),
        np.column_stack([kept - kept // 2, kept // 2]),
    )
    return ranges(starts.ravel(), sizes.ravel()), offsets_of(kept)


@dataclass(frozen=True)
class Plan:
    """One pass over some texts. Batch b has rows[bounds[b]:bounds[b + 1]], and chunks likewise."""

    rows: np.ndarray
    bounds: list[int]
    starts: np.ndarray  # of each chunk, among all the tokens
    lengths: np.ndarray  # of each chunk; an empty text is one chunk of length 0
    owners: np.ndarray  # of each chunk: its text's position in its batch
    scales: np.ndarray  # of each chunk: one over the root of its text's length, or 0 if it only fills a batch
    chunk_bounds: list[int]
    steps: list[int]  # each batch's padded length

    def in_few_shapes(self) -> "Plan":
        """With more steps, and with empty chunks, up to a few sizes."""
        counts = np.diff(self.chunk_bounds)
        rounded = np.array([*map(rounded_up, counts.tolist())], np.int64)
        gaps, longest = np.repeat(self.chunk_bounds[1:], rounded - counts), max(self.steps)
        columns = self.starts, self.lengths, self.owners, self.scales
        starts, lengths, owners, scales = (np.insert(column, gaps, 0) for column in columns)
        steps = [min(rounded_up(steps), longest) for steps in self.steps]
        return Plan(self.rows, self.bounds, starts, lengths, owners, scales, offsets_of(rounded).tolist(), steps)

    def blocks(self, most_tokens: int) -> list[range]:
        """Runs of batches whose chunks, side by side, have at most so many tokens. Each has at least one batch."""
        found, first, steps = [], 0, 0
        for batch, its_steps in enumerate(self.steps):
            steps = max(steps, its_steps)
            if batch > first and steps * (self.chunk_bounds[batch + 1] - self.chunk_bounds[first]) > most_tokens:
                found.append(range(first, batch))
                first, steps = batch, its_steps
        return [*found, range(first, len(self.steps))]


def plan(offsets: np.ndarray, size: int, chunk_length: int, rng: np.random.Generator | None = None) -> Plan:
    """Batches of at most `size` texts, in random order if there is a generator. `chunk_length` 0 keeps texts whole."""
    lengths = np.diff(offsets)
    if rng and chunk_length:
        order = rng.permutation(len(lengths))
    else:
        order = np.argsort((lengths + 1) * (rng.uniform(1, 1.1, len(lengths)) if rng else 1), kind="stable")
    batches = _cut(order, lengths, size, whole=not chunk_length)
    if rng:
        batches = [batches[i] for i in rng.permutation(len(batches))]
    rows, sizes = np.concatenate([order[:0], *batches]), np.array([len(batch) for batch in batches], np.int64)

    longest = chunk_length or max(1, int(lengths.max(initial=0)))
    counts = np.maximum(1, -(-lengths[rows] // longest))
    skipped = ranges(np.zeros_like(counts), counts) * longest
    chunk_lengths = np.minimum(np.repeat(lengths[rows], counts) - skipped, longest)
    bounds = offsets_of(sizes)
    chunk_bounds = offsets_of(counts)[bounds]
    return Plan(
        rows,
        bounds.tolist(),
        starts=np.repeat(offsets[rows], counts) + skipped,
        lengths=chunk_lengths,
        owners=np.repeat(ranges(np.zeros_like(sizes), sizes), counts),
        scales=np.repeat(lengths[rows].clip(min=1) ** -0.5, counts).astype(np.float32),
        chunk_bounds=chunk_bounds.tolist(),
        steps=np.maximum.reduceat(chunk_lengths, chunk_bounds[:-1]).clip(min=1).tolist(),
    )


def _cut(order: np.ndarray, lengths: np.ndarray, size: int, whole: bool) -> list[np.ndarray]:
    batches, start = [], 0
    while start < len(order):
        some = lengths[order[start : start + size]]
        padded = np.maximum.accumulate(some) * np.arange(1, len(some) + 1) if whole else np.cumsum(some)
        count = max(1, int(np.searchsorted(padded, MOST_TOKENS, side="right")))
        batches.append(order[start : start + count])
        start += count
    return batches
