"""N-grams of any symbols, counted exactly.

Every n-gram is a node. The first nodes are the symbols themselves, and each later one is a shorter n-gram and one more
symbol. A sequence is a flat array of symbols in which no n-gram crosses a BREAK, and it ends in one.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.cpus import in_parallel, thread_count
from sentilab.backend.progress import Progress
from sentilab.backend.text.table import ABSENT, Table
from sentilab.backend.text.tokens import BLOCK

BREAK = -1


class Trie:
    def __init__(self, symbols: int, keys: np.ndarray | None = None) -> None:
        """`keys` has `prefix node << 32 | last symbol` for each longer n-gram, shortest first."""
        self.symbols, self.keys = symbols, np.empty(0, np.int64)
        self.bounds = [0, symbols]  # the nodes of order n lie between bounds[n - 1] and bounds[n]
        self._tables: list[Table] = []  # one for each order from 2, so that less of the cache is needed at a time
        while keys is not None and len(self.keys) < len(keys):
            self._add_order(keys[len(self.keys) : max(len(self.keys) + 1, np.searchsorted(keys, len(self) << 32))])

    def __len__(self) -> int:
        return self.bounds[-1]

    def _add_order(self, keys: np.ndarray) -> None:
        self._tables.append(Table(len(self)))
        self._tables[-1].add(keys)
        self.keys = np.concatenate([self.keys, keys])
        self.bounds.append(len(self) + len(keys))

    @classmethod
    def grow(cls, sequence: np.ndarray, longest: np.ndarray, least_count: int, progress: Progress) -> "Trie":
        """The n-grams that occur often enough. `longest` limits their length, by their first symbol."""
        trie, nodes = cls(len(longest)), sequence
        for order in range(2, longest.max(initial=1) + 1):
            progress("Finding n-grams", (order - 1) / int(longest.max()))
            if order > 2:
                nodes = trie._extend(nodes, sequence, order - 1, np.empty_like(sequence))
            if order > longest.min():
                nodes = np.where(longest.take(sequence) >= order, nodes, np.int32(ABSENT))
            node_ranges = _node_ranges(nodes, thread_count() if len(nodes) > BLOCK else 1)
            found = in_parallel(partial(_frequent, nodes, sequence, order, least_count), node_ranges)
            if not len(keys := np.concatenate(list(found))):
                break
            trie._add_order(keys)
        return trie

    def walk(self, sequence: np.ndarray) -> np.ndarray:
        """For each order from 1, the node that starts at each position, or ABSENT."""
        layers = np.empty((len(self.bounds) - 1, len(sequence)), np.int32)
        layers[0] = sequence
        for order in range(2, len(layers) + 1):
            self._extend(layers[order - 2], sequence, order, layers[order - 1])
        return layers

    def _extend(self, nodes: np.ndarray, sequence: np.ndarray, order: int, longer: np.ndarray) -> np.ndarray:
        """Fill in the nodes of `order` symbols, given those one shorter."""
        reach = max(0, len(sequence) - order + 1)
        longer[reach:] = ABSENT

        def part(start: int) -> None:
            some = slice(start, min(reach, start + 2 * BLOCK))
            self._tables[order - 2].find_pairs(nodes[some], sequence[order - 1 :][some], longer[some])

        list(in_parallel(part, range(0, reach, 2 * BLOCK)))
        return longer

    def spell(self, node: int) -> list[int]:
        if node < self.symbols:
            return [node]
        prefix, last = divmod(int(self.keys[node - self.symbols]), 1 << 32)
        return [*self.spell(prefix), last]

    def pruned(self, wanted: np.ndarray) -> tuple["Trie", np.ndarray]:
        """A trie with the wanted nodes, their prefixes and all symbols; and which nodes those are."""
        kept, prefixes = wanted.copy(), self.keys >> 32
        kept[: self.symbols] = True
        for _ in self.bounds[3:]:
            kept[prefixes[kept[self.symbols :]]] = True
        longer = kept[self.symbols :]
        keys = (np.cumsum(kept) - 1)[prefixes[longer]] << 32 | self.keys[longer] & 0xFFFFFFFF
        return Trie(self.symbols, keys), kept


def _node_ranges(nodes: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Ranges of nodes that each cover about the same number of positions."""
    sample = np.sort(nodes[::97][nodes[::97] >= 0])
    cuts = sample[np.arange(1, count) * len(sample) // count].tolist() if len(sample) else []
    return list(pairwise([0, *cuts, 2**31]))


def _frequent(
    nodes: np.ndarray, sequence: np.ndarray, order: int, least_count: int, node_range: tuple[int, int]
) -> np.ndarray:
    """The keys of the frequent n-grams whose prefix is in a range. Sorting is quicker than a table this large."""
    keys = np.empty(len(sequence), np.int64)
    keys = keys[: _candidates(nodes, sequence, order, *node_range, keys)]
    keys.sort()
    return keys[: _keep_repeated(keys, least_count)].copy()


@kernel
def _candidates(
    nodes: np.ndarray, sequence: np.ndarray, order: int, low: int, high: int, keys: np.ndarray
) -> np.uint64:
    """An n-gram can only be frequent if both of the shorter n-grams in it are."""
    count, following, last = np.uint64(0), nodes[1:], sequence[order - 1 :]
    for i in range(len(last)):
        keys[count] = np.int64(nodes[i]) << 32 | np.int64(last[i])
        count += np.uint64((low <= nodes[i]) & (nodes[i] < high) & (following[i] >= 0))
    return count


@kernel
def _keep_repeated(keys: np.ndarray, least_count: int) -> int:
    """Move to the front one of each sorted key that occurs often enough."""
    kept = run = 0
    previous = -1
    for key in keys:
        run = run + 1 if key == previous else 1
        keys[kept] = previous = key
        kept += run == least_count
    return kept
