"""A linear probe: logistic regression on an encoder's vectors."""

import numpy as np
from scipy.optimize import minimize

from sentilab.backend.models.encoder.model import Head
from sentilab.backend.targets.base import Target

C_PER_LABEL = 0.5  # the inverse strength of regularisation; the more labels, the finer their differences
C_FOR_SEVERAL = 4.0  # each label is then a question of its own
BIAS_SCALE = 0.5
MOST_STEPS = 50


def centre_and_spread(vectors: np.ndarray) -> tuple[np.ndarray, float]:
    """Most of a vector is what all texts share. Without that, every encoder's vectors get one scale."""
    centre = vectors.mean(axis=0)
    return centre, max(float(np.sqrt(((vectors - centre) ** 2).sum(axis=1).mean())), 1e-6)


def fit_probe(target: Target, vectors: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> Head:
    labels, (centre, spread) = len(target.labels), centre_and_spread(vectors)
    features = np.hstack([(vectors - centre) / spread, np.full((len(y), 1), BIAS_SCALE, np.float32)])
    truth, penalty = (
        target.indicators(y, np.arange(labels)),
        1 / (C_PER_LABEL * labels if target.exclusive else C_FOR_SEVERAL),
    )
    offsets = (
        np.float32(0) if target.exclusive else target.logits(target.class_priors(y, row_weights)).astype(np.float32)
    )

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, labels).astype(np.float32)
        probabilities = target.probabilities(features @ weights + offsets)
        loss = (row_weights * target.log_loss(probabilities, truth)).sum(dtype=np.float64) + penalty * flat @ flat / 2
        gradient = features.T @ ((probabilities - truth) * row_weights[:, None]) + penalty * weights
        return loss / len(y), gradient.ravel().astype(np.float64) / len(y)

    options = {"maxiter": MOST_STEPS, "ftol": 1e-5, "gtol": 0}
    found = minimize(
        loss_and_gradient, np.zeros(features.shape[1] * labels), jac=True, method="L-BFGS-B", options=options
    )
    weights = found.x.reshape(-1, labels)
    return Head(
        (weights[:-1] / spread).astype(np.float32),
        (offsets + weights[-1] * BIAS_SCALE - centre @ weights[:-1] / spread).astype(np.float32),
    )


def sample_with_every_label(strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Sorted rows: a random `count`, and two of each label. A larger sample holds a smaller one."""
    order = np.random.default_rng(seed).permutation(len(strata))
    of_each = [order[strata[order] == stratum][:2] for stratum in np.unique(strata)]
    return np.unique(np.concatenate([order[:count], *of_each]))
