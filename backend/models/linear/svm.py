"""A linear support vector machine for each label against the rest, by dual coordinate descent (Hsieh et al. 2008).

The loss is the squared hinge. There is no learning rate: each step solves one dual variable exactly. A row only has
such variables for its own label and the few that it is most easily taken for, so they do not grow with the labels.
"""

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.models.base import Arrays
from sentilab.backend.models.linear.model import weight_columns
from sentilab.backend.models.linear.prior import Prior
from sentilab.backend.models.linear.weights import add_bag, find_places, total
from sentilab.backend.text.ngrams import Bags

BIAS_VARIANCE = 0.03  # of the bias's prior, whose mean is the best score for a text without n-grams
RARITY_POWER = 0.6  # a rare label's rows cost more, or they would be too few to fit; calibration undoes the lean
MOST_COLUMNS = 12  # that one row moves


class Svm:
    """It trains on as many of the bags as have a label in `y`. Its weights are the prior's means, moved in place."""

    def __init__(self, bags: Bags, y: np.ndarray, row_weights: np.ndarray, prior: Prior, c: float) -> None:
        self.bags, self.prior, self.weights, self.rows = bags, prior, prior.means, len(y)
        labels = weight_columns(max(2, self.weights.width))
        self.bias = (2 * np.bincount(y, row_weights, labels[-1] + 1)[labels] / row_weights.sum() - 1).astype(np.float32)
        self._own_columns = (y - labels[0]).astype(np.int32)  # -1 for the first of two labels
        totals = np.bincount(y, row_weights)
        costs = c * row_weights * (totals.max() / totals[y]) ** RARITY_POWER
        self._ridges = (0.5 / costs).astype(np.float32)  # what the loss adds to the dual's Hessian
        self._duals = np.zeros((len(y), min(len(labels), MOST_COLUMNS)), np.float32)
        self._columns = np.zeros(self._duals.shape, np.uint16)  # of each dual variable
        self._columns[:, 0] = self._own_columns.clip(min=0)

    def state(self) -> Arrays:
        return {"weights": self.weights.values, "bias": self.bias, "duals": self._duals, "columns": self._columns}

    def update(self, rows: np.ndarray) -> None:
        """Take a step on each row."""
        bags, weights, norm = self.bags, self.weights, self.prior.norm
        longest = (bags.offsets[rows + 1] - bags.offsets[rows]).max(initial=0)
        _update(
            bags.nodes, bags.offsets, rows, self._own_columns, self._ridges, norm.masses, norm.floor,
            weights.starts, weights.columns, self.prior.variances.values.reshape(-1), weights.values.reshape(-1),
            self.bias, self._duals, self._columns,
            np.empty_like(self.bias), np.empty(self._duals.shape[1], np.float32), np.empty(longest, np.int32),
        )  # fmt: skip

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self.weights.bag_sums(self.bags, rows) * self.prior.norm.inverses(self.bags, rows) + self.bias


@kernel
def _update(
    nodes: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    own_columns: np.ndarray,
    ridges: np.ndarray,
    masses: np.ndarray,
    floor: float,
    starts: np.ndarray,
    columns: np.ndarray,
    variances: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    duals: np.ndarray,
    dual_columns: np.ndarray,
    scores: np.ndarray,
    dual_scores: np.ndarray,
    scratch: np.ndarray,
) -> None:
    width = len(bias)
    for row in rows:
        bag = nodes[offsets[row] : offsets[row + 1]]
        inverse_norm = np.float32((total(bag, masses) + floor) ** -0.5)
        for column in range(width):
            scores[column] = 0
        add_bag(bag, weights, starts, columns, scores)
        for column in range(width):
            scores[column] = scores[column] * inverse_norm + bias[column]
        _choose_columns(scores, duals[row], dual_columns[row], dual_scores)

        for slot in range(len(dual_scores)):
            column, dual = dual_columns[row, slot], duals[row, slot]
            sign = 1 if column == own_columns[row] and slot == 0 else -1
            gradient = sign * dual_scores[slot] - 1 + dual * ridges[row]
            if dual == 0 and gradient >= 0:
                continue
            places = find_places(bag, starts, columns, width, column, scratch)
            curvature = total(places, variances) * inverse_norm**2 + BIAS_VARIANCE + ridges[row]
            change = max(-dual, np.float32(-gradient / curvature))
            duals[row, slot] += change
            bias[column] += change * sign * BIAS_VARIANCE
            step = np.float32(change * sign * inverse_norm)
            for place in places:
                weights[np.uint32(place)] += step * variances[np.uint32(place)]


@kernel
def _choose_columns(scores: np.ndarray, duals: np.ndarray, columns: np.ndarray, chosen_scores: np.ndarray) -> None:
    """The first slot and those with a dual keep their columns. The highest of the other scores take the rest."""
    for slot in range(len(duals)):
        chosen_scores[slot] = -1  # outside the margin, so an empty slot takes no step
        if slot == 0 or duals[slot] > 0:
            chosen_scores[slot], scores[columns[slot]] = scores[columns[slot]], -1
    lowest = np.float32(-1)
    for column in range(len(scores)):
        if scores[column] > lowest:
            weakest, lowest = 0, np.float32(np.inf)
            for slot in range(1, len(duals)):
                if duals[slot] == 0 and chosen_scores[slot] < lowest:
                    weakest, lowest = slot, chosen_scores[slot]
            if scores[column] > lowest:
                columns[weakest], chosen_scores[weakest] = column, scores[column]
