"""How like the training texts a text is. A classifier must choose among its labels, also for a text that fits none."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.targets.base import Target

UNKNOWN_WEIGHT, LEAST_UNKNOWN_SPREAD = 0.3, 0.05
LEAST_ROWS = 50
UNFAMILIAR_BELOW = 0.5


@dataclass(frozen=True)
class Familiarity:
    """From a text's highest score before calibration, and its share of unknown tokens.

    It is 1 for all but the oddest few held-out rows, and halves with each step beyond those.
    """

    top_weight: float = 0.0
    unknown_weight: float = 0.0
    edge: float = 0.0
    step: float = 1.0

    def of(self, scores: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        return np.exp2(np.minimum(0, self._evidence(scores, unknown) - self.edge) / self.step)

    def _evidence(self, scores: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        return self.top_weight * scores.max(axis=1).astype(np.float64) - self.unknown_weight * unknown

    @classmethod
    def fit(cls, target: Target, scores: np.ndarray, unknown: np.ndarray) -> "Familiarity":
        """Among two labels, a low score only marks a close call. It says the more, the more labels there are."""
        if len(scores) < LEAST_ROWS:
            return cls()
        trust = float(np.clip((np.log2(len(target.labels)) - 1) / 3, 0, 1)) * target.exclusive
        weights = (
            trust / (float(scores.max(axis=1).std()) + 1e-6),
            UNKNOWN_WEIGHT / max(float(unknown.std()), LEAST_UNKNOWN_SPREAD),
        )
        odd_share = 0.01 + 0.07 * trust
        edge, further = np.quantile(cls(*weights)._evidence(scores, unknown), [odd_share, odd_share / 4]).tolist()
        return cls(*weights, edge, max((edge - further) / 3, 0.1 + 0.4 * (1 - trust)))
