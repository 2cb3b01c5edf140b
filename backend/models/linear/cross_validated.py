"""The `ngram` model with its scores on held-out rows, for the families that build on it."""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.models.base import Texts
from sentilab.backend.models.folds import held_out_folds, without
from sentilab.backend.models.linear import ngram
from sentilab.backend.models.linear.config import NgramConfig
from sentilab.backend.models.linear.model import LinearModel
from sentilab.backend.models.task import Fit, HeldOut, Task
from sentilab.backend.models.tokenized import tokenized


@dataclass(frozen=True)
class CrossValidated:
    config: NgramConfig
    fit: Fit[LinearModel]  # on all rows
    held_out: HeldOut
    folds: list[np.ndarray]
    lengths: np.ndarray  # of all the examples, in tokens


def cross_validated(class_weights: bool, raw: Task[Texts]) -> CrossValidated:
    config = NgramConfig(class_weights=class_weights)
    task = replace(tokenized(raw, config.tokenizer), stage="Training ngram")
    fit, folds, tokens = ngram.fit_tokens(config, task), held_out_folds(task), task.examples.inputs

    def model_without(fold: np.ndarray) -> LinearModel:
        if fold[0] == task.train_rows:
            return fit.validation_model
        return ngram.fit_tokens(config, without(task, fold, "Cross-validating")).model

    by_fold = (model_without(fold).logits(tokens.take(fold)) for fold in folds)
    logits = [np.zeros((0, task.label_count), np.float32), *by_fold]
    rows = np.concatenate([np.zeros(0, np.int64), *folds])
    held_out = HeldOut(rows, np.concatenate(logits), tokens.lengths[rows])
    return CrossValidated(config, Fit(fit.model, fit.notes[:1], held_out=held_out), held_out, folds, tokens.lengths)
