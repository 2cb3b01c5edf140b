"""What Naive Bayes says about the `ngram` model's weights, before the support vector machine moves them.

Each weight w has a Gaussian prior. With r the n-gram's log-count ratio for the weight's label:

    mean      m = scale * OVERLAP^(words - 1) * r, times one factor for all
    variance  v = scale * idf^IDF_POWER * |r|

So a weight starts where its counts point, and the more they lean towards a label, the further it may move. The SVM then
minimises sum((w - m)² / v) / 2 + C * loss. The constants were chosen by cross-validation on five public data sets.
"""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.models.linear.counts import document_frequencies, smoothed_ratios
from sentilab.backend.models.linear.model import inverse_norms
from sentilab.backend.models.task import Examples
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import Tokens

SMOOTHING = 4
CHARACTER_SCALE = 0.2  # a word has many character n-grams, so each counts less
OVERLAP = 0.55  # a longer n-gram mostly repeats what its words say
IDF_POWER = 0.8
START_DEVIATION = 0.75  # the standard deviation of the scores that the means give, where the margin is 1
SAMPLE_ROWS = 2000  # on which that is measured


@dataclass(frozen=True)
class Prior:
    means: np.ndarray  # [n-gram, column]
    variances: np.ndarray  # [n-gram, column]
    squared_scales: np.ndarray  # [n-gram, 1]
    inverse_norms: np.ndarray  # [row, 1], for every row of the bags


def naive_bayes_prior(ngrams: Ngrams, bags: Bags, train: Examples[Tokens], label_count: int, least_count: int) -> Prior:
    """From the first `len(train)` of the bags. An n-gram that too few of those have gets no weight."""
    rows = np.arange(len(train))
    counts = bags.totals(train.y, (len(ngrams), label_count), rows, train.weights)
    ratios = smoothed_ratios(counts, SMOOTHING)
    frequencies = np.einsum("nl->n", counts) if train.weights is None else document_frequencies(bags, len(ngrams), rows)
    scales = _scales(ngrams, frequencies >= least_count)

    # idf = log((1 + rows) / (1 + frequency)) + 1
    idf = np.log((1 + len(train)) / (1 + frequencies.astype(np.float32))) + 1
    variances = np.abs(ratios)
    variances *= (scales * idf**IDF_POWER)[:, None]  # in place, since these arrays are the largest in training

    # A text's norm is the root of the sum of its n-grams' mean variances. It puts long and short texts on one scale.
    squared_scales = np.einsum("nl->n", variances)[:, None] / variances.shape[1]
    inverse = inverse_norms(bags, squared_scales)

    means = ratios
    means *= (scales * _overlap_discounts(ngrams))[:, None]
    sample = rows[:: 1 + len(train) // SAMPLE_ROWS]
    means *= START_DEVIATION / max(1e-6, (bags.sums(means, sample) * inverse[sample]).std())
    return Prior(means, variances, squared_scales, inverse)


def _scales(ngrams: Ngrams, is_frequent: np.ndarray) -> np.ndarray:
    """1 for word n-grams, CHARACTER_SCALE for character n-grams, and 0 for rare ones and the bare start of a text."""
    scales = np.where(ngrams.is_spelt(), np.float32(CHARACTER_SCALE), np.float32(1))
    return np.where(is_frequent & (ngrams.sizes() > 0), scales, np.float32(0))


def _overlap_discounts(ngrams: Ngrams) -> np.ndarray:
    """OVERLAP^(words - 1). A character n-gram lies within one word."""
    words = np.where(ngrams.is_spelt(), 1, ngrams.sizes())
    by_words = OVERLAP ** (np.arange(words.max(initial=0) + 1, dtype=np.float32) - 1)
    return by_words[words]
