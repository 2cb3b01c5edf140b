"""What Naive Bayes says about the `ngram` model's weights, before the support vector machine moves them.

Each weight w has a Gaussian prior. With r the n-gram's log-count ratio for the weight's label:

    mean      m = scale * idf^IDF_POWER * r, times one factor for all
    variance  v = scale * idf^IDF_POWER * |r|

So a weight starts where its counts point, and the more they lean towards a label, the further it may move. The SVM then
minimises sum((w - m)² / v) / 2 + C * loss. The constants were chosen by cross-validation; see docs/models.md.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sentilab.backend.models.linear.counts import document_frequencies, smoothed_ratios
from sentilab.backend.models.linear.label_counts import label_counts
from sentilab.backend.models.linear.model import LEAST_NORM_FLOOR, Norm, to_logits, weight_columns
from sentilab.backend.models.linear.weights import Weights
from sentilab.backend.targets.base import Target, marked
from sentilab.backend.text.ngrams import Bags, Ngrams

CHARACTER_SCALE = 0.3  # a word has many character n-grams, so each counts less
OVERLAP = 0.8  # a longer n-gram mostly repeats what its words say, unless it was kept for being frequent
IDF_POWER = 0.8
SAMPLE_ROWS = 500  # on which the start score is measured


class Recipe(NamedTuple):
    smoothing: float
    norm_floor: float  # of the usual squared norm
    start_score: float  # that the means give a row for its own label, of two, where the margin is 1


# One of several labels is often shown by one word, however long the text is. So its length matters less there.
ONE_LABEL, SEVERAL_LABELS = Recipe(3, 0.05, 0.6), Recipe(1, 2.0, 0.1)


@dataclass(frozen=True)
class Prior:
    means: Weights
    variances: Weights
    norm: Norm
    is_counted: np.ndarray  # for each n-gram: whether enough rows have it


def naive_bayes_prior(
    ngrams: Ngrams, bags: Bags, y: np.ndarray, weights: np.ndarray | None, target: Target, least_count: int
) -> Prior:
    """From the first `len(y)` of the bags. An n-gram that too few of those have gets no weight."""
    rows, label_count, columns = np.arange(len(y)), len(target.labels), weight_columns(target)
    row_weights = np.ones(len(y), np.float32) if weights is None else weights
    recipe = ONE_LABEL if target.exclusive else SEVERAL_LABELS
    counts = label_counts(bags, y, row_weights, len(ngrams), label_count)
    totals = counts.ngram_sums() if target.exclusive else document_frequencies(bags, len(ngrams), rows, row_weights)
    frequencies = totals if weights is None else document_frequencies(bags, len(ngrams), rows)
    sizes = row_weights * np.diff(bags.offsets[: len(y) + 1])
    label_totals = target.class_priors(y, sizes + 1e-9) * sizes.sum()
    means = smoothed_ratios(counts, totals, label_totals, columns, recipe.smoothing)
    idf = np.log((1 + len(y)) / (1 + frequencies.astype(np.float32))) + 1
    scales = _scales(ngrams, OVERLAP if least_count == 1 else 1.0)
    means.values[...] *= means.by_ngram(scales * (frequencies >= least_count) * idf**IDF_POWER)
    variances = means.like(np.abs(means.values))

    mean_variances = variances.ngram_sums() / variances.width
    usual_mass = float(mean_variances @ frequencies) / len(y)
    norm = Norm(mean_variances, max(recipe.norm_floor * usual_mass, LEAST_NORM_FLOOR))

    sample = rows[:: 1 + len(y) // SAMPLE_ROWS]
    logits = to_logits(means.bag_sums(bags, sample) * norm.inverses(bags, sample)) * (2 if len(columns) == 1 else 1)
    own_scores = logits[marked(y[sample], label_count)]
    own_score = np.sqrt(own_scores @ own_scores / len(own_scores)) if len(own_scores) else np.inf
    # With many labels, counts are few, and a rare n-gram's ratio mostly recalls the row that it came from.
    means.values[...] *= recipe.start_score / np.log2(label_count) / max(1e-6, own_score)
    return Prior(means, variances, norm, frequencies >= least_count)


def _scales(ngrams: Ngrams, overlap: float) -> np.ndarray:
    """overlap^(words - 1) for word n-grams, CHARACTER_SCALE for character n-grams, and 0 for the start of a text."""
    sizes = ngrams.sizes()
    by_size = np.append(0, overlap ** np.arange(sizes.max(initial=0))).astype(np.float32)
    return np.where(ngrams.is_spelt(), np.float32(CHARACTER_SCALE), by_size[sizes])
