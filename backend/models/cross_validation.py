"""Scores for rows that a model has not seen: its validation rows and, where those are too few, folds of the others."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sentilab.backend.cpus import in_parallel
from sentilab.backend.data.identity import scrambled
from sentilab.backend.models.base import Output
from sentilab.backend.models.settings import Config
from sentilab.backend.models.task import Callbacks, Fit, FittedModel, HeldOut, Inputs, Task
from sentilab.backend.progress import Progress

Predict = Callable[[Any, Any, Progress], Output]  # from a model and some of a task's inputs


def held_out_folds(task: Task[Any], config: Config) -> list[np.ndarray]:
    """The validation rows, and then folds of the training rows until there are as many rows as the config wants.

    Folds are stratified, and a cluster stays whole. A label that would fall in one fold is in none: every fit needs it.
    """
    folds, wanted = [np.arange(task.train_rows, len(task.examples))], config.held_out_rows(len(task.examples))
    wanted, count = len(task.examples) if task.fold_count else wanted, task.fold_count or config.fold_count
    if len(folds[0]) < wanted:
        numbers = _fold_numbers(task, count)
        while len(folds) <= count and sum(map(len, folds)) < wanted:
            folds.append(np.flatnonzero(numbers == len(folds) - 1))
    return [fold for fold in folds if len(fold)]


def _fold_numbers(task: Task[Any], count: int) -> np.ndarray:
    train = task.train
    keys = np.arange(len(train)) if train.clusters is None else train.clusters
    distinct, firsts, clusters = np.unique(keys, return_index=True, return_inverse=True)
    strata = task.target.strata(train.y)
    order = np.lexsort([scrambled(distinct.astype(np.uint64) + np.uint64(task.seed)), strata[firsts]])
    numbers = (np.argsort(order) % count)[clusters]
    folds_of_stratum = np.bincount(np.unique(strata.astype(np.int64) * count + numbers) // count)
    return np.where(np.isin(clusters, clusters[folds_of_stratum[strata] == 1]), -1, numbers)


def fit_and_validate(
    fit: Callable[[Any, Task[Inputs]], Fit[FittedModel]],
    config: Config,
    task: Task[Inputs],
    folds: list[np.ndarray] | None = None,
    predict: Predict = lambda model, texts, progress: model.predict(texts, progress),
) -> Fit[FittedModel]:
    """A family's fit with its `held_out` scores. Where rows are so few that it takes folds, none is left unlearnt."""
    first = fit(config, task)
    if first.held_out:
        return first
    folds = held_out_folds(task, config) if folds is None else folds
    tuned, crosses = config.changed(first.tuned), sum(fold[0] < task.train_rows for fold in folds)
    refits = bool(len(task.validation) and not first.before_refit and (task.refit or (crosses and config.refits)))
    callbacks = Quiet(task.callbacks, "Cross-validating" if crosses else "Validating", crosses + refits)

    def trained_without(fold: np.ndarray) -> FittedModel:
        return fit(tuned, without(task, fold, callbacks.next_fit())).model

    def output_for(fold: np.ndarray) -> Output:
        if fold[0] < task.train_rows and first.held_out_output:
            return first.held_out_output(fold)
        model = trained_without(fold) if fold[0] < task.train_rows else first.validation_model
        return predict(model, task.examples.take(fold).inputs, callbacks.progress)

    outputs: list[Output] = []
    for output in (in_parallel if first.held_out_output and crosses else map)(output_for, folds):
        outputs.append(output)
        if first.held_out_output and crosses:
            task.callbacks.progress("Cross-validating", len(outputs) / len(folds))
    final = trained_without(np.zeros(0, np.int64)) if refits else first.model
    learnt_all = refits or first.before_refit is not None or not len(task.validation)
    held_out = HeldOut.of(folds, outputs, task.label_count, learnt_all)
    return replace(first, model=final, before_refit=first.validation_model, held_out=held_out, held_out_output=None)


def without(task: Task[Any], fold: np.ndarray, callbacks: Callbacks) -> Task[Any]:
    """The task with only the other rows, all of them for training."""
    rows = np.setdiff1d(np.arange(len(task.examples)), fold)
    examples = task.examples.take(rows)
    tokens = {key: kept.take(rows) for key, kept in task.cache.items() if key[0] == "tokens"}
    return replace(
        task,
        examples=examples,
        train_rows=len(examples),
        callbacks=callbacks,
        cache=tokens,
        refit=False,
        fold_count=None,
    )


class Quiet(Callbacks):
    """For some fits that report as one stage, and leave no curve or checkpoint."""

    def __init__(self, outer: Callbacks, stage: str, fits: int) -> None:
        super().__init__()
        self._outer, self._stage, self._fits = outer, stage, fits
        self._begun, self._done = 0, 0.0

    def next_fit(self) -> "Quiet":
        self._begun += 1
        return self

    def progress(self, stage: str, done: float | None, texts: int = 0) -> None:
        if texts and done and self._fits:
            self._done = (self._begun - 1 + done) / self._fits
        self._outer.progress(self._stage, self._done if self._fits else done, texts)
