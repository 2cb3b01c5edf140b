"""Multinomial Naive Bayes with add-one smoothing."""

import numpy as np

from sentilab.backend.models.base import Texts
from sentilab.backend.models.linear.config import BayesConfig
from sentilab.backend.models.linear.counts import features
from sentilab.backend.models.linear.model import LinearModel
from sentilab.backend.models.linear.weights import Weights
from sentilab.backend.models.task import Fit, Task
from sentilab.backend.models.tokenized import tokenized


def fit(config: BayesConfig, task: Task[Texts]) -> Fit[LinearModel]:
    found = features(config, tokenized(task, config.tokenizer), counted=config.values != "presence")
    task.callbacks.progress(task.stage, None)
    counts = found.counts
    if config.class_weights:  # equal totals, or smoothing would make every rare n-gram a sign of one label
        totals = counts.sum(axis=0).clip(min=1)
        counts = counts * (totals.min() / totals)
    counts = counts + 1.0
    log_likelihoods = np.log(counts / counts.sum(axis=0))
    # Only differences between labels matter, and centred weights add up with less rounding.
    weights = Weights.dense(found.for_all_ngrams(log_likelihoods - log_likelihoods.mean(axis=1, keepdims=True)))
    bias = np.log(task.class_priors(config)).astype(np.float32)
    return Fit(LinearModel(config.tokenizer, found.ngrams, weights, bias, counted=config.values == "counts"))
