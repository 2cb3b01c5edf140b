"""The head of `embed` where a text can have several labels: kernel ridge regression, with the labels' names as a hint.

One solve serves all labels. It is quicker than a probe for each, and more accurate, since a label's texts seldom form
one cloud. The kernel is taken at a sample of the rows (Williams and Seeger 2001).
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from sentilab.backend.models.encoder.model import KernelHead, unit
from sentilab.backend.targets.base import marked

LANDMARKS, RIDGE, JITTER = 2500, 0.3, 1e-3
ROWS_AT_ONCE = 4096


def fit_kernel_head(vectors: np.ndarray, y: np.ndarray, row_weights: np.ndarray, names: np.ndarray) -> KernelHead:
    """`names` has a vector for each label. How much a text's likeness to those counts is fitted too."""
    centre, labels = vectors.mean(axis=0), len(names)
    landmarks = unit(vectors[np.random.default_rng(0).permutation(len(vectors))[:LANDMARKS]] - centre)
    blank = np.zeros(labels, np.float32)
    head = KernelHead(
        np.zeros((len(landmarks), labels), np.float32),
        blank,
        centre,
        landmarks,
        unit(names - names.mean(axis=0)),
        blank,
    )
    system = RIDGE * head.features(landmarks + centre)[0].astype(np.float64) + JITTER * np.eye(len(landmarks))
    with_truth, with_names = np.zeros((2, len(landmarks), labels))
    agreement = size = 0.0
    for start in range(0, len(y), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        roots = np.sqrt(row_weights[rows, None], dtype=np.float64)  # in 32 bits, like rows leave no solution
        features, likeness, truth = (roots * part for part in (*head.features(vectors[rows]), marked(y[rows], labels)))
        system += features.T @ features
        with_truth += features.T @ truth
        with_names += features.T @ likeness
        agreement, size = agreement + float((likeness * truth).sum()), size + float((likeness**2).sum())
    factor = cho_factor(system)
    for_truth, for_names = cho_solve(factor, with_truth), cho_solve(factor, with_names)
    gain = max(0.0, agreement - np.vdot(with_names, for_truth)) / (
        max(0.0, size - np.vdot(with_names, for_names)) + RIDGE
    )
    weights = (for_truth - gain * for_names).astype(np.float32)
    return replace(head, weights=weights, name_weights=np.full(labels, gain, np.float32))
