"""Cross-validation within a task, for where its validation rows are too few to judge by."""

from dataclasses import replace
from typing import Any

import numpy as np

from sentilab.backend.data.identity import scrambled
from sentilab.backend.models.task import Callbacks, Task

FOLDS = 5
ENOUGH_ROWS = 1500  # held out in all


def held_out_folds(task: Task[Any]) -> list[np.ndarray]:
    """The validation rows, and then folds of the training rows until there are enough.

    Folds are stratified, and a cluster stays whole. A label that would fall in one fold is in none: every fit needs it.
    """
    train = task.train
    keys = np.arange(len(train)) if train.clusters is None else train.clusters
    distinct, firsts, clusters = np.unique(keys, return_index=True, return_inverse=True)
    strata = task.target.strata(train.y)
    order = np.lexsort([scrambled(distinct.astype(np.uint64) + np.uint64(task.seed)), strata[firsts]])
    numbers = (np.argsort(order) % FOLDS)[clusters]
    for stratum in np.unique(strata):
        if len(np.unique(numbers[strata == stratum])) == 1:
            numbers[np.isin(clusters, clusters[strata == stratum])] = -1

    folds = [np.arange(task.train_rows, len(task.examples))]
    while len(folds) <= FOLDS and sum(map(len, folds)) < ENOUGH_ROWS:
        folds.append(np.flatnonzero(numbers == len(folds) - 1))
    return [fold for fold in folds if len(fold)]


def without(task: Task[Any], fold: np.ndarray, stage: str) -> Task[Any]:
    """The task with only the other rows. Its fit reports under one stage, and leaves no curve or checkpoint."""
    examples = task.examples.take(np.setdiff1d(np.arange(len(task.examples)), fold))
    callbacks = _Quiet(task.callbacks, stage)
    return replace(task, examples=examples, train_rows=len(examples), callbacks=callbacks, cache={}, refit=False)


class _Quiet(Callbacks):
    def __init__(self, outer: Callbacks, stage: str) -> None:
        super().__init__()
        self._outer, self._stage = outer, stage

    def progress(self, stage: str, done: float | None, texts: int = 0) -> None:
        self._outer.progress(self._stage, None)
