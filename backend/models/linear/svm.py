"""A linear support vector machine for each label against the rest, by dual coordinate descent (Hsieh et al. 2008).

The loss is the squared hinge. There is no learning rate: each step solves one dual variable exactly. A row only has
such variables for its own labels and the few that it is most easily taken for, so they do not grow with the labels.
"""

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.models.base import Arrays
from sentilab.backend.models.linear.model import weight_columns
from sentilab.backend.models.linear.prior import Prior
from sentilab.backend.models.linear.weights import add_bag, find_places, total
from sentilab.backend.targets.base import Target, in_slots
from sentilab.backend.text.ngrams import Bags

BIAS_VARIANCE = 0.03  # of the bias's prior, whose mean is the best score for a text without n-grams
RARITY_POWER = 0.6  # a rare label's rows cost more, or they would be too few to fit; calibration undoes the lean
TAG_RARITY_POWER = 0.4  # where a text has several labels. There only the rare label's own loss costs more
MOST_RIVALS = 11  # columns that one row moves, beside its own


class Svm:
    """It trains on as many of the bags as have a label in `y`. Its weights are the prior's means, moved in place."""

    def __init__(
        self, bags: Bags, y: np.ndarray, row_weights: np.ndarray, prior: Prior, c: float, target: Target
    ) -> None:
        self.bags, self.prior, self.weights, self.rows = bags, prior, prior.means, len(y)
        labels, priors = weight_columns(target), target.class_priors(y, row_weights)
        self.bias = (2 * priors[labels] - 1).astype(np.float32)
        own = in_slots(y) - labels[0]  # NONE for the first of two exclusive labels
        self._own_counts = np.count_nonzero(own >= 0, axis=1).astype(np.int32)
        rarities = (priors.max() / priors.clip(min=1e-9)) ** (RARITY_POWER if target.exclusive else TAG_RARITY_POWER)
        costs = c * row_weights * (rarities[y] if target.exclusive else 1)
        self._ridges = (0.5 / costs).astype(np.float32)  # what the loss adds to the dual's Hessian
        self._own_factors = (np.ones(len(labels)) if target.exclusive else 1 / rarities).astype(np.float32)
        self._duals = np.zeros((len(y), min(len(labels), own.shape[1] + MOST_RIVALS)), np.float32)
        self._columns = np.zeros(self._duals.shape, np.uint16)  # of each dual variable
        self._columns[:, : own.shape[1]] = own.clip(min=0)

    def state(self) -> Arrays:
        return {"weights": self.weights.values, "bias": self.bias, "duals": self._duals, "columns": self._columns}

    def update(self, rows: np.ndarray) -> None:
        """Take a step on each row."""
        bags, weights, norm = self.bags, self.weights, self.prior.norm
        longest = (bags.offsets[rows + 1] - bags.offsets[rows]).max(initial=0)
        _update(
            bags.nodes, bags.offsets, rows, self._own_counts, self._ridges, self._own_factors, norm.masses, norm.floor,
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
    own_counts: np.ndarray,
    ridges: np.ndarray,
    own_factors: np.ndarray,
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
        _choose_columns(scores, own_counts[row], duals[row], dual_columns[row], dual_scores)

        for slot in range(len(dual_scores)):
            column, dual = dual_columns[row, slot], duals[row, slot]
            sign = 1 if slot < own_counts[row] else -1
            ridge = ridges[row] * own_factors[column] if sign > 0 else ridges[row]
            gradient = sign * dual_scores[slot] - 1 + dual * ridge
            if dual == 0 and gradient >= 0:
                continue
            places = find_places(bag, starts, columns, width, column, scratch)
            curvature = total(places, variances) * inverse_norm**2 + BIAS_VARIANCE + ridge
            change = max(-dual, np.float32(-gradient / curvature))
            duals[row, slot] += change
            bias[column] += change * sign * BIAS_VARIANCE
            step = np.float32(change * sign * inverse_norm)
            for place in places:
                weights[np.uint32(place)] += step * variances[np.uint32(place)]


@kernel
def _choose_columns(
    scores: np.ndarray, own: int, duals: np.ndarray, columns: np.ndarray, chosen_scores: np.ndarray
) -> None:
    """The first `own` slots and those with a dual keep their columns. The highest of the other scores take the rest."""
    for slot in range(len(duals)):
        chosen_scores[slot] = -1  # outside the margin, so an empty slot takes no step
        if slot < own or duals[slot] > 0:
            chosen_scores[slot], scores[columns[slot]] = scores[columns[slot]], -1
    lowest = np.float32(-1)
    for column in range(len(scores)):
        if scores[column] > lowest:
            weakest, lowest = 0, np.float32(np.inf)
            for slot in range(own, len(duals)):
                if duals[slot] == 0 and chosen_scores[slot] < lowest:
                    weakest, lowest = slot, chosen_scores[slot]
            if scores[column] > lowest:
                columns[weakest], chosen_scores[weakest] = column, scores[column]
