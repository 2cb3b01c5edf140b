"""Which texts teach a model most. The constants were chosen on training rows; see docs/labelling.md."""

from collections.abc import Callable

import numpy as np

SPREAD_PER_LABEL, LEAST_SPREAD, MOST_SPREAD = 2.6, 20, 400  # texts to ask for before any model is trusted
BATCH, CANDIDATES_PER_TEXT = 25, 20
LLOYD_STEPS = 15


def spread_size(labels: int) -> int:
    return int(np.clip(SPREAD_PER_LABEL * labels, LEAST_SPREAD, MOST_SPREAD))


def random_rows_due(answers: int) -> int:
    """How many of the answers should be for rows drawn at random: a third of the first 90, and a tenth in the end."""
    return max(min(answers // 3, 30), answers // 10)


def clusters(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """By k-means: each vector's cluster, and the most typical vector of each, the largest cluster first."""
    from sklearn.cluster import kmeans_plusplus

    count = min(count, len(vectors))
    centres, _ = kmeans_plusplus(vectors, count, random_state=0, n_local_trials=2)
    members = np.zeros(len(vectors), np.int64)
    for _ in range(LLOYD_STEPS):
        members = (vectors @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        is_member = (members == np.arange(count)[:, None]).astype(np.float32)
        centres = is_member @ vectors / is_member.sum(axis=1, keepdims=True).clip(min=1)
    sizes = np.bincount(members, minlength=count)
    order = np.lexsort([-np.einsum("vd,vd->v", vectors, centres[members]), members, -sizes[members]])
    return members, order[np.diff(members[order], prepend=-1) != 0]


def unsure_and_varied(margins: np.ndarray, vectors_of: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """Of the texts with the smallest margins, one from each cluster (Zhdanov 2019). Then the others, by margin."""
    count = max(count, BATCH)
    unsure = np.argsort(margins, kind="stable")[: min(count * CANDIDATES_PER_TEXT, max(count, len(margins) // 8))]
    _, typical = clusters(vectors_of(unsure), min(count, MOST_SPREAD))
    return np.append(unsure[typical], np.delete(unsure, typical))
