"""Training an ensemble.

The members' weights are fitted on held-out rows. Unlabelled rows are used by self-training: the blend labels
them, and a second blend learns from the more confident of those labels too. It is kept unless it is clearly worse.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from sentilab.backend.models.base import Texts
from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.cross_validation import fit_and_validate, held_out_folds
from sentilab.backend.models.ensemble.config import EnsembleConfig
from sentilab.backend.models.ensemble.model import Blend, Member, last_tokens
from sentilab.backend.models.linear import ngram
from sentilab.backend.models.recurrent import training as recurrent
from sentilab.backend.models.task import Examples, Fit, HeldOut, Task
from sentilab.backend.models.tokenized import TokenModel, tokenized
from sentilab.backend.targets.metrics import is_clearly_worse
from sentilab.backend.text.tokenizer import tokenize
from sentilab.backend.text.tokens import Tokens

WINDOWS = {"ngram": 0, "ending": 50, "lstm": 0}  # of a text's last tokens; 0 for all
PRIOR_PROPORTIONS = {"ngram": 0.75, "ending": 0.15, "lstm": 0.1}  # few held-out rows move the blend little from these
PRIOR_STRENGTH = 20.0
PSEUDO_LABELLED = 0.75  # the share of each label's unlabelled rows that is learnt from
Members = dict[str, Fit[TokenModel]]
FITS: dict[str, Callable[[Any, Task[Tokens]], Fit[TokenModel]]] = {
    "ngram": ngram.fit_tokens,
    "ending": ngram.fit_tokens,
    "lstm": recurrent.fit_tokens,
}


def fit(config: EnsembleConfig, raw: Task[Texts]) -> Fit[Blend]:
    task = tokenized(raw, config.tokenizer)
    median_length, held = np.median(task.train.inputs.lengths), task.validation
    names = [name for name, window in WINDOWS.items() if median_length >= 1.5 * window]  # short texts are all ending
    members = _fit_members(config, names, task, held_out_folds(task, config), "")
    task.callbacks.progress("Blending", None)
    weights, note = _weigh(config, task, members)
    first, first_scores = _blended(config, members, weights)
    if not (config.unlabelled and len(task.unlabelled) and len(held)):
        return replace(first, notes=(note,), held_out=first_scores)

    unlabelled = tokenize(task.unlabelled, config.tokenizer, task.callbacks.progress)
    task.callbacks.progress("Labelling the unlabelled rows", None)
    wider = _with_pseudo_labels(task, first.validation_model, unlabelled)
    # No fold could judge the second blend: the first has learnt from them all, and passes that on in its labels.
    members = _fit_members(config, names, wider, [np.arange(wider.train_rows, len(wider.examples))], " again")
    second, second_scores = _blended(config, members, weights)
    before, after = (task.target.decide(of.logits[: len(held)]) == held.y for of in (first_scores, second_scores))
    if is_clearly_worse(after, before):
        harm = "The unlabelled rows did harm on validation, and were left out."
        return replace(first, notes=(note, harm), held_out=first_scores)
    gain = f"Also learnt from {wider.train_rows - task.train_rows:,} unlabelled rows, as it labelled them."
    logits = np.concatenate([second_scores.logits, first_scores.logits[len(held) :]])
    return replace(second, notes=(note, gain), held_out=replace(first_scores, logits=logits))


def _fit_members(
    config: EnsembleConfig, names: list[str], task: Task[Tokens], folds: list[np.ndarray], suffix: str
) -> Members:
    members = {}
    for name in names:
        member_config, window = config.members()[name], WINDOWS[name]
        stage = f"Training {'ngram on endings' if window else name}{suffix}"
        member_task = replace(task.with_inputs(last_tokens(task.examples.inputs, window)), stage=stage)
        members[name] = fit_and_validate(FITS[name], member_config, member_task, folds, TokenModel.predict_tokens)
    return members


def _held_out(members: Members) -> list[HeldOut]:
    return [member.held_out for member in members.values() if member.held_out]


def _blended(config: EnsembleConfig, members: Members, weights: np.ndarray) -> tuple[Fit[Blend], HeldOut]:
    def blend(models: Iterable[TokenModel]) -> Blend:
        parts = zip(members, models, weights.tolist(), strict=True)
        return Blend(config.tokenizer, {name: Member(model, WINDOWS[name], weight) for name, model, weight in parts})

    final, for_validation = zip(*((fit.model, fit.validation_model) for fit in members.values()), strict=True)
    held = _held_out(members)
    logits = np.tensordot(weights, [of_member.logits for of_member in held], 1)
    return Fit(blend(final), before_refit=blend(for_validation)), replace(held[0], logits=logits)


def _weigh(config: EnsembleConfig, task: Task[Tokens], members: Members) -> tuple[np.ndarray, str]:
    """Each member's weight, and a note of its proportion of the blend once all are calibrated."""
    held, prior = _held_out(members), np.array([PRIOR_PROPORTIONS[name] for name in members])
    y, row_weights = task.examples.y[held[0].rows], task.row_weights(config)[held[0].rows]
    proportions, scales, ones = prior, np.ones(len(members)), np.ones(len(y))
    if len(y):
        found = [Calibration.fit(of_member.logits, y, ones, row_weights, task.label_rows) for of_member in held]
        logits = np.stack([one.logits(of_member.logits, ones) for one, of_member in zip(found, held, strict=True)])

        def loss(proportions: np.ndarray) -> float:
            probabilities = task.target.probabilities(np.tensordot(proportions, logits, 1))
            log_loss = -(row_weights * np.log(probabilities[np.arange(len(y)), y] + 1e-12)).sum()
            return log_loss + PRIOR_STRENGTH * ((proportions - prior) ** 2).sum()

        proportions = minimize(loss, prior, bounds=[(1e-3, None)] * len(prior)).x
        scales = np.exp([one.level for one in found])
    shares = (f"{name} {share:.0%}" for name, share in zip(members, proportions / proportions.sum(), strict=True))
    return proportions * scales, f"Blend: {', '.join(shares)}."


def _with_pseudo_labels(task: Task[Tokens], model: Blend, unlabelled: Tokens) -> Task[Tokens]:
    """The task, with the unlabelled rows that the model is most confident of after its training rows."""
    probabilities = task.target.probabilities(model.logits(unlabelled).astype(np.float64))
    y, confidence = task.target.decide(probabilities), probabilities.max(axis=1)
    is_confident = np.zeros(len(unlabelled), np.bool_)
    for label in set(y.tolist()):
        rows = np.flatnonzero(y == label)
        is_confident[rows] = confidence[rows] >= np.quantile(confidence[rows], 1 - PSEUDO_LABELLED)
    rows, old, at = np.flatnonzero(is_confident & (unlabelled.lengths > 0)), task.examples, task.train_rows
    examples = Examples(
        task.train.inputs + unlabelled.take(rows) + task.validation.inputs,
        np.insert(old.y, at, y[rows]),
        None if old.weights is None else np.insert(old.weights, at, np.ones(len(rows))),
        None if old.clusters is None else np.insert(old.clusters, at, rows),
    )
    return replace(task, examples=examples, train_rows=at + len(rows))
