"""`embed`: a frozen encoder with a linear probe, joined with the `ngram` model."""

import re
from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.models.base import Texts
from sentilab.backend.models.encoder import pretrained, vector_cache
from sentilab.backend.models.encoder.config import EmbedConfig
from sentilab.backend.models.encoder.mixing import best_scale, weigh
from sentilab.backend.models.encoder.model import EncoderModel, Head, JoinedModel, Mix, Routing, margins
from sentilab.backend.models.encoder.preparation import prepared
from sentilab.backend.models.encoder.probe import fit_probe, sample_with_every_label
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.models.linear.cross_validated import CrossValidated, cross_validated
from sentilab.backend.models.task import Fit, HeldOut, Task
from sentilab.backend.progress import Progress

LONG_TEXT = 80  # median tokens, from which the training rows say little about a typed sentence
SHORT_QUANTILE, SHORT_AT_MOST = 0.05, 50  # a text with fewer tokens than both is short
CUT_DOWN_ROWS = 600  # of the training rows, and of the held-out ones
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|<br ?/?>|\n")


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
    return replace(prepared(found, config, progress), cache=vector_cache.in_folder(task.cache_folder))


def fit_on(
    config: EmbedConfig, task: Task[Texts], encoder: Encoder, ngram: CrossValidated, effort: Effort
) -> Fit[EncoderModel | JoinedModel]:
    target, y, weights, held = task.target, task.examples.y, task.row_weights(config), ngram.held_out
    routing = _routing(ngram, effort, y, weights)
    asked = routing.asks(held.logits, held.lengths)
    sample = sample_with_every_label(target.strata(y), effort.rows or len(y), task.seed)
    rows = np.union1d(sample, held.rows[asked])
    encoded = encoder.encode(_texts(task, rows), _counting(task), "Encoding")

    def vectors(some: np.ndarray) -> np.ndarray:
        return encoded.vectors[np.searchsorted(rows, some)]

    def probe(some: np.ndarray) -> Head:
        task.callbacks.progress("Fitting the head", None)
        return fit_probe(target, vectors(some), y[some], weights[some])

    head, asked_rows = probe(sample), held.rows[asked]
    by_fold = (
        probe(np.setdiff1d(sample, fold)).logits(vectors(fold[np.isin(fold, asked_rows)])) for fold in ngram.folds
    )
    head_logits = np.concatenate([held.logits[:0], *by_fold])
    note = f"Encoder: {encoder.description.title}."
    if not config.join:
        held_out = HeldOut(asked_rows, head_logits, encoded.lengths[np.searchsorted(rows, asked_rows)])
        return Fit(EncoderModel(encoder, head), (note,), held_out=held_out)

    mix = weigh(target, held.logits[asked], head_logits, y[asked_rows], weights[asked_rows])
    logits = held.logits * np.float64(routing.ngram_weight)
    logits[asked] = mix.ngram * held.logits[asked] + mix.head * head_logits
    usual = short = Mix(mix.ngram, head.scaled(mix.head))
    notes = [note, f"Mix: encoder {1 - mix.ngram_share:.0%}, n-grams {mix.ngram_share:.0%}."]
    if routing.short_below:
        unseen = np.setdiff1d(sample, ngram.folds[0])
        short, share = _mix_for_short_texts(task, encoder, ngram, unseen, vectors(unseen), weights)
        notes.append(f"In a text of under {routing.short_below} tokens, the encoder counts {1 - share:.0%}.")
    if routing.sure_from is not None:
        notes.append(f"The encoder is asked for the {asked.mean():.0%} of texts where the n-grams are least sure.")
    if len(sample) < len(y):
        notes.append(f"Its head was trained on {len(sample):,} of the rows.")
    model = JoinedModel(ngram.fit.model, encoder, usual, short, routing)
    return Fit(model, tuple(notes), held_out=replace(held, logits=logits))


def _routing(ngram: CrossValidated, effort: Effort, y: np.ndarray, weights: np.ndarray) -> Routing:
    held, is_long = ngram.held_out, np.median(ngram.lengths) >= LONG_TEXT
    short_below = int(min(np.quantile(ngram.lengths, SHORT_QUANTILE), SHORT_AT_MOST)) if is_long and ngram.folds else 0
    if effort.asked >= 1 or not ngram.folds:
        return Routing(short_below)
    sure_from = float(np.quantile(margins(held.logits), effort.asked))
    return Routing(short_below, sure_from, best_scale(held.logits, y[held.rows], weights[held.rows]))


def _mix_for_short_texts(
    task: Task[Texts],
    encoder: Encoder,
    ngram: CrossValidated,
    rows: np.ndarray,
    vectors: np.ndarray,
    weights: np.ndarray,
) -> tuple[Mix, float]:
    """With the n-grams' share. Long rows, cut down to their first and last sentence, stand in for short texts."""
    assert ngram.first_fold_model
    y, rng, progress = task.examples.y, np.random.default_rng(task.seed), task.callbacks.progress

    def cut_down(some: np.ndarray) -> tuple[np.ndarray, list[str], np.ndarray]:
        some = np.sort(rng.permutation(some)[:CUT_DOWN_ROWS])
        texts = [sentence for text in _texts(task, some) for sentence in _first_and_last_sentence(text)]
        return some.repeat(2), texts, encoder.encode(texts, progress, "Encoding single sentences").vectors

    (cut_rows, _, cut_vectors), (held_rows, held_texts, held_vectors) = cut_down(rows), cut_down(ngram.folds[0])
    both = np.concatenate([rows, cut_rows])
    head = fit_probe(task.target, np.vstack([vectors, cut_vectors]), y[both], weights[both])
    ngram_logits = ngram.first_fold_model.predict(held_texts).logits
    mix = weigh(task.target, ngram_logits, head.logits(held_vectors), y[held_rows], weights[held_rows])
    return Mix(mix.ngram, head.scaled(mix.head)), mix.ngram_share


def _first_and_last_sentence(text: str, most_characters: int = 200) -> tuple[str, str]:
    sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()] or [""]
    return sentences[0][:most_characters], sentences[-1][-most_characters:]


def _texts(task: Task[Texts], rows: np.ndarray) -> list[str]:
    return [str(task.examples.inputs[row]) for row in rows.tolist()]


def _counting(task: Task[Texts]) -> Progress:
    """Each report is of one text, from which follow the rate and the time left."""
    return lambda stage, done: task.callbacks.progress(stage, done, 1)
