"""Choosing a threshold that keeps a promise of precision or recall, with a stated confidence."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtr

from sentilab.backend.errors import UserError
from sentilab.backend.models.threshold import Threshold
from sentilab.backend.targets.base import NONE, in_slots
from sentilab.backend.targets.metrics import Scores, wilson
from sentilab.backend.wording import counted, quoted

START_RATIO = 4  # between the sizes at which the search for a precision may begin
MOST_FACTOR = 1024  # times the rows, in looking for enough


class Unsupported(UserError):
    """The rows cannot show that a goal is met."""

    def __init__(self, message: str, rows_needed: int | None = None) -> None:
        super().__init__(message)
        self.rows_needed = rows_needed


@dataclass(frozen=True)
class Outcome:
    """Of one threshold on some rows."""

    rows: int
    coverage: float  # the share of them that is accepted
    precision: float | None
    precision_interval: tuple[float, float] | None
    recall: float | None


@dataclass(frozen=True)
class Ranking:
    """The answers that a threshold decides on, the most confident first: each row's, or else those for one label."""

    confidences: np.ndarray
    are_right: np.ndarray
    row_confidences: np.ndarray  # a row is accepted from here
    true: int  # how many right answers there could be
    label: str | None

    @classmethod
    def of(cls, scores: Scores, label: str | None = None) -> "Ranking":
        """A label that is not among a row's likeliest has the confidence 0 there."""
        truth, confidences = (
            in_slots(scores.truth),
            scores.probabilities.astype(np.float64) * scores.familiarity[:, None],
        )
        if label is None:
            kept = slice(1) if scores.truth.ndim == 1 else slice(None)
            of_rows, true = confidences[:, 0], int((truth != NONE).sum())
            values, are_right = (
                confidences[:, kept].ravel(),
                (scores.likeliest[:, kept, None] == truth[:, None]).any(axis=2).ravel(),
            )
        else:
            code = scores.labels.index(label)
            values = of_rows = (confidences * (scores.likeliest == code)).sum(axis=1)
            are_right = (truth == code).any(axis=1)
            true = int(are_right.sum())
        order = np.argsort(-values, kind="stable")
        return cls(values[order], are_right[order], of_rows, true, label)

    @cached_property
    def cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """Where a threshold can fall: how many answers each accepts, and how many of those are right."""
        counts = np.flatnonzero(np.diff(self.confidences, append=0) < 0) + 1
        return counts, np.cumsum(self.are_right)[counts - 1]

    def spread_cuts(self, most: int) -> list[int]:
        """For a curve: the cuts that accept about evenly many more answers each."""
        counts = self.cuts[0]
        total = min(
            counts.max(initial=0), 3 * self.true if len(self.confidences) > len(self.row_confidences) else math.inf
        )
        return np.unique(np.searchsorted(counts, np.linspace(0, total, most + 1)[1:])).tolist() if len(counts) else []

    def outcome(self, value: float) -> Outcome:
        rows, accepted = len(self.row_confidences), self.are_right[self.confidences >= value]
        hits, count = int(accepted.sum()), len(accepted)
        precision, interval = (hits / count, wilson(hits, count)) if count else (None, None)
        return Outcome(
            rows,
            float((self.row_confidences >= value).mean()),
            precision,
            interval,
            hits / self.true if self.true else None,
        )

    def threshold_for(self, measure: str, goal: float, level: float = 0.95) -> Threshold:
        """The loosest for a precision, or the strictest for a recall. Raises Unsupported."""
        if not 0 < goal < 1:
            raise UserError(f"Give a {measure} between 0 and 1, such as 0.95. No number of rows can promise 1 itself.")
        if not 0.5 <= level < 1:
            raise UserError("Give a confidence from 0.5 to below 1.")
        counts, hits = self.cuts
        if (cut := _cut(measure, counts, hits, self.true, goal, level)) is None:
            raise self._why_not(measure, goal, level)
        return Threshold(self.value_at(cut), self.label, measure, goal, level)

    def value_at(self, cut: int) -> float:
        """A little below the cut's last answer, whose stored probability has been rounded."""
        count = self.cuts[0][cut]
        last, following = self.confidences[count - 1], self.confidences[count] if count < len(self.confidences) else 0
        return float(max(last * (1 - 1e-6), (last + following) / 2))

    def _why_not(self, measure: str, goal: float, level: float) -> Unsupported:
        """How many rows it would take, if more rows looked like these."""
        (counts, hits), rows = self.cuts, len(self.row_confidences)
        wanted = f"a {measure} of {100 * goal:g}%" + ("" if self.label is None else f" for {quoted(self.label)}")
        is_telling = counts >= (
            min(10, counts.max(initial=0)) if measure == "precision" else 0
        )  # the first few are luck
        for factor in np.geomspace(1, MOST_FACTOR, 73)[1:].tolist():
            more, right = (np.floor(factor * some[is_telling]).astype(np.int64) for some in (counts, hits))
            if _cut(measure, more, right, math.floor(factor * self.true), goal, level) is not None:
                needed = int(float(f"{rows * factor:.2g}"))
                return Unsupported(
                    f"{counted(rows, 'held-out row')} are too few to promise {wanted} "
                    f"with {100 * level:g}% confidence. "
                    f"It would take about {needed:,}. They come from more data, or from training with --folds.",
                    needed,
                )
        reached = hits[is_telling] / (counts[is_telling] if measure == "precision" else max(1, self.true))
        return Unsupported(
            f"No threshold gives {wanted}: on held-out rows, it reaches {reached.max(initial=0):.1%} at best."
        )


def _cut(measure: str, counts: np.ndarray, hits: np.ndarray, true: int, goal: float, level: float) -> int | None:
    """By exact binomial tests. Recall only rises from cut to cut, so the first that passes is safe.

    Precision is tested in a fixed order, until the first failure, from a few starts that share the risk (Angelopoulos
    et al. 2021). So trying many cuts does not weaken the promise.
    """
    risk = 1 - level
    if measure == "recall":
        passing = np.flatnonzero(bdtr(true - hits, max(1, true), 1 - goal) <= risk) if true else counts[:0]
        return int(passing[0]) if len(passing) else None
    total = int(counts.max(initial=1))
    tries = max(1, math.floor(math.log(total * math.log(goal) / math.log(risk), START_RATIO)) + 1)
    least, passes = math.log(risk / tries) / math.log(goal), bdtr(counts - hits, counts, 1 - goal) <= risk / tries
    starts = np.searchsorted(counts, np.minimum(np.ceil(least * START_RATIO ** np.arange(tries)), total))
    failures = np.append(np.flatnonzero(~passes), len(counts))
    ends = [
        int(failures[np.searchsorted(failures, start)]) - 1 for start in starts if start < len(counts) and passes[start]
    ]
    return max(ends, default=None)
