"""The cut that decides which answers are accepted."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.targets.base import NONE, without_repeats
from sentilab.backend.wording import quoted


@dataclass(frozen=True)
class Threshold:
    """With a `label`, it flags texts: they get that label from this confidence on, and only those are accepted."""

    value: float
    label: str | None = None
    measure: str | None = None  # "precision" or "recall", if it was chosen to reach a `goal`
    goal: float | None = None
    level: float = 0.95  # of confidence that it does

    def promise(self) -> str:
        of = "" if self.label is None else f" for {quoted(self.label)}"
        if self.measure is None or self.goal is None:
            return f"set by hand{of}"
        return f"{self.measure}{of} of at least {100 * self.goal:g}%, with {100 * self.level:g}% confidence"

    def applied(self, answers: np.ndarray, confidences: np.ndarray, labels: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The answers under it, and which are accepted. `confidences` is [text, label]."""
        if self.label is not None:
            code = labels.index(self.label)
            is_flagged = confidences[:, code] >= self.value
            if answers.ndim == 1:
                return np.where(is_flagged, code, answers), is_flagged
            others = np.where(answers == code, NONE, answers)
            return without_repeats(np.hstack([np.where(is_flagged, code, NONE)[:, None], others])), is_flagged
        is_accepted = confidences.max(axis=1) >= self.value
        if answers.ndim == 1:
            return answers, is_accepted
        likeliest = np.argsort(-confidences, axis=1, kind="stable")[
            :, : max(1, (confidences >= self.value).sum(axis=1).max(initial=0))
        ]
        return np.where(np.take_along_axis(confidences, likeliest, axis=1) >= self.value, likeliest, NONE), is_accepted
