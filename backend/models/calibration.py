"""Temperature scaling that depends on a text's length. It changes how sure a model is, never what it answers."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.targets.single_label import softmax

SLOPE_PRIOR = 20.0  # keeps the slope near 0 unless the validation rows say otherwise


@dataclass(frozen=True)
class Calibration:
    """Logits are multiplied by exp(level + slope * log(tokens)), with the length held within what was seen."""

    level: float = 0.0
    slope: float = 0.0
    shortest: int = 1
    longest: int = 1

    def factors(self, lengths: np.ndarray) -> np.ndarray:
        return np.exp(self.level + self.slope * np.log(lengths.clip(self.shortest, self.longest)))[:, None]

    @classmethod
    def fit(
        cls, logits: np.ndarray, y: np.ndarray, lengths: np.ndarray, weights: np.ndarray | None = None
    ) -> "Calibration":
        """Minimise the log-loss by Fisher scoring."""
        logits, lengths = logits - logits.mean(axis=1, keepdims=True, dtype=np.float64), lengths.clip(min=1)
        weights = np.ones(len(y)) if weights is None else weights
        mean_log_length = np.log(lengths).mean()
        design = np.column_stack([np.ones(len(y)), np.log(lengths) - mean_log_length])
        # As in Platt's method, a little doubt in the targets keeps a few rows, all right, from proving certainty.
        true_logits = logits[np.arange(len(y)), y] * len(y) / (len(y) + 2)
        prior, parameters = np.diag([1e-6, SLOPE_PRIOR]), np.array([-np.log(logits.std() + 1e-6), 0.0])
        for _ in range(30):
            factors = np.exp(design @ parameters)
            probabilities = softmax(logits * factors[:, None])
            mean = (probabilities * logits).sum(axis=1)
            variance = (probabilities * logits**2).sum(axis=1) - mean**2
            gradient = design.T @ (weights * factors * (mean - true_logits)) + prior @ parameters
            information = (design.T * weights * factors**2 * variance) @ design + prior
            step = np.linalg.solve(information, gradient)
            parameters -= step / max(1.0, 2 * np.abs(step).max())
            if np.abs(step).max() < 1e-3:
                break
        level, slope = parameters.tolist()
        return cls(float(level - slope * mean_log_length), slope, int(lengths.min()), int(lengths.max()))
