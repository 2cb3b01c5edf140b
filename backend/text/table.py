"""A hash table that numbers 64-bit keys in order of arrival. Tokens and n-grams both get their ids from it."""

import numpy as np

from sentilab.backend.compiled import kernel

ABSENT = -1  # every bit is set, so `x | n >> 31` is ABSENT if n is, and else x
GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio, as a signed integer


class Table:
    def __init__(self) -> None:
        self.size = 0
        self._keys = np.zeros(1, np.int64)
        self._slots = np.full(4, ABSENT, np.int32)  # positions in `_keys`: four bytes each, to stay in the cache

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
        _find_pairs(
            self._slots, self._keys, high, low, numbers, base, np.empty(2048, np.int64), np.empty(2048, np.uint32)
        )


@kernel
def _home(slots: np.ndarray, key: np.int64) -> np.uint32:
    return np.uint32(((key ^ key >> 29) * GOLDEN >> 32) & (len(slots) - 1))


@kernel
def _probe(slots: np.ndarray, keys: np.ndarray, key: np.int64) -> np.uint32:
    """The slot that holds the key, or the empty one where it belongs."""
    slot = _home(slots, key)
    while slots[slot] != ABSENT and keys[np.uint32(slots[slot])] != key:
        slot = np.uint32((slot + 1) & (len(slots) - 1))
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
    slots: np.ndarray,
    keys: np.ndarray,
    high: np.ndarray,
    low: np.ndarray,
    numbers: np.ndarray,
    base: int,
    wanted: np.ndarray,
    places: np.ndarray,
) -> None:
    """A few thousand keys probe in step, without branches, so that the processor waits for many cache misses at once.

    `wanted` and `places` are scratch space for the keys that are still being looked for.
    """
    for start in range(0, len(numbers), len(wanted)):
        count, step = np.uint64(0), 0
        for i in range(np.uint64(start), np.uint64(min(len(numbers), start + len(wanted)))):
            key = np.int64(high[i]) << 32 | np.int64(low[i])
            wanted[count], places[count], numbers[i] = key, i, ABSENT
            count += np.uint64(key >= 0)
        while count:
            for j in range(count):
                numbers[places[j]] = slots[np.uint32((_home(slots, wanted[j]) + step) & (len(slots) - 1))]
            left = np.uint64(0)
            for j in range(count):
                key, place = wanted[j], places[j]
                number = numbers[place]
                wanted[left], places[left], numbers[place] = key, place, (base + number) | number >> 31
                left += np.uint64((number != ABSENT) & (keys[np.uint32(max(number, 0))] != key))
            count, step = left, step + 1
