"""Counting n-grams by label, for every family that does."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.models.linear.config import CountsConfig
from sentilab.backend.models.linear.weights import Weights
from sentilab.backend.models.task import Task
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import Tokens

MOST_WEIGHTS = 400_000_000  # n-grams times labels
SMALL_DATA, LONG_TEXT = 500_000, 5000  # tokens


@dataclass(frozen=True)
class Features:
    ngrams: Ngrams
    used: np.ndarray  # a mask; the other n-grams are only there as parts of longer ones
    bags: Bags  # of the training rows
    counts: np.ndarray  # [used n-gram, label]

    def for_all_ngrams(self, weights: np.ndarray) -> np.ndarray:
        """From weights for the used n-grams."""
        expanded = np.zeros((len(self.used), weights.shape[1]), np.float32)
        expanded[self.used] = weights
        return expanded


def features(config: CountsConfig, task: Task[Tokens], counted: bool) -> Features:
    key = (config.tokenizer, task.train_rows, config.shortest, config.ngrams, config.vocabulary, counted)
    if key not in task.cache:
        task.cache[key] = _count(config, task, counted)
    return task.cache[key]


def _count(config: CountsConfig, task: Task[Tokens], counted: bool) -> Features:
    train, progress = task.train, task.callbacks.progress
    ngrams = Ngrams.of(train.inputs, config.ngrams, progress=progress)
    used = ngrams.sizes() >= config.shortest
    if not used.any():
        raise UserError(f"No training text has {config.shortest} tokens. Lower the setting 'shortest'.")
    if 0 < config.vocabulary < used.sum():
        frequency = np.bincount(ngrams.bags(train.inputs, counted, progress).nodes, minlength=len(ngrams)) * used
        used[np.argsort(-frequency, kind="stable")[config.vocabulary :]] = False
        ngrams, kept = ngrams.pruned(used)
        used = used[kept]
    if len(ngrams) * task.label_count > MOST_WEIGHTS:
        raise UserError(
            f"{len(ngrams):,} n-grams times {task.label_count:,} labels is over the limit of {MOST_WEIGHTS:,} weights. "
            "Set 'vocabulary' to keep fewer, or use the ngram model."
        )
    bags = ngrams.bags(train.inputs, counted, progress)
    counts = bags.totals(train.y, (len(ngrams), task.label_count), weights=train.weights)
    return Features(ngrams, used, bags, counts[used])


def is_small(tokens: Tokens) -> bool:
    """A few huge texts among small data leave it small."""
    return len(tokens.ids) <= 10 * SMALL_DATA and int(tokens.lengths.clip(max=LONG_TEXT).sum()) <= SMALL_DATA


def least_count(tokens: Tokens) -> int:
    """How often an n-gram must occur to be kept. It grows with the data, so that the model stays in the cache."""
    return 1 if is_small(tokens) else max(3, len(tokens.ids) // 3_000_000)


def document_frequencies(bags: Bags, ngrams: int, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """How many of these rows have each n-gram. A row counts as its weight."""
    return bags.totals(np.zeros(len(bags), np.int32), (ngrams, 1), rows, weights)[:, 0]


def log_count_ratios(counts: np.ndarray) -> np.ndarray:
    """For each label against the rest: log((p / sum p) / (q / sum q)), with 1 added to each count."""
    p, q = counts + 1.0, counts.sum(axis=1, keepdims=True) - counts + 1.0
    return np.log(p / p.sum(axis=0)) - np.log(q / q.sum(axis=0))


def smoothed_ratios(
    counts: Weights, totals: np.ndarray, label_totals: np.ndarray, columns: np.ndarray, smoothing: float
) -> Weights:
    """For each of the `columns`: log((p / s + smoothing) / (q / (1 - s) + smoothing)).

    p and q are an n-gram's counts in that label and in the rest of its `totals`, and s is the label's share of all
    counts. So a rare n-gram favours no label, however unbalanced they are.
    """
    shares = ((label_totals + 1) / (totals.sum(dtype=np.float64) + 2)).astype(np.float32)[columns].clip(max=1 - 1e-6)
    if len(columns) < counts.width:
        counts = Weights.dense(counts.values[:, 1:])
    inside, outside = counts.values / counts.by_column(shares), counts.by_ngram(totals) - counts.values
    np.maximum(outside, 0, out=outside)  # rounding
    outside *= counts.by_column(1 / (1 - shares))  # in place, since these arrays are the largest in training
    inside += smoothing
    outside += smoothing
    inside /= outside
    return counts.like(np.log(inside, out=inside))
