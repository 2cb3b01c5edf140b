"""Temperature scaling that depends on a text's length. It changes how sure a model is, never what it answers."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.models.base import softmax

SLOPE_PRIOR = 20.0  # keeps the slope near 0 unless the validation rows say otherwise


@dataclass(frozen=True)
class Calibration:
    """Scores are multiplied by exp(level + slope * log(tokens)), with the length held within what was seen."""

    level: float = 0.0
    slope: float = 0.0
    shortest: int = 1
    longest: int = 1

    def factors(self, lengths: np.ndarray) -> np.ndarray:
        return np.exp(self.level + self.slope * np.log(lengths.clip(self.shortest, self.longest)))[:, None]

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray, lengths: np.ndarray) -> "Calibration":
        """Minimise the log-loss by Fisher scoring."""
        scores, lengths = scores - scores.mean(axis=1, keepdims=True, dtype=np.float64), lengths.clip(min=1)
        middle = np.log(lengths).mean()
        design = np.column_stack([np.ones(len(labels)), np.log(lengths) - middle])
        # As in Platt's method, a little doubt in the targets keeps a few rows, all right, from proving certainty.
        right = scores[np.arange(len(labels)), labels] * len(labels) / (len(labels) + 2)
        prior, fitted = np.diag([1e-6, SLOPE_PRIOR]), np.array([-np.log(scores.std() + 1e-6), 0.0])
        for _ in range(30):
            factors = np.exp(design @ fitted)
            probabilities = softmax(scores * factors[:, None])
            mean = (probabilities * scores).sum(axis=1)
            variance = (probabilities * scores**2).sum(axis=1) - mean**2
            gradient = design.T @ (factors * (mean - right)) + prior @ fitted
            step = np.linalg.solve((design.T * factors**2 * variance) @ design + prior, gradient)
            fitted -= step / max(1.0, 2 * np.abs(step).max())
            if np.abs(step).max() < 1e-3:
                break
        level, slope = fitted.tolist()
        return cls(float(level - slope * middle), slope, int(lengths.min()), int(lengths.max()))
