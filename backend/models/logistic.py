"""Logistic regression by liblinear, each label against the rest. On log-count ratios, it is NB-SVM."""

import numpy as np

from sentilab.backend.models.base import Fitted, Task
from sentilab.backend.models.configs import LogisticConfig
from sentilab.backend.models.counts import features, log_count_ratios
from sentilab.backend.models.linear import LinearModel, columns, load

__all__ = ["fit", "load"]


def fit(config: LogisticConfig, task: Task) -> Fitted:
    found = features(config, task, counted=config.values == "counts")
    task.monitor.progress(task.stage, 0.0)
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    bags, labels = found.bags, task.train.labels
    x = csr_matrix((np.ones(len(bags.nodes)), bags.nodes, bags.offsets), (len(bags), len(found.used)))[:, found.used]
    x.sum_duplicates()
    values = x.data
    scales = log_count_ratios(found.totals) if config.ratios else np.ones_like(found.totals)
    row_weights = task.label_weights(config)[labels]
    solver = LogisticRegression(
        C=config.c,
        dual=config.dual,
        fit_intercept=config.intercept,
        solver="liblinear",
        max_iter=1000,
        random_state=task.seed,
    )
    wanted = columns(task.label_count)
    weights, biases = np.zeros((x.shape[1], len(wanted)), np.float32), np.zeros(len(wanted), np.float32)
    solved = np.zeros(1, np.int64)
    task.monitor.track_in_place({"weights": weights, "biases": biases, "solved": solved})
    for column in range(solved[0], len(wanted)):
        label = wanted[column]
        x.data = values * scales[x.indices, label]
        solver.fit(x, labels == label, row_weights)
        w, bias = solver.coef_[0], float(np.ravel(solver.intercept_)[0])
        share = np.average(labels == label, weights=row_weights)
        # Equal weights on the ratios, with the log prior odds as their intercept, are Naive Bayes.
        bayes = config.blend * np.abs(w).mean()
        weights[:, column] = (bayes + (1 - config.blend) * w) * scales[:, label]
        biases[column] = bayes * np.log(share / (1 - share)) * config.intercept + (1 - config.blend) * bias
        solved += 1
        task.monitor.progress(task.stage, (column + 1) / len(wanted))
    model = LinearModel(found.ngrams, found.spread(weights), biases, config.values == "counts")
    return Fitted(model, model)
