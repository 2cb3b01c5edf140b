"""A hash table that numbers 64-bit keys in order of arrival. Tokens and n-grams both get their ids from it."""

import numpy as np

from sentilab.backend.compiled import kernel

ABSENT = -1
GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio, as a signed integer
KEY, NUMBER = 0, 1  # side by side in a slot, so that a probe misses the cache only once
KEYS_IN_STEP = 1024


class Table:
    def __init__(self, first_number: int = 0) -> None:
        self._first_number, self._size = first_number, 0
        self._slots = np.full((2, 2), ABSENT, np.int64)

    def add(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each key's number, and where each new key first stands."""
        if 2 * (self._size + len(keys)) > len(self._slots):
            old, self._slots = self._slots, np.full((2 << (self._size + len(keys)).bit_length(), 2), ABSENT, np.int64)
            _move(old, self._slots)
        numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        new = _add(self._slots, self._first_number + self._size, keys, numbers, firsts)
        self._size += new
        return numbers, firsts[:new]

    def find_pairs(self, high: np.ndarray, low: np.ndarray, numbers: np.ndarray) -> None:
        """Fill in the number of each key `high << 32 | low`, or ABSENT. A negative half is never found."""
        _find_pairs(self._slots, high, low, numbers, *np.empty((4, KEYS_IN_STEP), np.int64))


@kernel
def _hashed(key: np.int64) -> np.int64:
    return (key ^ key >> 29) * GOLDEN >> 32


@kernel
def _probe(slots: np.ndarray, key: np.int64) -> np.uint32:
    """The slot that holds the key, or the empty one where it belongs."""
    slot = np.uint32(_hashed(key) & (len(slots) - 1))
    while slots[slot, KEY] != key and slots[slot, NUMBER] != ABSENT:
        slot = np.uint32((slot + 1) & (len(slots) - 1))
    return slot


@kernel
def _move(old: np.ndarray, slots: np.ndarray) -> None:
    for at in range(len(old)):
        if old[at, NUMBER] != ABSENT:
            slot = _probe(slots, old[at, KEY])
            slots[slot, KEY], slots[slot, NUMBER] = old[at, KEY], old[at, NUMBER]


@kernel
def _add(slots: np.ndarray, next_number: int, keys: np.ndarray, numbers: np.ndarray, firsts: np.ndarray) -> int:
    new = 0
    for i in range(len(keys)):
        slot = _probe(slots, keys[i])
        if slots[slot, NUMBER] == ABSENT:
            slots[slot, KEY], slots[slot, NUMBER], firsts[new] = keys[i], next_number + new, i
            new += 1
        numbers[i] = slots[slot, NUMBER]
    return new


@kernel
def _find_pairs(
    slots: np.ndarray,
    high: np.ndarray,
    low: np.ndarray,
    numbers: np.ndarray,
    wanted: np.ndarray,
    places: np.ndarray,
    found_keys: np.ndarray,
    found_numbers: np.ndarray,
) -> None:
    """Many keys probe in step, without branches, so that the processor waits for many cache misses at once.

    The last four arrays are scratch space for the keys that are still being looked for.
    """
    for start in range(0, len(numbers), len(wanted)):
        count, step = np.uint64(0), 0
        for i in range(np.uint64(start), np.uint64(min(len(numbers), start + len(wanted)))):
            key = np.int64(high[i]) << 32 | np.int64(low[i])
            wanted[count], places[count], numbers[i] = key, i, ABSENT
            count += np.uint64(key >= 0)
        while count:
            for j in range(count):
                slot = np.uint32((_hashed(wanted[j]) + step) & (len(slots) - 1))
                found_keys[j], found_numbers[j] = slots[slot, KEY], slots[slot, NUMBER]
            left = np.uint64(0)
            for j in range(count):
                key, place, number = wanted[j], places[j], found_numbers[j]
                wanted[left], places[left], numbers[np.uint64(place)] = key, place, number
                left += np.uint64((number != ABSENT) & (found_keys[j] != key))
            count, step = left, step + 1
