"""Multinomial Naive Bayes with add-one smoothing."""

import numpy as np

from sentilab.backend.models.base import Fitted, Task
from sentilab.backend.models.configs import BayesConfig
from sentilab.backend.models.counts import features
from sentilab.backend.models.linear import LinearModel, load

__all__ = ["fit", "load"]


def fit(config: BayesConfig, task: Task) -> Fitted:
    found = features(config, task, counted=config.values != "presence")
    task.monitor.progress(task.stage, None)
    counts = found.totals + 1.0
    likelihoods = np.log(counts / counts.sum(axis=0))
    priors = np.log(task.shares() * task.label_weights(config))
    # Only differences between labels matter, and centred weights add up with less rounding.
    weights = found.spread(likelihoods - likelihoods.mean(axis=1, keepdims=True))
    model = LinearModel(found.ngrams, weights, priors.astype(np.float32), counted=config.values == "counts")
    return Fitted(model, model)
