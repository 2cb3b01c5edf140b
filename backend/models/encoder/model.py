"""The trained models: an encoder with a linear head, alone or joined with n-grams."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sentilab.backend.models.base import Arrays, Attribution, Output, Texts, Token, prefixed, under
from sentilab.backend.models.encoder.runtime import START_SHARE, Encoder
from sentilab.backend.models.linear import model as linear
from sentilab.backend.models.linear.config import NgramConfig
from sentilab.backend.models.settings import Config
from sentilab.backend.progress import Progress, silent
from sentilab.backend.text.tokenizer import locate, tokenize

OCCLUSION_TOKENS = 6000  # read in all for an explanation; a longer text is occluded a few words at a time


@dataclass(frozen=True)
class Head:
    weights: np.ndarray  # [width, label]
    bias: np.ndarray

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return vectors.astype(np.float64) @ self.weights + self.bias

    def scaled(self, factor: float) -> "Head":
        return Head(self.weights * np.float32(factor), self.bias * np.float32(factor))


@dataclass(frozen=True)
class EncoderModel:
    quick_characters: ClassVar[int | None] = 50_000

    encoder: Encoder
    head: Head

    def predict(self, texts: Texts, progress: Progress = silent) -> Output:
        encoded = self.encoder.encode(texts, progress, "Scoring")
        return Output(self.head.logits(encoded.vectors), encoded.has_evidence, encoded.lengths)

    def tokens(self, text: str) -> list[Token]:
        """Our own words, not the encoder's pieces of them."""
        words = tokenize([text]).words(0)
        found = zip(locate(text), words, self.encoder.knows(words), strict=True)
        return [Token(*span, word, known) for span, word, known in found]

    def attribute(self, text: str, directions: np.ndarray) -> Attribution:
        """By occlusion: a word's push is what the score loses without it."""
        spans, [ids] = locate(text), self.encoder.token_ids([text])
        read = _words_read(len(spans), len(ids) == self.encoder.description.max_tokens, len(ids))
        size = -(-len(read) * len(ids) // OCCLUSION_TOKENS) or 1
        parts = np.split(read, np.flatnonzero(np.diff(read) > 1) + 1)
        runs = [part[at : at + size] for part in parts for at in range(0, len(part), size)]
        occluded = [f"{text[: spans[run[0]][0]]} {text[spans[run[-1]][1] :]}" for run in runs]
        scores = self.predict([text, *occluded]).logits @ directions
        first, length = (np.array(column, np.int64) for column in ([run[0] for run in runs], [*map(len, runs)]))
        return Attribution(first, length, scores[0] - scores[1:])

    def to_arrays(self) -> Arrays:
        return prefixed("encoder", self.encoder.to_arrays()) | prefixed("head", vars(self.head))


@dataclass(frozen=True)
class Mix:
    """logits = ngram_weight * the n-grams' logits + the head's"""

    ngram_weight: float
    head: Head


@dataclass(frozen=True)
class Routing:
    """A cascade: the encoder is asked only where the n-grams are unsure, or the text is short."""

    short_below: int = 0  # tokens; such texts are unlike the training rows, and have a mix of their own
    sure_from: float | None = None  # the n-grams' margin between their two likeliest labels; None asks always
    ngram_weight: float = 1.0  # where they answer alone

    def is_short(self, lengths: np.ndarray) -> np.ndarray:
        return lengths < self.short_below

    def asks(self, logits: np.ndarray, lengths: np.ndarray, has_evidence: np.ndarray | bool = True) -> np.ndarray:
        if self.sure_from is None:
            return np.ones(len(logits), np.bool_)
        return (margins(logits) < self.sure_from) | self.is_short(lengths) | np.logical_not(has_evidence)


@dataclass(frozen=True)
class JoinedModel:
    quick_characters: ClassVar[int | None] = EncoderModel.quick_characters

    ngram: linear.LinearModel
    encoder: Encoder
    usual: Mix
    short: Mix
    routing: Routing

    def predict(self, texts: Texts, progress: Progress = silent) -> Output:
        output = self.ngram.predict(texts, lambda stage, done: progress("Scoring", 0))
        rows = np.flatnonzero(self.routing.asks(output.logits, output.lengths, output.has_evidence))
        encoded = self.encoder.encode([str(texts[row]) for row in rows.tolist()], progress, "Scoring")
        logits, has_evidence = output.logits.astype(np.float64) * self.routing.ngram_weight, output.has_evidence.copy()
        has_evidence[rows] |= encoded.has_evidence
        is_short = self.routing.is_short(output.lengths[rows])
        for mix, chosen in ((self.usual, ~is_short), (self.short, is_short)):
            logits[rows[chosen]] = mix.ngram_weight * output.logits[rows[chosen]] + mix.head.logits(
                encoded.vectors[chosen]
            )
        return Output(logits, has_evidence, output.lengths)

    def tokens(self, text: str) -> list[Token]:
        pairs = zip(self.ngram.tokens(text), EncoderModel(self.encoder, self.usual.head).tokens(text), strict=True)
        return [ours if ours.known else theirs for ours, theirs in pairs]

    def attribute(self, text: str, directions: np.ndarray) -> Attribution:
        output = self.ngram.predict([text])
        if not self.routing.asks(output.logits, output.lengths, output.has_evidence)[0]:
            return self.ngram.attribute(text, directions * self.routing.ngram_weight)
        mix = self.short if self.routing.is_short(output.lengths)[0] else self.usual
        parts = (
            self.ngram.attribute(text, directions * mix.ngram_weight),
            EncoderModel(self.encoder, mix.head).attribute(text, directions),
        )
        return Attribution(*(np.concatenate(arrays) for arrays in zip(*(vars(p).values() for p in parts), strict=True)))

    def to_arrays(self) -> Arrays:
        routing = self.routing
        sure_from = -1 if routing.sure_from is None else routing.sure_from
        arrays = {"routing": np.array([routing.short_below, sure_from, routing.ngram_weight], np.float64)}
        for name, mix in (("usual", self.usual), ("short", self.short)):
            arrays |= prefixed(name, {**vars(mix.head), "ngram_weight": np.array([mix.ngram_weight])})
        return arrays | prefixed("ngram", self.ngram.to_arrays()) | prefixed("encoder", self.encoder.to_arrays())


def load(config: Config, arrays: Arrays) -> EncoderModel | JoinedModel:
    encoder = Encoder.from_arrays(under("encoder", arrays))
    if "routing" not in arrays:
        return EncoderModel(encoder, Head(**under("head", arrays)))
    short_below, sure_from, ngram_weight = arrays["routing"].tolist()
    routing = Routing(int(short_below), None if sure_from < 0 else sure_from, ngram_weight)
    usual, short = (
        Mix(float(part["ngram_weight"][0]), Head(part["weights"], part["bias"]))
        for part in (under("usual", arrays), under("short", arrays))
    )
    return JoinedModel(linear.load(NgramConfig(), under("ngram", arrays)), encoder, usual, short, routing)


def margins(logits: np.ndarray) -> np.ndarray:
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return first - second


def _words_read(words: int, is_cut: bool, tokens: int) -> np.ndarray:
    """The positions of those that may be among the encoder's tokens. Each word is at least one token."""
    positions = np.arange(words)
    start = round(START_SHARE * tokens)
    return positions[(positions < start) | (positions >= words - (tokens - start))] if is_cut else positions
