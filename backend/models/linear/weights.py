"""A number for each n-gram and column. With many labels, most n-grams only have one for a few of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.errors import Damaged
from sentilab.backend.models.base import Arrays
from sentilab.backend.text.ngrams import Bags


@dataclass(frozen=True)
class Weights:
    """Dense, or in compressed sparse rows. There, n-gram n has values[starts[n]:starts[n + 1]], in rising columns."""

    values: np.ndarray  # float32; [n-gram, column] if it is dense
    width: int
    starts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    columns: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint16))

    @classmethod
    def dense(cls, values: np.ndarray) -> "Weights":
        return cls(np.ascontiguousarray(values, np.float32), values.shape[1])

    def __len__(self) -> int:
        return len(self.values) if self._is_dense else len(self.starts) - 1

    def like(self, values: np.ndarray) -> "Weights":
        return replace(self, values=values)

    def by_ngram(self, numbers: np.ndarray) -> np.ndarray:
        """A number for each n-gram, in a shape that lines up with `values`."""
        return numbers[:, None] if self._is_dense else np.repeat(numbers, np.diff(self.starts))

    def by_column(self, numbers: np.ndarray) -> np.ndarray:
        return numbers if self._is_dense else numbers[self.columns]

    def ngram_sums(self) -> np.ndarray:
        if self._is_dense:
            return np.einsum("nc->n", self.values)  # quicker than `sum` along a short axis
        sums = np.zeros(len(self), np.float32)
        sums[self._filled] = np.add.reduceat(self.values, self.starts[self._filled])
        return sums

    def bag_sums(self, bags: Bags, rows: np.ndarray | None = None) -> np.ndarray:
        """[row, column], for the given rows or all."""
        rows = np.arange(len(bags)) if rows is None else rows
        sums = np.zeros((len(rows), self.width), np.float32)
        _add_bags(bags.nodes, bags.offsets, rows, self.values.reshape(-1), self.starts, self.columns, sums)
        return sums

    def of_ngrams(self, nodes: np.ndarray) -> np.ndarray:
        """[n-gram, column], dense."""
        return self.bag_sums(Bags(nodes.astype(np.int32), np.arange(len(nodes) + 1)))

    def by_columns(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each column, the n-grams that have a value in it, and those values."""
        if self._is_dense:
            nodes = np.arange(len(self))
            return [(nodes, column) for column in self.values.T]
        nodes, order = self.by_ngram(np.arange(len(self), dtype=np.int32)), np.argsort(self.columns, kind="stable")
        cuts = np.cumsum(np.bincount(self.columns, minlength=self.width))[:-1]
        return [(nodes[places], self.values[places]) for places in np.split(order, cuts)]

    def to_arrays(self) -> Arrays:
        return {"weights": self.values} | ({} if self._is_dense else {"starts": self.starts, "columns": self.columns})

    @classmethod
    def from_arrays(cls, arrays: Arrays, width: int) -> "Weights":
        if "starts" not in arrays:
            return cls.dense(arrays["weights"])
        values, starts, columns = arrays["weights"], arrays["starts"], arrays["columns"]
        lengths = np.diff(starts, prepend=0)
        if not (starts[-1] == len(values) == len(columns) and lengths.min() >= 0 and columns.max(initial=0) < width):
            raise Damaged("the weights do not match their columns")  # the kernels do not check their indices
        return cls(values, width, starts, columns)

    @property
    def _is_dense(self) -> bool:
        return not len(self.starts)

    @cached_property
    def _filled(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.starts))


@kernel
def _add_bags(
    nodes: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    for at in range(len(rows)):
        add_bag(nodes[offsets[rows[at]] : offsets[rows[at] + 1]], values, starts, columns, sums[at])


@kernel
def add_bag(bag: np.ndarray, values: np.ndarray, starts: np.ndarray, columns: np.ndarray, sums: np.ndarray) -> None:
    """Unsigned indices spare Numba the test for negative ones. An n-gram that has every column adds up as a vector."""
    width = np.uint64(len(sums))
    if width == 1:
        sums[0] += total(bag, values)
        return
    for node in bag:
        start, end = np.uint64(node) * width, np.uint64(node + 1) * width
        if len(starts):
            start, end = np.uint64(starts[np.uint32(node)]), np.uint64(starts[np.uint32(node + 1)])
        if end - start == width:
            for column in range(width):
                sums[column] += values[start + column]
        else:
            for place in range(start, end):
                sums[columns[place]] += values[place]


@kernel
def total(places: np.ndarray, values: np.ndarray) -> np.float32:
    added = np.float32(0)
    for place in places:
        added += values[np.uint32(place)]
    return added


@kernel
def find_places(
    bag: np.ndarray, starts: np.ndarray, columns: np.ndarray, width: int, column: int, places: np.ndarray
) -> np.ndarray:
    """Where the bag's n-grams have their values for one column. `places` is scratch space."""
    if width == 1:
        return bag
    count = 0
    for node in bag:
        place = node * width + column
        if len(starts):
            place, end = starts[node], starts[node + 1]
            size = end - place
            if size == width:
                place += column
            else:
                while size > 1:  # a binary search
                    place += size // 2 if columns[np.uint64(place + size // 2)] <= column else 0
                    size -= size // 2
                if not size or columns[np.uint64(place)] != column:
                    continue
        places[count] = place
        count += 1
    return places[:count]
