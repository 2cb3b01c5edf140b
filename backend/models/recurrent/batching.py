"""Which texts go into which batch, and how they are cut and padded.

Packed sequences are very slow on a CPU. Texts of similar length, padded, give the same result far sooner. Cutting texts
into chunks (Johnson and Zhang 2016) removes nearly all padding and makes batches wide instead of long.
"""

from dataclasses import dataclass

import numpy as np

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
    chunk_bounds: list[int]
    steps: list[int]  # each batch's padded length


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
