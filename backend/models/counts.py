"""Counting n-grams by label, for every family that does."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Task
from sentilab.backend.models.configs import CountsConfig
from sentilab.backend.models.linear import columns
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import Tokens

MOST_WEIGHTS = 400_000_000  # n-grams times labels: the limit for a model that was told which n-grams to keep
AFFORDABLE_WEIGHTS = 50_000_000  # and for one that chooses them itself
SMALL_DATA = 500_000  # tokens


@dataclass(frozen=True)
class Features:
    ngrams: Ngrams
    used: np.ndarray  # a mask; the other n-grams are only there as parts of longer ones
    bags: Bags  # of the training rows
    totals: np.ndarray  # [used n-gram, label]

    def spread(self, weights: np.ndarray) -> np.ndarray:
        """From weights for the used n-grams to weights for all."""
        spread = np.zeros((len(self.used), weights.shape[1]), np.float32)
        spread[self.used] = weights
        return spread


def features(config: CountsConfig, task: Task, counted: bool) -> Features:
    key = (config.shortest, config.ngrams, config.vocabulary, counted)
    if key not in task.shared:
        task.shared[key] = _count(config, task, counted)
    return task.shared[key]


def _count(config: CountsConfig, task: Task, counted: bool) -> Features:
    tokens, progress = task.train.tokens, task.monitor.progress
    ngrams = Ngrams.of(tokens, config.ngrams, progress=progress)
    used = np.arange(len(ngrams)) >= [*ngrams.trie.bounds, *[len(ngrams)] * config.shortest][config.shortest - 1]
    if not used.any():
        raise UserError(f"No training text has {config.shortest} tokens. Lower the setting 'shortest'.")
    if 0 < config.vocabulary < used.sum():
        frequency = np.bincount(ngrams.bags(tokens, counted, progress).nodes, minlength=len(ngrams)) * used
        used[np.argsort(-frequency, kind="stable")[config.vocabulary :]] = False
        ngrams, kept = ngrams.pruned(used)
        used = used[kept]
    if len(ngrams) * task.label_count > MOST_WEIGHTS:
        raise UserError(
            f"{len(ngrams):,} n-grams times {task.label_count:,} labels is over the limit of {MOST_WEIGHTS:,} weights. "
            "Set 'vocabulary' to keep fewer, or use the ngram model."
        )
    bags = ngrams.bags(tokens, counted, progress)
    return Features(ngrams, used, bags, bags.totals(task.train.labels, (len(ngrams), task.label_count))[used])


def is_small(tokens: Tokens) -> bool:
    return len(tokens.ids) <= SMALL_DATA


def least_count(tokens: Tokens) -> int:
    """How often an n-gram must occur to be kept. It grows with the data, so that the model stays in the cache."""
    return 1 if is_small(tokens) else max(3, len(tokens.ids) // 3_000_000)


def affordable(ngrams: Ngrams, tokens: Tokens, task: Task) -> tuple[Ngrams, Bags]:
    """With many labels, keep only the commonest n-grams. `tokens` begins with the task's training rows."""
    bags = ngrams.bags(tokens, progress=task.monitor.progress)
    most = AFFORDABLE_WEIGHTS // task.label_count
    if len(ngrams) <= most:
        return ngrams, bags
    frequency = bags.totals(np.zeros(len(bags), np.int32), (len(ngrams), 1), np.arange(len(task.train)))[:, 0]
    ngrams, _ = ngrams.pruned(frequency > np.partition(frequency, -most)[-most])
    return ngrams, ngrams.bags(tokens, progress=task.monitor.progress)


def log_count_ratios(totals: np.ndarray) -> np.ndarray:
    """For each label against the rest: log((p / sum p) / (q / sum q)), with 1 added to each count."""
    p, q = totals + 1.0, totals.sum(axis=1, keepdims=True) - totals + 1.0
    return np.log(p / p.sum(axis=0)) - np.log(q / q.sum(axis=0))


def smoothed_ratios(totals: np.ndarray, strength: float) -> np.ndarray:
    """Log-count ratios for a linear model's columns. Each n-gram gets `strength` more counts, shared out as the labels
    are, so that a rare one favours no label however unbalanced they are."""
    totals = totals.astype(np.float32)
    inside = totals[:, columns(totals.shape[1])[0] :]
    everywhere = totals @ np.ones((totals.shape[1], 1), np.float32)
    share = (np.ones(len(totals), np.float32) @ inside + 1) / (everywhere.sum() + 2)
    return np.log((inside / share + strength) / ((everywhere - inside) / (1 - share) + strength))
