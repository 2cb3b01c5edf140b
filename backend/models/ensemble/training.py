"""Training an ensemble.

The members' weights are fitted on the validation rows. Unlabelled rows are used by self-training: the blend labels
them, and a second blend learns from the more confident of those labels too. It is kept unless it is clearly worse.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize

from sentilab.backend.models.base import Texts
from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.ensemble.config import EnsembleConfig
from sentilab.backend.models.ensemble.model import Blend, Member, last_tokens
from sentilab.backend.models.linear import ngram
from sentilab.backend.models.recurrent import training as recurrent
from sentilab.backend.models.task import Examples, Fit, Task, fit_and_refit
from sentilab.backend.models.tokenized import TokenModel, tokenized
from sentilab.backend.targets.metrics import is_clearly_worse
from sentilab.backend.text.tokenizer import tokenize
from sentilab.backend.text.tokens import Tokens

ENDING = 50  # tokens
PRIOR_PROPORTIONS = {"ngram": 0.75, "ending": 0.15, "lstm": 0.1}  # few validation rows move the blend little from these
PRIOR_STRENGTH = 20.0
PSEUDO_LABELLED = 0.75  # the share of each label's unlabelled rows that is learnt from
FITS: dict[str, Callable[[Any, Task[Tokens]], Fit[TokenModel]]] = {
    "ngram": ngram.fit_tokens,
    "ending": ngram.fit_tokens,
    "lstm": recurrent.fit_tokens,
}


def fit(config: EnsembleConfig, raw: Task[Texts]) -> Fit[Blend]:
    task = tokenized(raw, config.tokenizer)
    first, held = _fit_blend(config, task, ""), task.validation
    if not (config.unlabelled and len(task.unlabelled) and len(held)):
        return first
    unlabelled = tokenize(task.unlabelled, config.tokenizer, task.callbacks.progress)
    task.callbacks.progress("Labelling the unlabelled rows", None)
    wider = _with_pseudo_labels(task, first.validation_model, unlabelled)
    second = _fit_blend(config, wider, " again")
    before, after = (task.target.decide(f.validation_model.logits(held.inputs)) == held.y for f in (first, second))
    if is_clearly_worse(after, before):
        return replace(first, notes=(*first.notes, "The unlabelled rows did harm on validation, and were left out."))
    note = f"Also learnt from {wider.train_rows - task.train_rows:,} unlabelled rows, as it labelled them."
    return replace(second, notes=(*second.notes, note))


def _fit_blend(config: EnsembleConfig, task: Task[Tokens], suffix: str) -> Fit[Blend]:
    final, for_validation = {}, {}
    for name, member_config in config.members().items():
        window = ENDING if name == "ending" else 0
        if np.median(task.train.inputs.lengths) < 1.5 * window:
            continue  # short texts are all ending
        stage = f"Training {'ngram on endings' if window else name}{suffix}"
        member_task = replace(task.with_inputs(last_tokens(task.examples.inputs, window)), stage=stage)
        fitted = fit_and_refit(FITS[name], member_config, member_task)
        final[name], for_validation[name] = Member(fitted.model, window), Member(fitted.validation_model, window)
    task.callbacks.progress("Blending", None)
    weights, proportions = _weigh(for_validation, task)

    def blend(members: dict[str, Member]) -> Blend:
        return Blend(
            config.tokenizer, {name: replace(member, weight=weights[name]) for name, member in members.items()}
        )

    note = f"Blend: {', '.join(f'{name} {proportion:.0%}' for name, proportion in proportions.items())}."
    return Fit(blend(final), (note,), before_refit=blend(for_validation))


def _weigh(members: dict[str, Member], task: Task[Tokens]) -> tuple[dict[str, float], dict[str, float]]:
    """Each member's weight, and its proportion of the blend once all are equally calibrated."""
    held, prior = task.validation, np.array([PRIOR_PROPORTIONS[name] for name in members])
    proportions, scales = prior, np.ones(len(members))
    if len(held):
        logits, ones = np.stack([member.logits(held.inputs) for member in members.values()]), np.ones(len(held))
        scales = np.exp([Calibration.fit(of_member, held.y, ones, held.weights).level for of_member in logits])
        row_weights = ones if held.weights is None else held.weights

        def loss(proportions: np.ndarray) -> float:
            probabilities = task.target.probabilities(np.tensordot(proportions * scales, logits, 1))
            log_loss = -(row_weights * np.log(probabilities[np.arange(len(held)), held.y] + 1e-12)).sum()
            return log_loss + PRIOR_STRENGTH * ((proportions - prior) ** 2).sum()

        proportions = minimize(loss, prior, bounds=[(1e-3, None)] * len(prior)).x
    weights, proportions = (proportions * scales).tolist(), (proportions / proportions.sum()).tolist()
    return dict(zip(members, weights, strict=True)), dict(zip(members, proportions, strict=True))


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
