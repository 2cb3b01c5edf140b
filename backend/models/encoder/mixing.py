"""How much the n-grams and the encoder each count, from their logits for held-out rows."""

from typing import NamedTuple

import numpy as np

from sentilab.backend.models.calibration import Calibration
from sentilab.backend.targets.base import Target

PRIOR_SHARE, PRIOR_STRENGTH = 0.25, 20.0  # of the n-grams; a few rows move it little
SHARES = np.linspace(0, 1, 11)


class Weights(NamedTuple):
    ngram: float
    head: float
    ngram_share: float


def weigh(target: Target, ngram: np.ndarray, head: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> Weights:
    """The mix with the least log-loss, at its best temperature."""
    if not len(y):
        return Weights(PRIOR_SHARE, 1 - PRIOR_SHARE, PRIOR_SHARE)
    ngram_unit, head_unit = (1 / ((x - x.mean(axis=1, keepdims=True)).std() + 1e-6) for x in (ngram, head))
    truth = target.indicators(y, np.arange(len(target.labels)))

    def trial(share: float) -> tuple[float, Weights]:
        logits = share * ngram_unit * ngram + (1 - share) * head_unit * head
        scale = best_scale(logits, y, row_weights)
        loss = -(row_weights * np.log(target.probabilities(logits * scale)[truth] + 1e-12)).sum()
        weights = Weights(float(scale * share * ngram_unit), float(scale * (1 - share) * head_unit), share)
        return loss + PRIOR_STRENGTH * (share - PRIOR_SHARE) ** 2, weights

    return min(map(trial, SHARES.tolist()))[1]


def best_scale(logits: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> float:
    return float(np.exp(Calibration.fit(logits, y, np.ones(len(y)), row_weights).level)) if len(y) else 1.0
