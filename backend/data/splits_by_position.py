"""How runs of format 1 chose their held-out rows. They keep their own split, so this must not change."""

import numpy as np
import pyarrow as pa

from sentilab.backend.data.arrays import factorize
from sentilab.backend.data.identity import scrambled


def first_occurrences(texts: pa.ChunkedArray) -> np.ndarray:
    """For each row, the number of the first row with the same text."""
    codes, _ = factorize(texts)
    return np.unique(codes, return_index=True)[1][codes]


def hold_out(keys: np.ndarray, labels: np.ndarray, share: float, seed: int, kept: np.ndarray) -> np.ndarray:
    """A mask of about `share` of each label's rows. A group (the rows of one text) goes or stays as a whole."""
    count = max(keys.max(), kept.max(initial=0)) + 1
    sizes = np.bincount(keys, minlength=count)
    label_of = np.zeros(count, np.int32)  # A text with several labels counts under one of them.
    np.maximum.at(label_of, keys, labels)
    # Rounding the running total spreads the remainders, so that many small labels still give their share.
    quotas = np.diff(np.round(np.cumsum(np.bincount(labels)) * share), prepend=0)

    # Groups queue at random, but one that exceeds its label's quota by itself waits at the back.
    ranks = _ranks(count, seed) | (sizes > quotas[label_of]).astype(np.int64) << 62
    last = np.zeros(len(quotas), np.int64)
    np.maximum.at(last, labels, ranks[keys])
    free = sizes > 0
    free[kept] = False
    free[keys[ranks[keys] == last[labels]]] = False  # Each label keeps the last of its groups for training.

    queue = np.flatnonzero(free)
    queue = queue[np.argsort(ranks[queue])]
    queue = queue[np.argsort(label_of[queue], kind="stable")]
    queued_labels = label_of[queue]
    ahead = np.cumsum(sizes[queue]) - sizes[queue]
    ahead -= ahead[np.searchsorted(queued_labels, queued_labels)]
    chosen = queue[ahead + sizes[queue] / 2 <= quotas[queued_labels]]
    held = np.zeros(count, np.bool_)
    held[chosen if len(chosen) else queue[:1]] = True
    return held[keys]


def _ranks(count: int, seed: int) -> np.ndarray:
    """62-bit random numbers."""
    states = np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15 + int(seed) % 2**64
    return (scrambled(states) >> 2).astype(np.int64)
