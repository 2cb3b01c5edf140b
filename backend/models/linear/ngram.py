"""The default model: a support vector machine on word and character n-grams, with a prior from Naive Bayes."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.cpus import in_parallel
from sentilab.backend.models.base import Arrays, Texts, prefixed
from sentilab.backend.models.linear.config import NgramConfig
from sentilab.backend.models.linear.counts import affordable, is_small, least_count
from sentilab.backend.models.linear.model import LinearModel, to_logits, weight_columns
from sentilab.backend.models.linear.prior import naive_bayes_prior
from sentilab.backend.models.linear.svm import Svm
from sentilab.backend.models.task import Fit, Task
from sentilab.backend.models.tokenized import tokenized
from sentilab.backend.text.ngrams import Ngrams
from sentilab.backend.text.tokens import Tokens

SHORT_TEXT = 50  # mean tokens; up to here, words alone are too little evidence
MOST_TOKENS_WITH_CHARACTERS = 10_000_000  # beyond, character n-grams cost gigabytes and add little
SAMPLE_ROWS = 1024  # of the validation rows, that its curve follows


@dataclass(frozen=True)
class _Features:
    words: int  # in the longest word n-gram
    characters: int  # in the longest character n-gram
    least_count: int  # of the texts that an n-gram must occur in


def fit(config: NgramConfig, task: Task[Texts]) -> Fit[LinearModel]:
    return fit_tokens(config, tokenized(task, config.tokenizer))


def fit_tokens(config: NgramConfig, task: Task[Tokens]) -> Fit[LinearModel]:
    """With `refit`, two models train side by side: one that validation can judge, and one that has every row."""
    examples, weights = task.examples, task.row_weights(config)
    sizes = sorted({task.train_rows, len(examples) if config.refit else task.train_rows})
    features = _features(config, task.train.inputs)
    ngrams = Ngrams.of(
        examples.inputs[: sizes[-1]],
        features.words,
        features.characters,
        features.least_count,
        anchored=True,
        progress=task.callbacks.progress,
    )
    ngrams, bags = affordable(ngrams, examples.inputs, task)

    def svm_for(size: int) -> Svm:
        prior = naive_bayes_prior(ngrams, bags, examples[:size], task.label_count, features.least_count)
        return Svm(bags, _signs(task, examples.y[:size]), weights, prior, config.c)

    svms = list(in_parallel(svm_for, sizes))
    _train(svms, config.epochs, task)
    models = [
        LinearModel(config.tokenizer, ngrams, svm.weights, svm.bias, squared_scales=svm.prior.squared_scales)
        for svm in svms
    ]
    or_characters = f" or {features.characters} characters" if features.characters else ""
    size_note = f"{len(ngrams):,} n-grams of up to {features.words} tokens{or_characters}."
    if len(models) == 1:
        return Fit(models[0], (size_note,))
    refit_note = "Validation figures are from before the model was refitted on the training and validation rows."
    return Fit(models[1], (size_note, refit_note), before_refit=models[0])


def _features(config: NgramConfig, tokens: Tokens) -> _Features:
    small, short = is_small(tokens), len(tokens.ids) <= SHORT_TEXT * len(tokens)
    characters = 5 if small or (short and len(tokens.ids) <= MOST_TOKENS_WITH_CHARACTERS) else 0
    return _Features(
        words=config.ngrams or (3 if small or short else 4),
        characters=characters if config.characters is None else config.characters,
        least_count=least_count(tokens),
    )


def _signs(task: Task[Tokens], y: np.ndarray) -> np.ndarray:
    """[row, column]: 1 where a row has the column's label, and else -1."""
    return np.where(task.target.indicators(y, weight_columns(task.label_count)), np.float32(1), np.float32(-1))


def _train(svms: list[Svm], epochs: int, task: Task[Tokens]) -> None:
    """In steps of a part of an epoch, between which it reports. The curves follow the first of the SVMs."""
    callbacks, first, y = task.callbacks, svms[0], task.examples.y
    sample = np.arange(task.train_rows, len(y))[:: 1 + len(task.validation) // SAMPLE_ROWS]
    work = len(first.bags.nodes) * len(first.bias)
    steps_per_epoch = min(int(np.clip(work // 2**21, 3, 6 + len(y) // 2**14)), task.train_rows)
    steps, position = epochs * steps_per_epoch, np.zeros(1, np.int64)
    state: Arrays = {"position": position}
    for number, svm in enumerate(svms):
        state |= prefixed(str(number), svm.state())
    callbacks.track_in_place(state)

    def step(svm: Svm) -> tuple[np.ndarray, np.ndarray]:
        epoch, part = divmod(int(position[0]), steps_per_epoch)
        order = np.random.default_rng([task.seed, epoch]).permutation(len(svm.signs))
        rows = np.array_split(order, steps_per_epoch)[part]
        return rows, svm.update(rows)

    def log(split: str, rows: np.ndarray, scores: np.ndarray) -> None:
        squared_hinge = np.maximum(0, 1 - _signs(task, y[rows]) * scores) ** 2
        accuracy = (task.target.decide(to_logits(scores)) == y[rows]).mean()
        callbacks.point(split, position[0] / steps_per_epoch, float(squared_hinge.sum(axis=1).mean()), float(accuracy))

    if position[0] < steps:  # or a resumed ensemble would cut the curves of a later member
        callbacks.curves(position[0] / steps_per_epoch, epochs)
    while position[0] < steps:
        (rows, scores), *_ = in_parallel(step, svms)
        position += 1
        log("train", rows, scores)
        if len(sample):
            log("validation", sample, first.scores(sample))
        callbacks.progress(task.stage, position[0] / steps, len(rows))
