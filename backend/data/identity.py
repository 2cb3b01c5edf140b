"""What tells a row from all others, whatever happens to its label and to the rows around it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

ROWS_AT_ONCE = 4096


def text_hashes(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The XXH3 of each text's UTF-8, without the white space around it."""
    hashes = np.empty(len(texts), np.uint64)
    for start in range(0, len(texts), ROWS_AT_ONCE):
        block = slice(start, start + ROWS_AT_ONCE)
        encoded = pc.utf8_trim_whitespace(texts[block]).cast(pa.binary()).to_pylist()
        hashes[block] = list(map(xxhash.xxh3_64_intdigest, encoded))
    return hashes


def row_ids(hashes: np.ndarray) -> np.ndarray:
    """For rows in their source's order: an id from each one's hash, and from how many rows before it have the same."""
    order = np.argsort(hashes, kind="stable")
    occurrences = np.empty(len(order), np.uint64)
    occurrences[order] = np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])
    return hashes + scrambled(occurrences)


def match_rows(hashes: np.ndarray, labels: np.ndarray, new_hashes: np.ndarray, new_labels: np.ndarray) -> np.ndarray:
    """For each row, the index of the same row in another version of the data, or -1. Labels are given as hashes too.

    Rows with one text are paired by their labels first, so that reordering them is not taken for relabelling.
    """
    indices, is_free = np.full(len(hashes), -1), np.ones(len(new_hashes), np.bool_)
    for keys, new_keys in [(hashes ^ scrambled(labels), new_hashes ^ scrambled(new_labels)), (hashes, new_hashes)]:
        rows, candidates = np.flatnonzero(indices < 0), np.flatnonzero(is_free)
        _, found, where = np.intersect1d(row_ids(keys[rows]), row_ids(new_keys[candidates]), return_indices=True)
        indices[rows[found]], is_free[candidates[where]] = candidates[where], False
    return indices


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """SplitMix64's output function. numpy's generators may change with its version, and ids and splits must not."""
    numbers = (numbers ^ numbers >> 30) * 0xBF58476D1CE4E5B9
    numbers = (numbers ^ numbers >> 27) * 0x94D049BB133111EB
    return numbers ^ numbers >> 31
