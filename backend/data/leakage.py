"""Rows that give each other's label away: copies, near-copies, and the rows of one group."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.data import arrays
from sentilab.backend.data.identity import text_hashes
from sentilab.backend.data.signatures import ANCHORS, BODY, GROUP, NONE, TAILS, WHOLE


def with_groups(signatures: np.ndarray, groups: pa.ChunkedArray) -> np.ndarray:
    """Groups are told apart without regard to case and outer spaces. A row whose cell is blank is in none."""
    hashes = text_hashes(pc.utf8_lower(groups))
    grouped = signatures.copy()
    grouped[:, GROUP] = np.where(arrays.is_blank(groups), NONE, ~hashes)
    return grouped


def without_groups(signatures: np.ndarray) -> np.ndarray:
    ungrouped = signatures.copy()
    ungrouped[:, GROUP] = NONE
    return ungrouped


def overlapping(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From two sets of signatures: a mask of the rows that have a copy or a member of their group among the others."""
    found = np.hstack([_occur(rows, others[:, ANCHORS]), _occur(rows[:, ANCHORS], others[:, TAILS])])
    return np.count_nonzero(found, axis=1) > 0


def sharing_a_group(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _occur(rows[:, GROUP], others[:, GROUP])


def clusters(signatures: np.ndarray) -> np.ndarray:
    """For each row, a key that it shares with all rows that a chain of copies and groups leads to.

    The key comes from a group if there is one, or else from a text that copies no shorter one. So it does not depend
    on the order of the rows, and a further copy leaves it as it is.
    """
    anchors = signatures[:, ANCHORS]
    holders, columns = np.nonzero(anchors)
    hashes, firsts = np.unique(anchors[holders, columns], return_index=True)
    rows, columns = np.nonzero(_occur(signatures, hashes))
    linked = holders[firsts][np.searchsorted(hashes, signatures[rows, columns])]
    components = _connected(len(signatures), rows, linked)

    bodies, groups = signatures[:, BODY], signatures[:, GROUP]
    is_copy = np.zeros(len(signatures), np.bool_)
    is_copy[rows[(columns >= TAILS.start) & (signatures[rows, columns] != bodies[rows])]] = True
    candidates = np.select([groups != NONE, bodies != NONE], [groups, bodies], signatures[:, WHOLE])
    precedence = np.where(groups != NONE, 0, 1 + is_copy).astype(np.uint64)
    keys = np.full(len(signatures), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(keys, components, precedence << 62 | candidates >> 2)
    return keys[components]


def clusters_for_splitting(signatures: np.ndarray, texts: pa.ChunkedArray) -> np.ndarray:
    """`clusters`, unless chains join most of the rows, as a common "thanks" can join all authors.

    Little could be held out then, so among those only groups and exact copies count. The rest shows as overlap.
    """
    keys = clusters(signatures)
    chained = keys == np.partition(keys, len(keys) // 2)[len(keys) // 2]  # a key of most rows is their median
    if chained.mean() > 0.5:
        groups = signatures[:, GROUP]
        keys[chained] = np.where(groups != NONE, groups, text_hashes(texts))[chained]
    return keys


def _occur(hashes: np.ndarray, among: np.ndarray) -> np.ndarray:
    """`np.isin` for hashes, without NONE. A table of their leading bits rules out most before any search."""
    among = np.sort(among[among != NONE])
    bits = len(among).bit_length() + 4
    possible = np.zeros(1 << bits, np.bool_)
    possible[among >> 64 - bits] = True
    found = possible[hashes >> 64 - bits] & (hashes != NONE)
    doubtful = hashes[found]
    found[found] = among[np.searchsorted(among, doubtful).clip(max=len(among) - 1)] == doubtful
    return found


def _connected(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each node of a graph with these edges, the lowest node of its component."""
    roots = np.arange(count)
    while (apart := roots[first] != roots[second]).any():
        first, second = roots[first[apart]], roots[second[apart]]
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while ((above := roots[roots]) != roots).any():
            roots = above
    return roots
