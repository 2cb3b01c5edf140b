"""Calibration where a text can have several labels: Platt's scaling for each, shrunk towards one for all.

That one has a knee. A single slope would be set by the many low scores, and be wrong for the few that decide.
"""

from dataclasses import replace

import numpy as np

from sentilab.backend.models.calibration import MOST_CELLS, Calibration
from sentilab.backend.targets.base import Target, marked
from sentilab.backend.targets.multi_label import sigmoid

OWN_SCALE_PRECISION, OWN_SHIFT_PRECISION = 400.0, 20.0
KNEE = 1.5  # cells above it, for each true one
SPARSE = 0.05  # a larger share of true cells needs no knee
LEAST_SCALE = 0.05
SAMPLED_CELLS = 30_000  # cells, and as many of the highest


def calibration_for(
    target: Target, scores: np.ndarray, y: np.ndarray, lengths: np.ndarray, weights: np.ndarray, label_rows: np.ndarray
) -> Calibration:
    if target.exclusive:
        return Calibration.fit(scores, y, lengths, weights, label_rows)
    some = np.random.default_rng(0).permutation(len(y))[: max(1, MOST_CELLS // scores.shape[1])]
    scores, lengths, weights = scores[some].astype(np.float32), lengths[some].clip(min=1), weights[some]
    truth = marked(y[some], scores.shape[1])

    knee, spread = float(np.quantile(scores, 1 - min(0.5, KNEE * truth.mean()))), float(scores.std()) + 1e-6
    rows, labels, cell_weights = _informative_cells(scores, truth, weights)
    standard = (scores[rows, labels] - knee) / spread
    scale, bend, shift = logistic_fit(
        [standard, standard.clip(max=0) * (truth.mean() < SPARSE)], truth[rows, labels], cell_weights, [1.0, 0.0]
    )
    scale = max(scale, LEAST_SCALE)
    scale, bend = scale / spread, max(bend, LEAST_SCALE - scale) / spread
    common = Calibration(
        float(np.log(scale)), 0.0, int(lengths.min()), int(lengths.max()), knee=knee, bend=bend / scale
    )
    shift -= scale * knee
    scales, shifts = _for_each_label(
        common.logits(scores, lengths).astype(np.float32) + np.float32(shift), truth, weights
    )
    return replace(common, shifts=(shifts + scales * shift).tolist(), scales=scales.tolist())


def _informative_cells(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rows, labels and weights of the true and the high cells, and of a sample that stands for the many others."""
    step = 1 + scores.size // SAMPLED_CELLS
    is_kept = truth | (scores >= np.quantile(scores.ravel()[::step], 1 - 1 / step))
    rows, labels = np.nonzero(is_kept | (np.random.default_rng(0).random(scores.shape, np.float32) < 1 / step))
    return rows, labels, weights[rows] * np.where(is_kept[rows, labels], 1, step)


def logistic_fit(
    features: list[np.ndarray], truth: np.ndarray, weights: np.ndarray, priors: list[float]
) -> list[float]:
    """A weight for each standardised feature, and an intercept, by Newton's method. Few rows keep to the `priors`."""
    design, share = np.column_stack([*features, np.ones(len(truth))]), (weights @ truth + 1) / (weights.sum() + 2)
    means = np.array([*priors, np.log(share / (1 - share))])
    parameters, precisions = means * ([0.0] * len(priors) + [1.0]), np.array([1.0] * len(priors) + [0.1])
    for _ in range(60):
        probabilities = sigmoid(design @ parameters)
        gradient = design.T @ (weights * (probabilities - truth)) + precisions * (parameters - means)
        step = np.linalg.solve(
            (design.T * (weights * probabilities * (1 - probabilities))) @ design + np.diag(precisions), gradient
        )
        parameters -= step / max(1.0, np.abs(design @ step).max() / 4)
        if np.abs(step).max() < 1e-3:
            break
    return parameters.tolist()


def _for_each_label(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label's own scale and shift, by Newton's method."""
    scales, shifts = np.ones(logits.shape[1], np.float32), np.zeros(logits.shape[1], np.float32)
    for _ in range(6):
        probabilities = sigmoid(logits * scales + shifts)
        errors, curvatures = probabilities - truth, probabilities * (1 - probabilities)
        scale_gradient = weights @ (errors * logits) + OWN_SCALE_PRECISION * (scales - 1)
        shift_gradient = weights @ errors + OWN_SHIFT_PRECISION * shifts
        a, b = weights @ (curvatures * logits * logits) + OWN_SCALE_PRECISION, weights @ (curvatures * logits)
        c = weights @ curvatures + OWN_SHIFT_PRECISION
        scales = (scales - ((c * scale_gradient - b * shift_gradient) / (a * c - b * b)).clip(-0.3, 0.3)).clip(min=0.1)
        shifts = shifts - ((a * shift_gradient - b * scale_gradient) / (a * c - b * b)).clip(-1, 1)
    return scales.astype(np.float64), shifts.astype(np.float64)
