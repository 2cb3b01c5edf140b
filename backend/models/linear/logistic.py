"""Logistic regression by liblinear, each label against the rest. On log-count ratios, it is NB-SVM."""

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from sentilab.backend.models.base import Texts
from sentilab.backend.models.linear.config import LogisticConfig
from sentilab.backend.models.linear.counts import features, log_count_ratios
from sentilab.backend.models.linear.model import LinearModel, weight_columns
from sentilab.backend.models.linear.weights import Weights
from sentilab.backend.models.task import Fit, Task
from sentilab.backend.models.tokenized import tokenized


def fit(config: LogisticConfig, task: Task[Texts]) -> Fit[LinearModel]:
    found = features(config, tokenized(task, config.tokenizer), counted=config.values == "counts")
    task.callbacks.progress(task.stage, 0.0)
    bags, row_weights = found.bags, task.row_weights(config)[: task.train_rows]
    x = csr_matrix((np.ones(len(bags.nodes)), bags.nodes, bags.offsets), (len(bags), len(found.used)))[:, found.used]
    x.sum_duplicates()
    values = x.data
    scales = log_count_ratios(found.counts) if config.ratios else np.ones_like(found.counts)
    solver = LogisticRegression(
        C=config.c,
        dual=config.dual,
        fit_intercept=config.intercept,
        solver="liblinear",
        max_iter=1000,
        random_state=task.seed,
    )
    labels = weight_columns(task.target)
    weights, biases = np.zeros((x.shape[1], len(labels)), np.float32), np.zeros(len(labels), np.float32)
    solved = np.zeros(1, np.int64)
    task.callbacks.track_in_place({"weights": weights, "biases": biases, "solved": solved})
    for column in range(solved[0], len(labels)):
        label = labels[column]
        has_label = task.target.indicators(task.train.y, labels[[column]])[:, 0]
        x.data = values * scales[x.indices, label]
        solver.fit(x, has_label, row_weights)
        w, bias = solver.coef_[0], float(np.ravel(solver.intercept_)[0])

        # Equal weights on the ratios, with the log prior odds as their intercept, are Naive Bayes.
        prior, bayes_weight = np.average(has_label, weights=row_weights), config.blend * np.abs(w).mean()
        log_prior_odds = np.log(prior / (1 - prior)) if config.intercept else 0.0
        weights[:, column] = (bayes_weight + (1 - config.blend) * w) * scales[:, label]
        biases[column] = bayes_weight * log_prior_odds + (1 - config.blend) * bias
        solved += 1
        task.callbacks.progress(task.stage, (column + 1) / len(labels))
    all_weights = Weights.dense(found.for_all_ngrams(weights))
    return Fit(LinearModel(config.tokenizer, found.ngrams, all_weights, biases, counted=config.values == "counts"))
