"""The `ngram` model with its scores on held-out rows, for the families that build on it."""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.models.base import Texts
from sentilab.backend.models.cross_validation import fit_and_validate, held_out_folds
from sentilab.backend.models.linear import ngram
from sentilab.backend.models.linear.config import NgramConfig
from sentilab.backend.models.linear.model import LinearModel
from sentilab.backend.models.platt import calibration_for
from sentilab.backend.models.task import Fit, HeldOut, Task
from sentilab.backend.models.tokenized import TokenModel, tokenized


@dataclass(frozen=True)
class CrossValidated:
    config: NgramConfig
    fit: Fit[LinearModel]  # on all rows
    folds: list[np.ndarray]
    lengths: np.ndarray  # of all the examples, in tokens

    @property
    def held_out(self) -> HeldOut:
        assert self.fit.held_out
        return self.fit.held_out


def cross_validated(class_weights: bool, raw: Task[Texts]) -> CrossValidated:
    """Its bias is already shifted as calibration would, so a small margin marks a text that it is unsure of."""
    config = NgramConfig(class_weights=class_weights)
    task = replace(tokenized(raw, config.tokenizer), stage="Training ngram")
    folds = held_out_folds(task, config)
    fit = fit_and_validate(ngram.fit_tokens, config, task, folds, TokenModel.predict_tokens)
    if (held := fit.held_out) and len(held.rows):
        y, weights = task.examples.y[held.rows], task.row_weights(config)[held.rows]
        found = calibration_for(task.target, held.logits, y, np.ones(len(y)), weights, task.label_rows)
        shifts = (np.array(found.shifts) / found.factors(np.ones(1))[0]).astype(np.float32)
        fit = replace(fit, model=fit.model.shifted(shifts), held_out=replace(held, logits=held.logits + shifts))
    return CrossValidated(config, fit, folds, task.examples.inputs.lengths)
