"""The learning curve: how accuracy on rows drawn at random grows with the number of labels."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.labelling.learners import Learner, Lesson
from sentilab.backend.progress import Progress

LEAST_ROWS = 15  # drawn at random
POINTS, FOLDS, LEAST_LABELS = 4, 5, 10
FLAT = 0.02  # a gain from doubling the labels that is not worth the work


@dataclass(frozen=True)
class Curve:
    points: list[tuple[int, float]]  # labels, and the accuracy with them; for several a text, the mean F1 of a row
    rows: int  # drawn at random, on which it is measured
    gain: float  # from the last doubling
    gain_error: float  # its standard error

    @property
    def pays(self) -> bool | None:
        """Whether more labels still do; None if the rows are too few to tell."""
        if self.gain - self.gain_error > 0 and self.gain >= FLAT / 2:
            return True
        return False if self.gain + self.gain_error < FLAT else None

    def sentence(self) -> str:
        verdict = {True: "More labels still pay", False: "More labels add little", None: "Too close to call"}[self.pays]
        return f"{verdict}: the last doubling gave {100 * self.gain:+.0f} ± {100 * self.gain_error:.0f} points."


def learning_curve(learner: Learner, lesson: Lesson, is_random: np.ndarray, progress: Progress) -> Curve | None:
    """The lesson is in the order of its answers. No row is scored by a model that has learnt it."""
    drawn = np.flatnonzero(is_random)
    sizes = [size for halvings in reversed(range(POINTS)) if (size := len(is_random) >> halvings) >= LEAST_LABELS]
    if len(drawn) < LEAST_ROWS or len(sizes) < 2:
        return None
    target = lesson.target.tuned(lesson.y[:0], np.zeros((0, len(lesson.target.labels))), lesson.y)
    hits = np.zeros((len(sizes), len(drawn)))
    for point, size in enumerate(sizes):
        progress("Drawing the learning curve", point / len(sizes))
        for fold in range(FOLDS):
            held = drawn[fold::FOLDS]
            logits = learner.fit(lesson.take(np.setdiff1d(np.arange(size), held)))(lesson.places[held])
            hits[point, fold::FOLDS] = target.score(lesson.y[held], target.probabilities(logits), held).credit
    gains = hits[-1] - hits[-2]
    error = np.sqrt(gains.var() * len(gains) + 1) / len(gains)  # as if one more row had changed sides
    return Curve(
        list(zip(sizes, hits.mean(axis=1).tolist(), strict=True)), len(drawn), float(gains.mean()), float(error)
    )
