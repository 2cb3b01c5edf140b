"""The default model: a support vector machine on word and character n-grams, with a prior from Naive Bayes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sentilab.backend.cpus import in_parallel
from sentilab.backend.models.base import Arrays, Output, Texts, prefixed
from sentilab.backend.models.linear.config import NgramConfig
from sentilab.backend.models.linear.counts import is_small, least_count
from sentilab.backend.models.linear.model import LinearModel, to_logits, weight_columns
from sentilab.backend.models.linear.prior import naive_bayes_prior
from sentilab.backend.models.linear.svm import Svm
from sentilab.backend.models.task import Fit, Task
from sentilab.backend.models.tokenized import token_output, tokenized
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import Tokens

SHORT_TEXT = 50  # median tokens; up to here, words alone are too little evidence
MOST_TOKENS_WITH_CHARACTERS = 2_000_000  # beyond, character n-grams take most of the time and add nothing
SEARCHED_TOKENS = 12_000_000  # a sample of this size shows which n-grams are frequent
FEW_ROWS, MANY_ROWS = 5000, 20_000  # from the latter, a second pass adds nothing for two labels
SAMPLE_ROWS = 512  # that each point of a curve is measured on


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
    features = _features(config, task.train.inputs, task.target.exclusive)
    ngrams, bags = _counted(task, features, sizes[-1])

    def svm_on(its_bags: Bags, rows: np.ndarray) -> Svm:
        """The first of the bags are those of the rows."""
        y, own_weights = examples.y[rows], None if examples.weights is None else examples.weights[rows]
        prior = naive_bayes_prior(ngrams, its_bags, y, own_weights, task.target, features.least_count)
        return Svm(its_bags, y, weights[rows], prior, config.c, task.target)

    def held_out_output(fold: np.ndarray) -> Output:
        """An n-gram that only the fold has gets no weight, as if it were unknown."""
        rows = np.setdiff1d(np.arange(len(examples)), fold, assume_unique=True)
        svm = svm_on(bags.take(np.append(rows, fold)), rows)
        for epoch in range(epochs):
            svm.update(np.random.default_rng([task.seed, epoch]).permutation(len(rows)))
        is_known = np.append(svm.prior.is_counted[: len(ngrams.vocabulary)], False)
        logits, tokens = to_logits(svm.scores(np.arange(len(rows), len(examples)))), examples.inputs.take(fold)
        return token_output(logits, tokens, is_known[ngrams.vocabulary.lookup(tokens.types)])

    svms = list(in_parallel(lambda size: svm_on(bags, np.arange(size)), sizes))
    _train(svms, epochs := config.epochs or _epochs(task), task)
    models = [LinearModel(config.tokenizer, ngrams, svm.weights, svm.bias, norm=svm.prior.norm) for svm in svms]
    or_characters = f" or {features.characters} characters" if features.characters else ""
    size_note = f"{len(ngrams):,} n-grams of up to {features.words} tokens{or_characters}."
    return Fit(
        models[-1], (size_note,), before_refit=models[0] if len(models) > 1 else None, held_out_output=held_out_output
    )


def _counted(task: Task[Tokens], features: _Features, rows: int) -> tuple[Ngrams, Bags]:
    """The n-grams of so many rows, and the bags of all. The next candidate of a sweep may need the same."""
    tokens, progress = task.examples.inputs, task.callbacks.progress
    key, found = task.cache.get("ngrams", (None, None))
    if key != (tokens, features, rows):
        sampled = min(1, SEARCHED_TOKENS / tokens.offsets[rows])
        ngrams = Ngrams.of(
            tokens[:rows],
            features.words,
            features.characters,
            features.least_count,
            anchored=True,
            sampled=sampled,
            progress=progress,
        )
        found = ngrams, ngrams.bags(tokens, progress=progress)
        if task.fold_count:
            task.cache["ngrams"] = (tokens, features, rows), found
    return found


def _features(config: NgramConfig, tokens: Tokens, is_exclusive: bool) -> _Features:
    small, short = is_small(tokens), np.median(tokens.lengths) <= SHORT_TEXT
    characters = 5 if small or (short and len(tokens.ids) <= MOST_TOKENS_WITH_CHARACTERS) else 0
    return _Features(
        words=config.ngrams or (2 if not is_exclusive else 3 if small or short else 4),
        characters=characters if config.characters is None else config.characters,
        least_count=least_count(tokens),
    )


def _epochs(task: Task[Tokens]) -> int:
    """The more labels, the less of the work Naive Bayes has done."""
    if len(weight_columns(task.target)) == 1:
        return 3 if task.train_rows < MANY_ROWS else 1
    return 5 if task.train_rows < FEW_ROWS else 3 if task.train_rows < MANY_ROWS * np.log2(task.label_count) else 2


def _train(svms: list[Svm], epochs: int, task: Task[Tokens]) -> None:
    """In steps of a part of an epoch, between which it reports. The curves follow the first of the SVMs."""
    callbacks, first, y = task.callbacks, svms[0], task.examples.y
    work = len(first.bags.nodes) * len(first.bias)
    steps_per_epoch = min(int(np.clip(work // 2**21, 3, 8 + len(y) // 2**14)), task.train_rows)
    steps, position = epochs * steps_per_epoch, np.zeros(1, np.int64)
    state: Arrays = {"position": position}
    for number, svm in enumerate(svms):
        state |= prefixed(str(number), svm.state())
    callbacks.track_in_place(state)

    def measure(rows: np.ndarray) -> tuple[float, float]:
        """The loss and the accuracy, on a sample."""
        rows = rows[:: 1 + len(rows) // min(SAMPLE_ROWS, max(64, 2**17 // task.label_count))]
        scores, signs = first.scores(rows), 2 * task.target.indicators(y[rows], weight_columns(task.target)) - 1
        squared_hinge = (np.maximum(0, 1 - signs * scores) ** 2).sum(axis=1)
        return float(squared_hinge.mean()), task.target.quick_score(to_logits(scores), y[rows])

    @lru_cache(len(svms))
    def parts(epoch: int, rows: int) -> list[np.ndarray]:
        return np.array_split(np.random.default_rng([task.seed, epoch]).permutation(rows), steps_per_epoch)

    def step(svm: Svm) -> None:
        epoch, part = divmod(int(position[0]), steps_per_epoch)
        rows = parts(epoch, svm.rows)[part]
        is_shown, now = svm is first and callbacks.shows_curves, (position[0] + 1) / steps_per_epoch
        if is_shown:
            callbacks.point("train", now, *measure(rows))
        svm.update(rows)
        if is_shown and len(task.validation):
            callbacks.point("validation", now, *measure(np.arange(task.train_rows, len(y))))

    if position[0] < steps:  # or a resumed ensemble would cut the curves of a later member
        callbacks.curves(position[0] / steps_per_epoch, epochs)
    while position[0] < steps:
        list(in_parallel(step, svms))
        position += 1
        callbacks.progress(task.stage, position[0] / steps, task.train_rows // steps_per_epoch)
