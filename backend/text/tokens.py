"""Tokenised texts, as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sentilab.backend.compiled import kernel

BLOCK = 1 << 18  # items handled at a time: few enough to stay in the cache


@dataclass(frozen=True, eq=False)
class Tokens:
    ids: np.ndarray  # int32 positions in `types`, text after text
    offsets: np.ndarray  # int64; text i is ids[offsets[i]:offsets[i + 1]]
    types: list[str]  # the distinct tokens

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def words(self, row: int) -> list[str]:
        return [self.types[i] for i in self.ids[self.offsets[row] : self.offsets[row + 1]].tolist()]

    def __getitem__(self, rows: slice) -> "Tokens":
        """Consecutive texts, without a copy."""
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        return Tokens(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0], self.types)

    def spans(self, starts: np.ndarray, lengths: np.ndarray) -> "Tokens":
        """New texts, cut from anywhere in `ids`."""
        return Tokens(self.ids[ranges(starts, lengths)], offsets_of(lengths), self.types)

    def take(self, rows: np.ndarray) -> "Tokens":
        return self.spans(self.offsets[rows], self.lengths[rows])

    def sum_per_text(self, values: np.ndarray) -> np.ndarray:
        """Add up whole numbers, one for each token."""
        return np.diff(offsets_of(values)[self.offsets])

    def count(self, wanted: np.ndarray) -> np.ndarray:
        """How many of each text's tokens are of the types in this mask."""
        found = np.zeros(len(self), np.int64)
        _count(self.ids, self.offsets, wanted, found)
        return found

    def __add__(self, other: "Tokens") -> "Tokens":
        types, ids = self.types, other.ids
        if other.types is not types:
            numbers = dict(zip(types, range(len(types)), strict=True))
            ids = np.array([numbers.setdefault(token, len(numbers)) for token in other.types], np.int32)[ids]
            types = list(numbers)
        return Tokens(
            np.concatenate([self.ids, ids]), np.append(self.offsets, other.offsets[1:] + len(self.ids)), types
        )


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges from each start, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def blocks(offsets: np.ndarray, size: int = BLOCK) -> Iterator[tuple[int, int]]:
    """Runs of rows with about `size` items each. There is always at least one."""
    rows = len(offsets) - 1
    weight = offsets + np.arange(rows + 1)  # an empty row is work too
    cuts = set(np.searchsorted(weight, np.arange(size, weight[-1], size)).tolist()) - {0, rows}
    return pairwise([0, *sorted(cuts), rows])


@kernel
def _count(ids: np.ndarray, offsets: np.ndarray, wanted: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(found)):
        for token in ids[offsets[row] : offsets[row + 1]]:
            found[row] += wanted[np.uint32(token)]
