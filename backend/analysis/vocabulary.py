"""A data set's vocabulary, and the n-grams that tell its labels apart."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sentilab.backend.compiled import announcing_compilation
from sentilab.backend.data.corpus import Corpus
from sentilab.backend.data.splits import partition
from sentilab.backend.models.linear.counts import document_frequencies, log_count_ratios
from sentilab.backend.models.settings import SEED, Config
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.base import NONE
from sentilab.backend.text.ngrams import Ngrams
from sentilab.backend.text.tokenizer import locate, tokenize
from sentilab.backend.text.tokens import Tokens
from sentilab.backend.text.vocabulary import RESERVED, UNKNOWN, Vocabulary

MOST_COUNTS = 20_000_000  # n-grams times labels, when looking for telling ones


@dataclass(frozen=True, eq=False)
class Study:
    """Of all rows that a model may learn from: the training split, less a test split that is cut from it.

    Before any row has a label, it is of all rows.
    """

    corpus: Corpus
    tokenizer: str
    rows: np.ndarray  # for each text of `tokens`, its position in the corpus's training split
    tokens: Tokens
    vocabulary: Vocabulary
    counts: np.ndarray  # of the vocabulary's words
    unknown: dict[str, float]  # the share of unknown tokens in the validation and test splits, if they have tokens
    labels: dict[str, int]  # those that a model learns, each with its number of texts

    @property
    def size(self) -> int:
        """With <pad> and <unk>."""
        return RESERVED + len(self.vocabulary)

    @property
    def singletons(self) -> int:
        return int((self.counts == 1).sum())

    @property
    def lengths(self) -> tuple[int, int]:
        """Of the median text and of the longest, in tokens."""
        return round(np.median(self.tokens.lengths)), int(self.tokens.lengths.max())

    def covering(self, share: float) -> int:
        """How many of the most frequent words it takes to make up this share of the tokens."""
        return int(np.searchsorted(np.append(0, self.counts).cumsum(), share * len(self.tokens.ids)))

    def curves(self, points: int = 200) -> list[tuple[int, int, float]]:
        """At ranks spread evenly on a log scale: the rank, its count, and the share of tokens covered up to it."""
        if not len(self.counts):
            return []
        ranks = sorted(set(np.geomspace(1, len(self.counts), points).round().astype(int).tolist()))
        covered = np.cumsum(self.counts) / len(self.tokens.ids)
        return [(rank, int(self.counts[rank - 1]), float(covered[rank - 1])) for rank in ranks]

    def search(self, query: str) -> Sequence[int]:
        """The positions in the vocabulary of the words that contain `query`, in any case. An exact match is first."""
        query, words = query.strip().casefold(), self.vocabulary.words
        if not query:
            return range(len(words))
        found = [position for position, word in enumerate(words) if query in word.casefold()]
        return sorted(found, key=lambda position: words[position].casefold() != query)

    def find(self, phrase: str) -> "Matches":
        """Where a token stands, or several in a row, given with a space between them."""
        ids, offsets, words = self.tokens.ids, self.tokens.offsets, phrase.split(" ")  # no token has a space
        starts = np.empty(0, np.int64)
        with suppress(ValueError):  # no text has one of the words
            first, *rest = map(self.tokens.types.index, words)
            starts = np.flatnonzero(ids[: max(0, len(ids) - len(rest))] == first)
            for distance, wanted in enumerate(rest, 1):
                starts = starts[ids[starts + distance] == wanted]
        texts = np.searchsorted(offsets, starts, side="right") - 1
        within = starts + len(words) <= offsets[texts + 1]
        rows, starts = self.rows[texts[within]], (starts - offsets[texts])[within]
        return Matches(self, phrase, np.unique(rows), rows, starts)


@dataclass(frozen=True, eq=False)
class Matches:
    study: Study
    phrase: str
    rows: np.ndarray  # of the corpus's training split, in order
    _rows: np.ndarray  # of each occurrence
    _starts: np.ndarray  # of each occurrence, among the tokens of its row

    def text(self, row: int) -> tuple[str, list[tuple[int, int]]]:
        """A row's raw text, and the stretches of it that give the phrase."""
        text = self.study.corpus.splits[self.study.corpus.main_split].texts[row].as_py()
        places, more = locate(text, self.study.tokenizer), self.phrase.count(" ")
        return text, [(places[at][0], places[at + more][1]) for at in self._starts[self._rows == row].tolist()]


