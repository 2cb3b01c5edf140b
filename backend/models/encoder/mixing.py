"""How much the n-grams and the encoder each count, from their logits for held-out rows."""

from typing import NamedTuple

import numpy as np

from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.platt import calibration_for, logistic_fit
from sentilab.backend.targets.base import Target

PRIOR_SHARE, PRIOR_STRENGTH = 0.25, 20.0  # of the n-grams; a few rows move it little
DECISIVE = 4  # of several labels, only the highest logits count: so many for each true one
SHARES = np.linspace(0, 1, 11)


class Weights(NamedTuple):
    ngram: float
    head: float
    ngram_share: float
    shift: float = 0.0  # of every logit, which matters only where a text can have several labels


def weigh(target: Target, ngram: np.ndarray, head: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> Weights:
    """The mix with the least log-loss, at its best temperature."""
    if not len(y):
        return Weights(PRIOR_SHARE, 1 - PRIOR_SHARE, PRIOR_SHARE)
    centred = (x - x.mean(axis=1 if target.exclusive else None, keepdims=True) for x in (ngram, head))
    ngram_unit, head_unit = (1 / (x.std() + 1e-6) for x in centred)
    truth = target.indicators(y, np.arange(len(target.labels)))

    if not target.exclusive:
        both = ngram * ngram_unit + head * head_unit
        rows, labels = np.nonzero(both >= np.quantile(both, 1 - min(1.0, DECISIVE * max(truth.mean(), 1 / truth.size))))
        features = [(x[rows, labels] - x.mean()) * unit for x, unit in ((ngram, ngram_unit), (head, head_unit))]
        *found, shift = logistic_fit(features, truth[rows, labels], row_weights[rows], [PRIOR_SHARE, 1 - PRIOR_SHARE])
        of_ngram, of_head = np.clip(found, 1e-3, None).tolist()
        scales = float(of_ngram * ngram_unit), float(of_head * head_unit)
        shift -= float(scales[0] * ngram.mean() + scales[1] * head.mean())
        return Weights(*scales, of_ngram / (of_ngram + of_head), shift)

    def trial(share: float) -> tuple[float, Weights]:
        logits = share * ngram_unit * ngram + (1 - share) * head_unit * head
        scale = best_scale(target, logits, y, row_weights)
        loss = row_weights @ target.log_loss(target.probabilities(logits * scale), truth)
        weights = Weights(float(scale * share * ngram_unit), float(scale * (1 - share) * head_unit), share)
        return loss + PRIOR_STRENGTH * (share - PRIOR_SHARE) ** 2, weights

    return min(map(trial, SHARES.tolist()))[1]


def best_scale(target: Target, logits: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> float:
    if not target.exclusive:
        return float(
            np.exp(calibration_for(target, logits, y, np.ones(len(y)), row_weights, np.ones(logits.shape[1])).level)
        )
    return float(np.exp(Calibration.fit(logits, y, np.ones(len(y)), row_weights).level)) if len(y) else 1.0
