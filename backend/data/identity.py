"""What tells a row from all others, whatever happens to its label and to the rows around it."""

import numpy as np
import pyarrow as pa
import xxhash

ROWS_AT_ONCE = 4096


def text_hashes(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The XXH3 of each text's UTF-8."""
    hashes, encoded = np.empty(len(texts), np.uint64), texts.cast(pa.binary())
    for start in range(0, len(texts), ROWS_AT_ONCE):
        block = slice(start, start + ROWS_AT_ONCE)
        hashes[block] = list(map(xxhash.xxh3_64_intdigest, encoded[block].to_pylist()))
    return hashes


def row_ids(texts: pa.ChunkedArray, positions: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """A hash of each row's text, and of how many rows before it in its split have the same text."""
    hashes = text_hashes(texts)
    order = np.lexsort((positions, splits, hashes))
    is_first = np.append(True, (np.diff(hashes[order]) != 0) | (np.diff(splits[order]) != 0))
    places, occurrences = np.arange(len(order)), np.empty(len(order), np.uint64)
    occurrences[order] = places - np.maximum.accumulate(places * is_first)
    return hashes + scrambled(occurrences)


def find_ids(wanted: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The index in `ids` of each wanted id, or -1."""
    _, found, where = np.intersect1d(wanted, ids, return_indices=True)
    indices = np.full(len(wanted), -1)
    indices[found] = where
    return indices


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64's output function. numpy's generators may change with its version, and ids and splits must not."""
    numbers = (numbers ^ numbers >> 30) * 0xBF58476D1CE4E5B9
    numbers = (numbers ^ numbers >> 27) * 0x94D049BB133111EB
    return numbers ^ numbers >> 31
