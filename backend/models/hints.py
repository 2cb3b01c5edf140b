"""What counting already knows, handed to a network.

A token's hint is the sum of the log-count ratios of the n-grams that end at it. It is added to the token's vector, so
the network starts where Naive Bayes ends, and spends its short training on how context changes that evidence.
"""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.models.base import Arrays, Task
from sentilab.backend.models.counts import affordable, least_count, smoothed_ratios
from sentilab.backend.text.ngrams import Ngrams
from sentilab.backend.text.tokens import Tokens, ranges

FOLDS = 10
SMOOTHING = 8


@dataclass(frozen=True)
class Hints:
    ngrams: Ngrams
    ratios: np.ndarray  # [n-gram, column]

    def of(self, tokens: Tokens) -> np.ndarray:
        return self.ngrams.sums_by_token(tokens, self.ratios)

    def to_arrays(self) -> Arrays:
        return {**self.ngrams.to_arrays(), "ratios": self.ratios}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Hints":
        return cls(Ngrams.from_arrays(arrays), arrays["ratios"])


def count_hints(task: Task, longest: int, width: int) -> tuple[Hints, np.ndarray]:
    """The hints for new text, and those of the training tokens, in at most `width` columns.

    A training row's hints are counted without its own tenth of the rows, or they would give its label away.
    """
    tokens, least = task.train.tokens, least_count(task.train.tokens)
    ngrams, bags = affordable(
        Ngrams.of(tokens, longest, least_count=least, progress=task.monitor.progress), tokens, task
    )
    shape, rng = (len(ngrams), task.label_count), np.random.default_rng(task.seed)
    squeeze = np.linalg.qr(rng.normal(size=(task.label_count, width)))[0].astype(np.float32)

    def hints(totals: np.ndarray) -> Hints:
        ratios = smoothed_ratios(totals, SMOOTHING) * (np.einsum("nl->n", totals) >= least)[:, None]
        return Hints(ngrams, ratios @ squeeze if ratios.shape[1] > width else ratios)

    totals = bags.totals(task.train.labels, shape)
    everything = hints(totals)
    own = np.empty((len(tokens.ids), everything.ratios.shape[1]), np.float32)
    folds = task.folds(FOLDS)
    for fold in range(FOLDS):
        rows = np.flatnonzero(folds == fold)
        others = hints(totals - bags.totals(task.train.labels, shape, rows))
        own[ranges(tokens.offsets[rows], tokens.lengths[rows])] = others.of(tokens.take(rows))
        task.monitor.progress("Counting hints", (fold + 1) / FOLDS)
    return everything, own
