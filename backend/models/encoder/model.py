"""The trained models: an encoder with a linear head, alone or joined with n-grams."""

from dataclasses import astuple, dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sentilab.backend.models.base import Arrays, Attribution, Output, Texts, Token, prefixed, under
from sentilab.backend.models.encoder.runtime import START_SHARE, Encoder
from sentilab.backend.models.linear import model as linear
from sentilab.backend.models.linear.config import NgramConfig
from sentilab.backend.models.settings import Config
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.multi_label import MultiLabel
from sentilab.backend.targets.single_label import SingleLabel
from sentilab.backend.text.tokenizer import locate, tokenize

NAME_SHARPNESS = 3
CASCADE_SHARE = 0.1  # of the texts that the encoder is asked about, roughly
OCCLUSION_TOKENS = 6000  # read in all for an explanation; a longer text is occluded a few words at a time


@dataclass(frozen=True)
class Head:
    weights: np.ndarray  # [width, label]
    bias: np.ndarray

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return vectors.astype(np.float64) @ self.weights + self.bias

    def scaled(self, factor: float, shift: float) -> Self:
        return replace(
            self, weights=self.weights * np.float32(factor), bias=self.bias * np.float32(factor) + np.float32(shift)
        )


@dataclass(frozen=True)
class KernelHead(Head):
    """A head on a text's likeness to some landmarks, plus that to each label's name."""

    centre: np.ndarray
    landmarks: np.ndarray
    names: np.ndarray
    name_weights: np.ndarray

    def features(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        directions = unit(vectors - self.centre)
        return np.exp(directions @ self.landmarks.T - 1), np.exp(NAME_SHARPNESS * (directions @ self.names.T - 1))

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        parts = map(self.features, np.array_split(vectors.astype(np.float64), 1 + len(vectors) // 2048))
        return np.vstack([near @ self.weights + named * self.name_weights + self.bias for near, named in parts])

    def scaled(self, factor: float, shift: float) -> Self:
        return replace(super().scaled(factor, shift), name_weights=self.name_weights * np.float32(factor))


@dataclass(frozen=True)
class EncoderModel:
    quick_characters: ClassVar[int | None] = 50_000

    encoder: Encoder
    head: Head

    def predict(self, texts: Texts, progress: Progress = silent) -> Output:
        encoded = self.encoder.encode(texts, progress, "Scoring")
        return Output(self.head.logits(encoded.vectors), encoded.has_evidence, encoded.lengths)

    def multiplications(self, characters: np.ndarray) -> float:
        return self.encoder.multiplications(characters)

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
class Routing:
    """Which texts the encoder is asked about, and what the n-grams count.

    Trained on long texts, n-grams misjudge a sentence: it may hang on one "not", which they took for a mere bad sign.
    So below `short_below` tokens, the encoder is always asked, and their weight falls with the square of the length.
    """

    short_below: float = 0
    sure_from: float = -1  # the n-grams answer alone from this one of the target's `margins`; -1 for never
    weight_alone: float = 1
    weight_joined: float = 1
    exclusive: float = 1  # whether the target is

    def asks(self, logits: np.ndarray, lengths: np.ndarray, has_evidence: np.ndarray | bool = True) -> np.ndarray:
        is_unsure = ((SingleLabel if self.exclusive else MultiLabel).margins(logits) < self.sure_from) | (
            self.sure_from < 0
        )
        return is_unsure | (lengths < self.short_below) | np.logical_not(has_evidence)

    def ngram_weights(self, lengths: np.ndarray, asked: np.ndarray) -> np.ndarray:
        fade = np.minimum(1, lengths / self.short_below) ** 2 if self.short_below else 1
        return np.where(asked, self.weight_joined * fade, self.weight_alone)[:, None]


@dataclass(frozen=True)
class JoinedModel:
    """logits = weight * the n-grams' logits + the encoder's, where that is asked"""

    quick_characters: ClassVar[int | None] = EncoderModel.quick_characters

    ngram: linear.LinearModel
    probe: EncoderModel
    routing: Routing

    def predict(self, texts: Texts, progress: Progress = silent) -> Output:
        output = self.ngram.predict(texts, lambda stage, done: progress("Scoring", 0))
        asked = self.routing.asks(output.logits, output.lengths, output.has_evidence)
        logits, has_evidence = output.logits * self.routing.ngram_weights(output.lengths, asked), output.has_evidence
        second = self.probe.predict([str(texts[row]) for row in np.flatnonzero(asked).tolist()], progress)
        logits[asked] += second.logits
        has_evidence[asked] |= second.has_evidence
        return Output(logits, has_evidence, output.lengths, output.unknown)

    def multiplications(self, characters: np.ndarray) -> float:
        return self.probe.multiplications(characters) * (1 if self.routing.sure_from < 0 else CASCADE_SHARE)

    def tokens(self, text: str) -> list[Token]:
        pairs = zip(self.ngram.tokens(text), self.probe.tokens(text), strict=True)
        return [ours if ours.known else theirs for ours, theirs in pairs]

    def attribute(self, text: str, directions: np.ndarray) -> Attribution:
        output = self.ngram.predict([text])
        asked = self.routing.asks(output.logits, output.lengths, output.has_evidence)
        parts = [self.ngram.attribute(text, directions * self.routing.ngram_weights(output.lengths, asked))]
        if asked[0]:
            parts.append(self.probe.attribute(text, directions))
        return Attribution(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def to_arrays(self) -> Arrays:
        routing = np.array(astuple(self.routing), np.float64)
        return {**self.probe.to_arrays(), **prefixed("ngram", self.ngram.to_arrays()), "routing": routing}


def load(config: Config, arrays: Arrays) -> EncoderModel | JoinedModel:
    model = EncoderModel(
        Encoder.from_arrays(under("encoder", arrays)),
        (KernelHead if "head.names" in arrays else Head)(**under("head", arrays)),
    )
    if "routing" not in arrays:
        return model
    return JoinedModel(linear.load(NgramConfig(), under("ngram", arrays)), model, Routing(*arrays["routing"].tolist()))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)


def _words_read(words: int, is_cut: bool, tokens: int) -> np.ndarray:
    """The positions of those that may be among the encoder's tokens. Each word is at least one token."""
    positions = np.arange(words)
    start = round(START_SHARE * tokens)
    return positions[(positions < start) | (positions >= words - (tokens - start))] if is_cut else positions
