"""The two quick models behind the suggestions: a probe on an encoder's vectors, and `ngram`.

Both work on a pool's texts, which they know by their places in it. Both also learn from the labels' names.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.files import home
from sentilab.backend.models.encoder import pretrained, vector_cache
from sentilab.backend.models.encoder.config import EmbedConfig
from sentilab.backend.models.encoder.model import unit
from sentilab.backend.models.encoder.preparation import prepared
from sentilab.backend.models.encoder.probe import fit_probe
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.models.linear import ngram
from sentilab.backend.models.linear.config import NgramConfig
from sentilab.backend.models.task import Examples, Task
from sentilab.backend.progress import Progress
from sentilab.backend.targets.base import NONE, Target, as_words, stacked
from sentilab.backend.text.ngrams import Ngrams
from sentilab.backend.text.tokenizer import tokenize
from sentilab.backend.text.tokens import Tokens

NAMED_BELOW = 3  # a label with fewer rows also has its name as one
TOPICS = 100  # dimensions of the n-grams' vectors
CONFIG = NgramConfig(ngrams=2)

Logits = Callable[[np.ndarray], np.ndarray]  # of some places


@dataclass(frozen=True)
class Lesson:
    """What there is to learn from."""

    target: Target
    places: np.ndarray
    y: np.ndarray

    def take(self, some: np.ndarray) -> "Lesson":
        return Lesson(self.target, self.places[some], self.y[some])

    @cached_property
    def named(self) -> np.ndarray:
        """The labels whose names stand in for rows."""
        return np.flatnonzero(np.bincount(self.y[self.y != NONE], minlength=len(self.target.labels)) < NAMED_BELOW)

    @property
    def y_with_names(self) -> np.ndarray:
        return stacked([self.y, self.named if self.target.exclusive else self.named[:, None]]).astype(np.int32)


class Learner(Protocol):
    title: str

    def is_read(self, places: np.ndarray) -> np.ndarray:
        """Which of these it can answer for at once."""

    def vectors(self, places: np.ndarray) -> np.ndarray:
        """Of length 1, and near each other where the texts are alike."""

    def fit(self, lesson: Lesson) -> Logits: ...


class NgramLearner:
    title = "n-grams"

    def __init__(self, texts: pa.ChunkedArray) -> None:
        self._tokens = tokenize(texts)

    def is_read(self, places: np.ndarray) -> np.ndarray:
        return np.ones(len(places), np.bool_)

    def vectors(self, places: np.ndarray) -> np.ndarray:
        return self._topics[places]

    def fit(self, lesson: Lesson) -> Logits:
        names = tokenize([*map(as_words, lesson.target.labels)]).take(lesson.named)
        examples = Examples(_compact(self._tokens.take(lesson.places)) + names, lesson.y_with_names)
        if not len(examples.inputs.ids):
            return lambda places: np.zeros((len(places), len(lesson.target.labels)), np.float32)
        model = ngram.fit_tokens(CONFIG, Task(lesson.target, examples, len(examples))).model
        return lambda places: model.logits(_compact(self._tokens.take(places)))

    @cached_property
    def _topics(self) -> np.ndarray:
        """Latent semantic analysis of words and pairs of them."""
        from scipy.sparse import csr_matrix
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        ngrams = Ngrams.of(self._tokens, words=2, least_count=2)
        bags = ngrams.bags(self._tokens)
        if not len(bags.nodes):
            return np.zeros((len(bags), 1), np.float32)
        idf = np.log((1 + len(bags)) / (1 + np.bincount(bags.nodes))).astype(np.float32)
        weighted = normalize(csr_matrix((idf[bags.nodes] + 1e-3, bags.nodes, bags.offsets), (len(bags), len(ngrams))))
        left, strengths, _ = randomized_svd(weighted, min(TOPICS, *weighted.shape), n_iter=2, random_state=0)
        return unit(left * strengths)


class EncoderLearner:
    def __init__(self, texts: pa.ChunkedArray, encoder: Encoder) -> None:
        self.title = encoder.description.title.partition(",")[0]
        self._texts, self._encoder = texts, encoder
        self._vectors = np.zeros((len(texts), encoder.description.width), np.float32)
        self._is_read = np.zeros(len(texts), np.bool_)

    def read(self, places: np.ndarray, progress: Progress = lambda stage, done: None) -> np.ndarray:
        if len(new := places[~self._is_read[places]]):
            self._vectors[new] = self._encoder.encode(arrays.take(self._texts, new).to_pylist(), progress).vectors
            self._is_read[new] = True
        return self._vectors[places]

    def is_read(self, places: np.ndarray) -> np.ndarray:
        return self._is_read[places]

    def vectors(self, places: np.ndarray) -> np.ndarray:
        return unit(self.read(places) - self._centre)

    def fit(self, lesson: Lesson) -> Logits:
        vectors = self.read(lesson.places)
        if len(lesson.named):  # names are unlike texts, so only how they differ from each other counts
            names = self._encoder.encode([*map(as_words, lesson.target.labels)]).vectors
            vectors = np.vstack([vectors, (names - names.mean(axis=0) + self._centre)[lesson.named]])
        head = fit_probe(lesson.target, vectors, lesson.y_with_names, np.ones(len(vectors), np.float32))
        return lambda places: self.read(places) @ head.weights + head.bias

    @property
    def _centre(self) -> np.ndarray:
        return self._is_read.astype(np.float32) @ self._vectors / max(1, self._is_read.sum())


def open_encoder(name: str | None, texts: pa.ChunkedArray, progress: Progress) -> Encoder:
    """The one that `embed` would use, with its cache: training on these rows need not read them again."""
    config = EmbedConfig().changed({"encoder": name})
    found = pretrained.find(config.encoder or pretrained.default_for(texts), progress)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    return replace(prepared(found, config, progress), cache=vector_cache.in_folder(home()))


def _compact(tokens: Tokens) -> Tokens:
    """Without the types that these texts lack, each of which would cost a lookup."""
    is_used = np.bincount(tokens.ids, minlength=len(tokens.types)) > 0
    ids = (np.cumsum(is_used, dtype=np.int32) - 1)[tokens.ids]
    return Tokens(ids, tokens.offsets, [tokens.types[at] for at in np.flatnonzero(is_used).tolist()])
