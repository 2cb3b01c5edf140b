"""A blend of an n-gram model, another that reads only how a text ends, and an LSTM.

The blend's weights are fitted on the validation rows. If there are unlabelled rows, the blend labels them, and a second
one learns from its surer labels too. That one is kept unless it is clearly worse on validation.
"""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.models import base
from sentilab.backend.models.base import Arrays, Fitted, Model, Phrases, Rows, Task, prefixed, softmax, under
from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.configs import EnsembleConfig, NgramConfig, RecurrentConfig
from sentilab.backend.models.settings import Config
from sentilab.backend.text.tokens import Tokens

ENDING = 50  # tokens
USUAL_SHARES = {"ngram": 0.75, "ending": 0.15, "lstm": 0.1}  # few validation rows move the blend little from these
PULL = 20.0
SURER = 0.75  # the share of each label's unlabelled rows that is learnt from


@dataclass(frozen=True)
class Member:
    model: Model
    window: int  # it reads so many of a text's last tokens; 0 for all
    weight: float = 1.0

    def scores(self, tokens: Tokens) -> np.ndarray:
        return self.weight * self.model.scores(_last(tokens, self.window))


@dataclass(frozen=True)
class Blend:
    members: dict[str, Member]

    def scores(self, tokens: Tokens) -> np.ndarray:
        return np.sum([member.scores(tokens) for member in self.members.values()], axis=0)

    def knows(self, types: list[str]) -> np.ndarray:
        return self.members["ngram"].model.knows(types)

    def attribute(self, text: Tokens, directions: np.ndarray) -> Phrases:
        parts = []
        for member in self.members.values():
            seen = _last(text, member.window)
            found = member.model.attribute(seen, directions * member.weight)
            parts.append((found.first + len(text.ids) - len(seen.ids), found.length, found.pushes))
        return Phrases(*map(np.concatenate, zip(*parts, strict=True)))

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {}
        for name, member in self.members.items():
            arrays |= prefixed(name, {**member.model.to_arrays(), "blend": np.array([member.window, member.weight])})
        return arrays


def fit(config: EnsembleConfig, task: Task) -> Fitted:
    fitted = _fit_blend(config, task, "")
    if not (config.unlabelled and task.unlabelled and len(task.validation) and len(unlabelled := task.unlabelled())):
        return fitted
    task.monitor.progress("Labelling the unlabelled rows", None)
    extra = _surer_rows(fitted.unseen, unlabelled)
    second = _fit_blend(config, replace(task, train=task.train + extra, shared={}), " again")
    held = task.validation
    before, after = (f.unseen.scores(held.tokens).argmax(axis=1) == held.labels for f in (fitted, second))
    if before.sum() - after.sum() <= np.sqrt((before != after).sum()):  # a loss within one standard error is chance
        return replace(
            second, notes=(*second.notes, f"Also learnt from {len(extra):,} unlabelled rows, as it labelled them.")
        )
    return replace(fitted, notes=(*fitted.notes, "The unlabelled rows did harm on validation, and were left out."))


def load(config: EnsembleConfig, arrays: Arrays) -> Blend:
    members = {}
    for name, its_config in _configs(config).items():
        if own := under(name, arrays):
            window, weight = own["blend"].tolist()
            members[name] = Member(base.load(its_config, own), int(window), weight)
    return Blend(members)


def _configs(config: EnsembleConfig) -> dict[str, Config]:
    """Stored runs rebuild their LSTM from this, so its shape is spelt out."""
    shape = RecurrentConfig(embedding=32, hidden=32, readout="sum", piece=32, hints=3, epochs=config.epochs)
    members = {"ngram": NgramConfig(), "ending": NgramConfig(characters=0), "lstm": shape}
    return {name: replace(member, class_weights=config.class_weights) for name, member in members.items()}


def _fit_blend(config: EnsembleConfig, task: Task, again: str) -> Fitted:
    final, unseen = {}, {}
    for name, its_config in _configs(config).items():
        window = ENDING if name == "ending" else 0
        if np.median(task.train.tokens.lengths) < 1.5 * window:
            continue  # short texts are all ending
        train, validation = (Rows(_last(rows.tokens, window), rows.labels) for rows in (task.train, task.validation))
        fitted = base.fit(
            its_config,
            replace(
                task,
                train=train,
                validation=validation,
                stage=f"Training {'ngram on endings' if window else name}{again}",
            ),
        )
        final[name], unseen[name] = Member(fitted.model, window), Member(fitted.unseen, window)
    task.monitor.progress("Blending", None)
    weights, shares = _weigh(unseen, task.validation)
    model, forerunner = (
        Blend({n: replace(m, weight=weights[n]) for n, m in members.items()}) for members in (final, unseen)
    )
    return Fitted(
        model, forerunner, ("Blend: " + ", ".join(f"{name} {share:.0%}" for name, share in shares.items()) + ".",)
    )


def _weigh(members: dict[str, Member], held: Rows) -> tuple[dict[str, float], dict[str, float]]:
    """Each member's weight, and its share of the blend once all are equally calibrated."""
    from scipy.optimize import minimize

    usual, scales = np.array([USUAL_SHARES[name] for name in members]), np.ones(len(members))
    shares = usual
    if len(held):
        scores, same = np.stack([member.scores(held.tokens) for member in members.values()]), np.ones(len(held))
        scales = np.exp([Calibration.fit(own, held.labels, same).level for own in scores])

        def loss(shares: np.ndarray) -> float:
            right = softmax(np.tensordot(shares * scales, scores, 1))[np.arange(len(held)), held.labels]
            return -np.log(right + 1e-12).sum() + PULL * ((shares - usual) ** 2).sum()

        shares = minimize(loss, usual, bounds=[(1e-3, None)] * len(usual)).x
    weights, shares = (shares * scales).tolist(), (shares / shares.sum()).tolist()
    return dict(zip(members, weights, strict=True)), dict(zip(members, shares, strict=True))


def _surer_rows(model: Model, tokens: Tokens) -> Rows:
    probabilities = softmax(model.scores(tokens).astype(np.float64))
    labels, sureness = probabilities.argmax(axis=1), probabilities.max(axis=1)
    kept = np.zeros(len(tokens), np.bool_)
    for label in set(labels.tolist()):
        rows = np.flatnonzero(labels == label)
        kept[rows] = sureness[rows] >= np.quantile(sureness[rows], 1 - SURER)
    return Rows(tokens, labels.astype(np.int32)).take(np.flatnonzero(kept & (tokens.lengths > 0)))


def _last(tokens: Tokens, window: int) -> Tokens:
    if not window:
        return tokens
    lengths = np.minimum(tokens.lengths, window)
    return tokens.spans(tokens.offsets[1:] - lengths, lengths)