def study(corpus: Corpus, tokenizer: str = "default", progress: Progress = silent) -> Study:
    with announcing_compilation(progress):
        if not corpus.labels:
            tokens = tokenize(corpus.splits["unlabelled"].texts, tokenizer, progress)
            return Study(corpus, tokenizer, np.arange(len(tokens)), tokens, *Vocabulary.counted(tokens), {}, {})
        parts, pool = partition(corpus, Config().validation, SEED), corpus.splits["train"]
        both = tokenize((parts.train + parts.validation).texts, tokenizer, progress)
        test = tokenize(parts.test.texts, tokenizer, lambda _, done: progress("Tokenising the test split", done))
    train, validation = both[0 : len(parts.train)], both[len(parts.train) : len(both)]
    given = len(corpus.splits.get("validation", ()))
    tokens, taken = (train, ["train"]) if given else (both, ["train", "validation"])
    rows = np.concatenate([parts.indices[name] for name in taken])

    vocabulary, counts = Vocabulary.counted(tokens)
    held = {"validation": (Vocabulary.of(train), validation), "test": (vocabulary, test)}
    unknown = {name: float((known.encode(t) == UNKNOWN).mean()) for name, (known, t) in held.items() if len(t.ids)}
    texts = corpus.label_counts(replace(pool, labels=pool.labels[rows])).tolist()
    labels = {label: count for label, count in zip(corpus.labels, texts, strict=True) if count}
    return Study(corpus, tokenizer, rows, tokens, vocabulary, counts, unknown, labels)


@dataclass(frozen=True)
class Telling:
    text: str
    length: int  # in tokens
    ratio: float  # the log-count ratio, this label against the rest
    inside: int  # texts of this label that have it
    outside: int  # other texts that have it


def telling(found: Study, longest: int = 3, most: int = 100, progress: Progress = silent) -> dict[str, list[Telling]]:
    """For each label, the `most` telling n-grams of each length, the highest ratio first.

    One that a single text has tells nothing. Rare ones are not counted at all, so that memory stays bounded.
    """
    if len(found.labels) < 2:
        return {}
    numbers = np.cumsum([label in found.labels for label in found.corpus.labels]) - 1
    codes = np.append(numbers, NONE)[found.corpus.y(found.corpus.splits["train"])[found.rows]]
    with announcing_compilation(progress):
        least = 2 + len(found.tokens.ids) * len(found.labels) // MOST_COUNTS
        ngrams = Ngrams.of(found.tokens, longest, least_count=least, progress=progress)
        bags = ngrams.bags(found.tokens, progress=progress)
        totals = bags.totals(codes.astype(np.int32), (len(ngrams), len(found.labels)))

    ratios, texts, by_label = (
        log_count_ratios(totals),
        document_frequencies(bags, len(ngrams), np.arange(len(bags))),
        dict[str, list[Telling]](),
    )
    for label, ratio, inside in zip(found.labels, ratios.T, totals.T, strict=True):
        progress("Ranking n-grams", len(by_label) / len(found.labels))
        # Smoothing alone can lift a ratio above 0, so the plain share of texts must be the higher one too.
        favours = (inside > 1) & (ratio > 0) & (inside / found.labels[label] > texts / len(found.rows))
        best = []
        for length, (low, high) in enumerate(pairwise(ngrams.trie.bounds), 1):
            nodes = low + np.flatnonzero(favours[low:high])
            for n in nodes[np.argsort(-ratio[nodes], kind="stable")[:most]].tolist():
                best.append(Telling(ngrams.name(n), length, float(ratio[n]), int(inside[n]), int(texts[n] - inside[n])))
        by_label[label] = sorted(best, key=lambda ngram: -ngram.ratio)
    return by_label
