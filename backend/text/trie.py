"""N-grams of any symbols, counted exactly.

Every n-gram is a node. The first nodes are the symbols themselves, and each later one is a shorter n-gram and one more
symbol. A sequence is a flat array of symbols in which no n-gram crosses a BREAK, and it ends in one.
"""

import numpy as np

from backend.compiled import kernel
from backend.cpus import in_parallel, thread_count
from backend.text.table import ABSENT, Table

BREAK = -1


class Trie:
    def __init__(self, symbols: int, keys: np.ndarray | None = None) -> None:
        """`keys` has `prefix node << 32 | last symbol` for each longer n-gram, shortest first."""
        self.symbols = symbols
        self._table = Table()
        self._table.add(np.empty(0, np.int64) if keys is None else keys)

    def __len__(self) -> int:
        return self.symbols + self._table.size

    @property
    def keys(self) -> np.ndarray:
        return self._table.keys

    @classmethod
    def grow(cls, sequence: np.ndarray, longest: np.ndarray, least_count: int) -> "Trie":
        """The n-grams that occur often enough. `longest` limits their length, by their first symbol."""
        trie, nodes = cls(len(longest)), sequence
        for order in range(2, longest.max(initial=1) + 1):
            if order > 2:
                nodes = trie.extend(nodes, sequence, order - 1, threads=thread_count())
            keys = np.empty(len(sequence), np.int64)
            keys = keys[: _candidates(nodes, sequence, longest, order, keys)]
            keys.sort()
            trie._table.add(keys[: _keep_repeated(keys, least_count)])
        return trie

    def extend(self, nodes: np.ndarray, sequence: np.ndarray, order: int, threads: int = 1) -> np.ndarray:
        """The node of `order` symbols that starts at each position, or ABSENT, given those one shorter."""
        longer = np.full(len(sequence), ABSENT, np.int32)
        reach = max(0, len(sequence) - order + 1)
        parts = zip(*(np.array_split(a[:reach], threads) for a in (nodes, sequence[order - 1 :], longer)), strict=True)
        list(in_parallel(lambda part: self._table.find_pairs(part[0], part[1], part[2], self.symbols), parts))
        return longer

    def walk(self, sequence: np.ndarray) -> list[np.ndarray]:
        """For each order from 1, the node that starts at each position."""
        layers = [sequence]
        for order in range(2, len(self.bounds)):
            layers.append(self.extend(layers[-1], sequence, order))
        return layers

    @property
    def bounds(self) -> list[int]:
        """Nodes of order n lie between bounds[n - 1] and bounds[n]."""
        bounds = [0, self.symbols]
        while bounds[-1] < len(self):
            bounds.append(self.symbols + int(np.searchsorted(self.keys, bounds[-1] << 32)))
        return bounds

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


@kernel
def _candidates(nodes: np.ndarray, sequence: np.ndarray, longest: np.ndarray, order: int, keys: np.ndarray) -> int:
    """An n-gram can only be frequent if both of the shorter n-grams in it are."""
    count = 0
    for i in range(len(sequence) - order + 1):
        keys[count] = np.int64(nodes[i]) << 32 | np.int64(sequence[i + order - 1])
        count += (nodes[i] >= 0) & (nodes[i + 1] >= 0) & (longest[sequence[i]] >= order)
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
