"""How often each n-gram occurs under each label, in memory that follows the data and not n-grams times labels."""

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.models.linear.weights import Weights
from sentilab.backend.targets.base import NONE, in_slots
from sentilab.backend.text.ngrams import Bags
from sentilab.backend.text.tokens import offsets_of

WIDESPREAD = 24  # an n-gram that occurs under one label in so many has a place for every label
MOST_IN_FULL_ROWS = 8_000_000


def label_counts(bags: Bags, y: np.ndarray, row_weights: np.ndarray, ngrams: int, labels: int) -> Weights:
    """Of the first `len(y)` bags. A rare n-gram only has places for the labels that it occurs under."""
    if labels <= WIDESPREAD and (labels == 2 or ngrams * labels <= MOST_IN_FULL_ROWS):
        return Weights.dense(bags.totals(y, (ngrams, labels), np.arange(len(y)), row_weights))

    rows, slots = np.nonzero(in_slots(y) != NONE)
    order, sizes = np.argsort(in_slots(y)[rows, slots], kind="stable"), np.zeros(ngrams, np.int64)
    by_label, y = rows[order], in_slots(y)[rows, slots][order]
    _count_labels(bags.nodes, bags.offsets, by_label, y, np.full(ngrams, -1, np.int32), sizes)
    widespread = np.flatnonzero(sizes * WIDESPREAD >= labels)
    sizes[widespread[np.argsort(-sizes[widespread], kind="stable")[: MOST_IN_FULL_ROWS // labels]]] = labels
    starts = offsets_of(sizes)
    counts = Weights(np.zeros(starts[-1], np.float32), labels, starts, np.empty(starts[-1], np.uint16))
    _fill(
        bags.nodes, bags.offsets, by_label, y, row_weights, labels, starts, starts.copy(), counts.columns, counts.values
    )
    return counts


@kernel
def _count_labels(
    nodes: np.ndarray, offsets: np.ndarray, rows: np.ndarray, y: np.ndarray, latest: np.ndarray, sizes: np.ndarray
) -> None:
    for at, row in enumerate(rows):
        for node in nodes[offsets[row] : offsets[row + 1]]:
            sizes[node] += latest[node] != y[at]
            latest[node] = y[at]


@kernel
def _fill(
    nodes: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    labels: int,
    starts: np.ndarray,
    ends: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
) -> None:
    """`y` rises, with a row for each of its labels, so each n-gram's columns do. `ends` is how far each has come."""
    for node in range(len(starts) - 1):
        if starts[node + 1] - starts[node] == labels:
            for label in range(labels):
                columns[starts[node] + label] = label
    for at, row in enumerate(rows):
        for node in nodes[offsets[row] : offsets[row + 1]]:
            if starts[node + 1] - starts[node] == labels:
                counts[starts[node] + y[at]] += row_weights[row]
                continue
            if ends[node] == starts[node] or columns[ends[node] - 1] != y[at]:
                columns[ends[node]] = y[at]
                ends[node] += 1
            counts[ends[node] - 1] += row_weights[row]
