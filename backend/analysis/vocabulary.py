"""A data set's vocabulary, and the n-grams that tell its labels apart."""

from dataclasses import dataclass

import numpy as np

from backend.compiled import announcing_compilation
from backend.data.corpus import Corpus, Split
from backend.data.splits import partition
from backend.models.counts import log_count_ratios
from backend.models.settings import SEED, Config
from backend.progress import Progress, silent
from backend.text.ngrams import Bags, Ngrams
from backend.text.tokenizer import tokenize
from backend.text.tokens import Tokens
from backend.text.vocabulary import RESERVED, UNKNOWN, Vocabulary

MOST_COUNTS = 20_000_000  # n-grams times labels, when looking for telling ones


@dataclass(frozen=True)
class Study:
    """Of all rows that a model may learn from: the training split, less a test split that is cut from it."""

    tokenizer: str
    labels: tuple[str, ...]
    rows: Split
    tokens: Tokens
    vocabulary: Vocabulary
    counts: np.ndarray  # of the vocabulary's words
    unknown: dict[str, float]  # the share of unknown tokens in the validation and test splits

    @property
    def size(self) -> int:
        """With <pad> and <unk>."""
        return RESERVED + len(self.vocabulary)

    @property
    def singletons(self) -> int:
        return int((self.counts == 1).sum())

    def curves(self, points: int = 200) -> list[tuple[int, int, float]]:
        """At ranks spread evenly on a log scale: the rank, its count, and the share of tokens covered up to it."""
        if not len(self.counts):
            return []
        ranks = sorted(set(np.geomspace(1, len(self.counts), points).round().astype(int).tolist()))
        covered = np.cumsum(self.counts) / len(self.tokens.ids)
        return [(rank, int(self.counts[rank - 1]), float(covered[rank - 1])) for rank in ranks]

    def search(self, query: str) -> list[int]:
        """The positions in the vocabulary of the words that contain `query`."""
        query = query.strip().casefold()
        return [position for position, word in enumerate(self.vocabulary.words) if query in word.casefold()]

    def holding(self, word: str) -> np.ndarray:
        """The rows that have a word of the vocabulary."""
        return np.flatnonzero(self.tokens.any_per_text(self.tokens.ids == self.tokens.types.index(word)))


def study(corpus: Corpus, tokenizer: str = "default", progress: Progress = silent) -> Study:
    parts = partition(corpus, Config().validation, SEED)
    with announcing_compilation(progress):
        tokens = tokenize((parts.train + parts.validation).texts, tokenizer, progress)
        test = tokenize(parts.test.texts, tokenizer, progress)
    train, validation = tokens.between(0, len(parts.train)), tokens.between(len(parts.train), len(tokens))
    given = "validation" in corpus.splits
    rows, learnable = (parts.train, train) if given else (parts.train + parts.validation, tokens)
    vocabulary, counts = Vocabulary.counted(learnable)
    held = {"validation": (Vocabulary.of(train), validation), "test": (vocabulary, test)}
    unknown = {name: float((known.encode(t) == UNKNOWN).mean()) for name, (known, t) in held.items() if len(t.ids)}
    return Study(tokenizer, parts.labels[: parts.learnable], rows, learnable, vocabulary, counts, unknown)


@dataclass(frozen=True)
class Telling:
    text: str
    node: int
    ratio: float  # the log-count ratio, this label against the rest
    inside: int  # texts of this label that have it
    outside: int  # other texts that have it


@dataclass(frozen=True)
class TellingNgrams:
    by_label: dict[str, list[Telling]]  # the most telling first
    _bags: Bags

    def holding(self, ngram: Telling) -> np.ndarray:
        """The study's rows that have an n-gram."""
        return np.searchsorted(self._bags.offsets, np.flatnonzero(self._bags.nodes == ngram.node), side="right") - 1


def telling(found: Study, longest: int = 3, most: int = 100, progress: Progress = silent) -> TellingNgrams:
    with announcing_compilation(progress):
        progress("Counting n-grams", 0.0)
        least = 2 + len(found.tokens.ids) * len(found.labels) // MOST_COUNTS
        ngrams = Ngrams.of(found.tokens, longest, least_count=least)
        bags = ngrams.bags(found.tokens, progress=progress)
        totals = bags.totals(found.rows.labels, (len(ngrams), len(found.labels)))
    ratios, texts, by_label = log_count_ratios(totals), totals.sum(axis=1), {}
    for label, ratio, inside in zip(found.labels, ratios.T, totals.T, strict=True):
        nodes = np.flatnonzero((inside > 1) & (ratio > 0))
        by_label[label] = [
            Telling(ngrams.name(node), node, float(ratio[node]), int(inside[node]), int(texts[node] - inside[node]))
            for node in nodes[np.argsort(-ratio[nodes], kind="stable")[:most]].tolist()
        ]
    return TellingNgrams(by_label, bags)
