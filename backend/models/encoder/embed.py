"""`embed`: a frozen encoder with a linear probe, joined with the `ngram` model."""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.cpus import in_parallel
from sentilab.backend.models.base import Texts
from sentilab.backend.models.encoder import pretrained, runners, vector_cache
from sentilab.backend.models.encoder.config import EmbedConfig
from sentilab.backend.models.encoder.kernel_ridge import fit_kernel_head
from sentilab.backend.models.encoder.mixing import best_scale, weigh
from sentilab.backend.models.encoder.model import EncoderModel, Head, JoinedModel, Routing
from sentilab.backend.models.encoder.preparation import prepared
from sentilab.backend.models.encoder.probe import fit_probe, sample_with_every_label
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.models.linear.cross_validated import CrossValidated, cross_validated
from sentilab.backend.models.task import Fit, HeldOut, Task
from sentilab.backend.progress import Progress
from sentilab.backend.targets.base import Target, as_words

LONG_TEXT = 80  # median tokens, from which the training rows say little about a typed sentence
SHORT_QUANTILE, SHORT_AT_MOST = 0.05, 50  # a text with fewer tokens than both is short


@dataclass(frozen=True)
class Effort:
    """How much goes through the encoder."""

    rows: int | None = None  # that the probe learns from; None for all
    asked: float = 1.0  # the share of texts that the n-grams pass on


def fit(config: EmbedConfig, task: Task[Texts]) -> Fit[EncoderModel | JoinedModel]:
    encoder = open_encoder(config, task)
    return fit_on(config, task, encoder, cross_validated(config.class_weights, task), Effort())


def open_encoder(config: EmbedConfig, task: Task[Texts]) -> Encoder:
    progress = task.callbacks.progress
    found = pretrained.find(config.encoder or pretrained.default_for(task.examples.inputs), progress)
    encoder = runners.for_task(prepared(found, config, progress), task)
    return replace(encoder, cache=vector_cache.in_folder(task.cache_folder))


def fit_on(
    config: EmbedConfig, task: Task[Texts], encoder: Encoder, ngram: CrossValidated, effort: Effort
) -> Fit[EncoderModel | JoinedModel]:
    target, y, weights, held = task.target, task.examples.y, task.row_weights(config), ngram.held_out
    routing = _routing(ngram, effort, target, y, weights)
    asked = routing.asks(held.logits, held.lengths)
    sample = sample_with_every_label(target.strata(y), effort.rows or len(y), task.seed)
    rows = np.union1d(sample, held.rows[asked])
    encoded = encoder.encode(_texts(task, rows), _counting(task), "Encoding")

    names = encoder.encode([] if target.exclusive else [*map(as_words, target.labels)]).vectors

    def vectors(some: np.ndarray) -> np.ndarray:
        return encoded.vectors[np.searchsorted(rows, some)]

    def probe(fold: np.ndarray) -> Head:
        others = np.setdiff1d(sample, fold)
        if not target.exclusive:
            return fit_kernel_head(vectors(others), y[others], weights[others], names)
        return fit_probe(target, vectors(others), y[others], weights[others])

    task.callbacks.progress("Fitting the head", None)
    (head, *fold_heads), asked_rows = in_parallel(probe, [sample[:0], *ngram.folds]), held.rows[asked]
    pairs = zip(fold_heads, ngram.folds, strict=True)
    by_fold = (its_head.logits(vectors(fold[np.isin(fold, asked_rows)])) for its_head, fold in pairs)
    head_logits = np.concatenate([held.logits[:0], *by_fold])
    note = f"Encoder: {encoder.description.title}."
    if not config.join:
        held_out = HeldOut(
            asked_rows, head_logits, encoded.lengths[np.searchsorted(rows, asked_rows)], np.zeros(len(asked_rows))
        )
        return Fit(EncoderModel(encoder, head), (note,), held_out=held_out)

    mix = weigh(target, held.logits[asked], head_logits, y[asked_rows], weights[asked_rows])
    routing = replace(routing, weight_joined=mix.ngram)
    logits = held.logits * routing.ngram_weights(held.lengths, asked)
    logits[asked] += mix.head * head_logits + mix.shift
    notes = [note, f"Mix: encoder {1 - mix.ngram_share:.0%}, n-grams {mix.ngram_share:.0%}."]
    if routing.short_below:
        notes.append(f"Below {routing.short_below:.0f} tokens, the shorter a text, the more the encoder decides.")
    if routing.sure_from >= 0:
        notes.append(f"The encoder is asked for the {asked.mean():.0%} of texts where the n-grams are least sure.")
    if len(sample) < len(y):
        notes.append(f"Its head was trained on {len(sample):,} of the rows.")
    model = JoinedModel(ngram.fit.model, EncoderModel(encoder, head.scaled(mix.head, mix.shift)), routing)
    return Fit(model, tuple(notes), held_out=replace(held, logits=logits))


def _routing(ngram: CrossValidated, effort: Effort, target: Target, y: np.ndarray, weights: np.ndarray) -> Routing:
    held, is_long = ngram.held_out, np.median(ngram.lengths) >= LONG_TEXT
    short_below = int(min(np.quantile(ngram.lengths, SHORT_QUANTILE), SHORT_AT_MOST)) if is_long else 0
    if effort.asked >= 1 or not ngram.folds:
        return Routing(short_below, exclusive=target.exclusive)
    sure_from = float(np.quantile(target.margins(held.logits), effort.asked))
    return Routing(
        short_below,
        sure_from,
        best_scale(target, held.logits, y[held.rows], weights[held.rows]),
        exclusive=target.exclusive,
    )


def _texts(task: Task[Texts], rows: np.ndarray) -> list[str]:
    return [str(task.examples.inputs[row]) for row in rows.tolist()]


def _counting(task: Task[Texts]) -> Progress:
    """Each report is of one text, from which follow the rate and the time left."""
    return lambda stage, done: task.callbacks.progress(stage, done, 1)
