"""A linear support vector machine for each label against the rest, by dual coordinate descent (Hsieh et al. 2008).

The loss is the squared hinge. There is no learning rate: each step solves one row's dual variable exactly.
"""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.models.base import Arrays
from sentilab.backend.text.ngrams import Bags, add_row

BIAS_SPREAD = 0.03


@dataclass(frozen=True)
class Problem:
    bags: Bags
    signs: np.ndarray  # float32 [row, column]: 1 where the column is the row's label, else -1
    row_weights: np.ndarray
    centre: np.ndarray  # [n-gram, column]: the weights that regularisation pulls towards
    spread: np.ndarray  # [n-gram, column]: how freely each weight may leave its centre, as a variance
    mass: np.ndarray
    norms: np.ndarray


class Solver:
    """It learns from the rows that have signs, and moves the problem's centre in place."""

    def __init__(self, problem: Problem, c: float) -> None:
        self.problem = problem
        self.weights, self.bias = problem.centre, np.zeros(problem.signs.shape[1], np.float32)
        self.duals = np.zeros_like(problem.signs)
        rows = np.arange(len(problem.signs))
        self._curvature = problem.bags.sums(problem.spread, rows) * problem.norms[rows] ** 2
        self._slack = (0.5 / (c * problem.row_weights)).astype(np.float32)

    def state(self) -> Arrays:
        return {"weights": self.weights, "bias": self.bias, "duals": self.duals}

    def learn(self, rows: np.ndarray) -> np.ndarray:
        """Take a step on each row. Returns the scores that they had just before."""
        p = self.problem
        scores = np.zeros((len(rows), len(self.bias)), np.float32)
        _sweep(
            p.bags.nodes, p.bags.offsets, rows, p.signs, p.norms, p.spread, self._curvature,
            self._slack, self.weights, self.bias, self.duals, scores,
        )  # fmt: skip
        return scores

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self.problem.bags.sums(self.weights, rows) * self.problem.norms[rows] + self.bias


@kernel
def _sweep(
    nodes: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    signs: np.ndarray,
    norms: np.ndarray,
    spread: np.ndarray,
    curvature: np.ndarray,
    slack: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    duals: np.ndarray,
    scores: np.ndarray,
) -> None:
    for at in range(len(rows)):
        row = rows[at]
        bag, norm = nodes[offsets[row] : offsets[row + 1]], norms[row, 0]
        add_row(bag, weights, scores[at])
        for column in range(len(bias)):
            score = scores[at, column] = scores[at, column] * norm + bias[column]
            gradient = signs[row, column] * score - 1 + duals[row, column] * slack[row]
            change = max(-duals[row, column], -gradient / (curvature[row, column] + BIAS_SPREAD + slack[row]))
            if change != 0:
                duals[row, column] += change
                bias[column] += change * signs[row, column] * BIAS_SPREAD
                step = np.float32(change * signs[row, column] * norm)
                for node in bag:
                    weights[np.uint32(node), column] += step * spread[np.uint32(node), column]
