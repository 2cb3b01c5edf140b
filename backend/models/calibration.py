"""From a model's scores to logits that can be taken at their word, fitted on rows that it had not seen."""

from dataclasses import dataclass, field, replace

import numpy as np

from sentilab.backend.targets.single_label import softmax

# The priors, which decide where the rows are few. A Gamma prior keeps the scale above 0, and doubts a large one.
SCALE_SHAPE, SCALE_RATE = 0.5, 6.0  # the rate is for two labels
SLOPE_PRECISION, TILT_PRECISION, SHIFT_PRECISION = 20.0, 5.0, 100.0
MOST_CELLS = 2_000_000  # rows times labels; more would change nothing


@dataclass(frozen=True)
class Calibration:
    """logits = scores * exp(level + slope * log(tokens)) + shifts, with the length held within what was seen.

    A text that is shorter than any of those also gets a part of `blank_shifts`: the shorter, the more.
    """

    level: float = 0.0
    slope: float = 0.0
    shortest: int = 1
    longest: int = 1
    shifts: list[float] = field(default_factory=list)  # for each label, or none
    blank_shifts: list[float] = field(default_factory=list)
    scales: list[float] = field(default_factory=list)  # for each label, where a text can have several
    knee: float = 0.0  # also for those: below this score, a difference counts 1 + `bend` times
    bend: float = 0.0

    def factors(self, lengths: np.ndarray) -> np.ndarray:
        factors = np.exp(self.level + self.slope * np.log(lengths.clip(self.shortest, self.longest)))[:, None]
        return factors * self.scales if self.scales else factors

    def logits(self, scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        if self.bend:
            scores = scores + self.bend * np.minimum(scores - self.knee, 0)
        logits = scores * self.factors(lengths) + (self.shifts or 0.0)
        if self.blank_shifts:
            logits += np.outer(1 - lengths.clip(max=self.shortest) / self.shortest, self.blank_shifts)
        return logits

    def anchored(self, blank_scores: np.ndarray, prior_logits: np.ndarray) -> "Calibration":
        """So that an empty text gets the priors. A bias that was fitted on long texts is no evidence in a short one."""
        return replace(self, blank_shifts=(prior_logits - self.logits(blank_scores, np.zeros(1))[0]).tolist())

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        y: np.ndarray,
        lengths: np.ndarray,
        weights: np.ndarray,
        label_rows: np.ndarray | None = None,
    ) -> "Calibration":
        """Minimise the weighted log-loss by Fisher scoring. Without each label's number of rows, it has no shifts.

        Models mostly err by favouring common labels too much or too little. So the shifts are one tilt times the log
        priors, which few rows can tell, plus a small part for each label, which takes many.
        """
        log_priors, ruled_out = np.zeros((2, scores.shape[1]))
        if label_rows is not None:
            log_priors = np.log(label_rows.clip(min=1)) - np.log(label_rows.clip(min=1)).mean()
            ruled_out[label_rows < 2] = -30  # its one row is never held out, which says nothing against it
        some = np.random.default_rng(0).permutation(len(y))[: MOST_CELLS // scores.shape[1]]
        scores, y, lengths, weights = scores[some], y[some], lengths[some].clip(min=1), weights[some]
        scores, rows = scores - scores.mean(axis=1, keepdims=True, dtype=np.float64), np.arange(len(y))
        spread, mean_log_length = scores.std() + 1e-6, np.log(lengths).mean()
        design = np.column_stack([np.ones(len(y)), np.log(lengths) - mean_log_length])

        parameters, own_shifts = np.zeros(3), np.zeros(scores.shape[1])  # the former: level, slope and tilt
        for _ in range(50):
            scaled = scores * (np.exp(design @ parameters[:2]) / spread)[:, None]
            probabilities = softmax(scaled + (parameters[2] * log_priors + own_shifts + ruled_out))
            weighted = probabilities * scaled
            mean, mean_prior = weighted.sum(axis=1), probabilities @ log_priors
            variance = np.einsum("rl,rl->r", weighted, scaled) - mean**2
            covariance = design.T @ (weights * (weighted @ log_priors - mean * mean_prior))
            prior_variance = weights @ (probabilities @ log_priors**2 - mean_prior**2)

            doubt = SCALE_RATE / np.log2(scores.shape[1]) * np.exp(parameters[0])
            precisions = np.array([doubt, SLOPE_PRECISION, TILT_PRECISION])
            gradient = np.append(
                design.T @ (weights * (mean - scaled[rows, y])), weights @ (mean_prior - log_priors[y])
            )
            gradient += [doubt - SCALE_SHAPE, *(precisions * parameters)[1:]]
            information = np.block(
                [[(design.T * weights * variance) @ design, covariance[:, None]], [covariance, prior_variance]]
            )
            precisions[0] += max(0.0, gradient[0])  # the logarithm's own curvature, where the scores say little
            step = np.linalg.solve(information + np.diag(precisions), gradient)
            parameters -= step / max(1.0, 2 * np.abs(step).max())
            if label_rows is not None:
                own_step = _shift_step(probabilities, y, weights, own_shifts)
                own_shifts -= own_step
                step = np.append(step, own_step)
            if np.abs(step).max() < 2e-3:
                break

        level, slope, tilt = parameters.tolist()
        shifts = [] if label_rows is None else (tilt * log_priors + own_shifts).tolist()
        level = float(level - np.log(spread) - slope * mean_log_length)
        return cls(level, slope, int(lengths.min()), int(lengths.max()), shifts)


def _shift_step(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Newton's, for each label by itself. It is shortened, since all labels and the tilt move at once."""
    gradient = weights @ probabilities - np.bincount(y, weights, len(shifts)) + SHIFT_PRECISION * shifts
    curvature = weights @ (probabilities * (1 - probabilities))
    return (gradient / (3 * curvature + SHIFT_PRECISION)).clip(-0.5, 0.5)
