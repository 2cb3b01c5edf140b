"""The tokens that a model knows."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.text.tokens import Tokens

UNKNOWN = -1
PAD, UNK = 0, 1  # a network's first ids
RESERVED = 2  # its id for a word is this plus the word's position


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]  # by falling count
    _last: list[Any] = field(default_factory=lambda: [(None, None)], compare=False, repr=False)

    @classmethod
    def of(cls, tokens: Tokens, most: int = 0, least_count: int = 1) -> "Vocabulary":
        return cls.counted(tokens, most, least_count)[0]

    @classmethod
    def counted(cls, tokens: Tokens, most: int = 0, least_count: int = 1) -> tuple["Vocabulary", np.ndarray]:
        """The `most` commonest tokens (0 for all), and their counts."""
        counts = np.zeros(len(tokens.types), np.int64)
        _count(tokens.ids, counts)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least_count)][: most or None]
        return cls([tokens.types[i] for i in order.tolist()]), counts[order]

    def __len__(self) -> int:
        return len(self.words)

    def lookup(self, types: list[str]) -> np.ndarray:
        """Each token's position here, or UNKNOWN."""
        asked, found = self._last[0]
        if asked is not types:  # each block of some texts asks about the same list
            found = np.fromiter(map(self._positions.get, types, repeat(UNKNOWN)), np.int32, len(types))
            self._last[0] = types, found
        return found

    def encode(self, tokens: Tokens) -> np.ndarray:
        return self.lookup(tokens.types).take(tokens.ids)

    def to_array(self) -> np.ndarray:
        return np.frombuffer(" ".join(self.words).encode("utf-8", "surrogatepass"), np.uint8)  # no token has a space

    @classmethod
    def from_array(cls, array: np.ndarray) -> "Vocabulary":
        return cls(array.tobytes().decode("utf-8", "surrogatepass").split(" ") if len(array) else [])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))


@kernel
def _count(ids: np.ndarray, counts: np.ndarray) -> None:
    for token in ids:
        counts[np.uint32(token)] += 1
