"""A linear support vector machine for each label against the rest, by dual coordinate descent (Hsieh et al. 2008).

The loss is the squared hinge. There is no learning rate: each step solves one row's dual variable exactly.
"""

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.models.base import Arrays
from sentilab.backend.models.linear.prior import Prior
from sentilab.backend.text.ngrams import Bags, add_row

BIAS_VARIANCE = 0.03  # the bias's prior has this variance, and a mean of 0


class Svm:
    """It trains on as many of the bags as have `signs`. Its weights are the prior's means, moved in place."""

    def __init__(self, bags: Bags, signs: np.ndarray, row_weights: np.ndarray, prior: Prior, c: float) -> None:
        self.bags, self.signs, self.prior = bags, signs, prior
        self.weights, self.bias = prior.means, np.zeros(signs.shape[1], np.float32)
        self.duals = np.zeros_like(signs)
        rows = np.arange(len(signs))
        # The dual's Hessian has Q + D on its diagonal: Q = sum(variances) / norm², and D = 1 / (2 C weight).
        self._q = bags.sums(prior.variances, rows) * prior.inverse_norms[rows] ** 2
        self._d = (0.5 / (c * row_weights)).astype(np.float32)

    def state(self) -> Arrays:
        return {"weights": self.weights, "bias": self.bias, "duals": self.duals}

    def update(self, rows: np.ndarray) -> np.ndarray:
        """Take a step on each row. Returns the scores that they had just before."""
        scores = np.zeros((len(rows), len(self.bias)), np.float32)
        _update(
            self.bags.nodes, self.bags.offsets, rows, self.signs, self.prior.inverse_norms, self.prior.variances,
            self._q, self._d, self.weights, self.bias, self.duals, scores,
        )  # fmt: skip
        return scores

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self.bags.sums(self.weights, rows) * self.prior.inverse_norms[rows] + self.bias


@kernel
def _update(
    nodes: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    signs: np.ndarray,
    inverse_norms: np.ndarray,
    variances: np.ndarray,
    q: np.ndarray,
    d: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    duals: np.ndarray,
    scores: np.ndarray,
) -> None:
    for at in range(len(rows)):
        row = rows[at]
        bag, inverse_norm = nodes[offsets[row] : offsets[row + 1]], inverse_norms[row, 0]
        add_row(bag, weights, scores[at])
        for column in range(len(bias)):
            score = scores[at, column] = scores[at, column] * inverse_norm + bias[column]
            gradient = signs[row, column] * score - 1 + duals[row, column] * d[row]
            change = max(-duals[row, column], -gradient / (q[row, column] + BIAS_VARIANCE + d[row]))
            if change != 0:
                duals[row, column] += change
                bias[column] += change * signs[row, column] * BIAS_VARIANCE
                step = np.float32(change * signs[row, column] * inverse_norm)
                for node in bag:
                    weights[np.uint32(node), column] += step * variances[np.uint32(node), column]
