"""A hash table that numbers 64-bit keys in order of arrival. Tokens and n-grams both get their ids from it."""

import numpy as np

from backend.compiled import kernel

ABSENT = -1
GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio, as a signed integer


class Table:
    def __init__(self) -> None:
        self.size = 0
        self._keys = np.empty(0, np.int64)
        self._slots = np.full(1, ABSENT, np.int32)  # positions in `_keys`: four bytes each, to stay in the cache

    @property
    def keys(self) -> np.ndarray:
        return self._keys[: self.size]

    def add(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each key's number, and where each new key first stands."""
        if self.size + len(keys) > len(self._keys):
            known, room = self.keys, 1 << (self.size + len(keys)).bit_length()
            self._keys, self._slots = np.empty(room, np.int64), np.full(2 * room, ABSENT, np.int32)
            self.size = 0
            self.add(known)
        numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        new = _add(self._slots, self._keys, self.size, keys, numbers, firsts)
        self.size += new
        return numbers, firsts[:new]

    def find_pairs(self, high: np.ndarray, low: np.ndarray, numbers: np.ndarray, base: int) -> None:
        """Fill in `base` plus the number of each key `high << 32 | low`, or ABSENT. A negative half is never found."""
        _find_pairs(self._slots, self._keys, high, low, numbers, base)


@kernel
def _probe(slots: np.ndarray, keys: np.ndarray, key: np.int64) -> np.int64:
    """The slot that holds the key, or the empty one where it belongs."""
    mask = len(slots) - 1
    slot = ((key ^ key >> 29) * GOLDEN >> 32) & mask
    while slots[slot] != ABSENT and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _add(
    slots: np.ndarray, keys: np.ndarray, size: int, given: np.ndarray, numbers: np.ndarray, firsts: np.ndarray
) -> int:
    new = 0
    for i in range(len(given)):
        slot = _probe(slots, keys, given[i])
        if slots[slot] == ABSENT:
            slots[slot], keys[size + new], firsts[new] = size + new, given[i], i
            new += 1
        numbers[i] = slots[slot]
    return new


@kernel
def _find_pairs(
    slots: np.ndarray, keys: np.ndarray, high: np.ndarray, low: np.ndarray, numbers: np.ndarray, base: int
) -> None:
    for i in range(len(numbers)):
        key = np.int64(high[i]) << 32 | np.int64(low[i])
        number = ABSENT if key < 0 else slots[_probe(slots, keys, key)]
        numbers[i] = ABSENT if number == ABSENT else base + number
