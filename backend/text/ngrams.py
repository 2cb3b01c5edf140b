"""Texts as bags of word and character n-grams."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.cpus import in_parallel
from sentilab.backend.progress import Progress, silent
from sentilab.backend.text.tokenizer import code_points
from sentilab.backend.text.tokens import Tokens, blocks, offsets_of, ranges
from sentilab.backend.text.trie import BREAK, Trie
from sentilab.backend.text.vocabulary import Vocabulary

Answer = TypeVar("Answer")
START = "\n"  # a word that stands before every text, if the vocabulary has it; no token can be white space


@dataclass(frozen=True)
class Bags:
    """Sparse rows: each text's n-grams, once each, or once per occurrence if they are counted."""

    nodes: np.ndarray  # int32
    offsets: np.ndarray  # int64

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: np.ndarray) -> "Bags":
        offsets = offsets_of(np.diff(self.offsets)[rows])
        nodes = np.empty(offsets[-1], np.int32)
        _copy_rows(self.nodes, self.offsets, rows, nodes)
        return Bags(nodes, offsets)

    def totals(
        self,
        labels: np.ndarray,
        shape: tuple[int, int],
        rows: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """How often each n-gram occurs under each label, in the given rows or all. A row counts as its weight.

        `labels` has one for each row, or several, with -1 in the slots that are left.
        """
        weights = np.ones(len(self), np.int32) if weights is None else weights
        totals = np.zeros(shape, weights.dtype)
        slots = np.ascontiguousarray(labels[:, None] if labels.ndim == 1 else labels)
        _add_totals(self.nodes, self.offsets, slots, weights, np.arange(len(self)) if rows is None else rows, totals)
        return totals


@dataclass(frozen=True)
class Ngrams:
    """The n-grams that a model knows. Words and characters are symbols of one trie, the words first.

    A text's sequence is START and its words, then each word spelt out between two spaces.
    """

    vocabulary: Vocabulary
    alphabet: np.ndarray  # sorted code points; empty without character n-grams
    trie: Trie

    @classmethod
    def of(
        cls,
        tokens: Tokens,
        words: int,
        characters: int = 0,
        least_count: int = 1,
        anchored: bool = False,
        sampled: float = 1.0,
        progress: Progress = silent,
    ) -> "Ngrams":
        """All runs of up to so many words, or characters within a word, that occur `least_count` times.

        With `anchored`, the words that open a text also make n-grams of their own. Runs of several symbols are
        looked for in a `sampled` share of the texts, where they need that share of the count.
        """
        progress("Finding n-grams", 0.0)
        vocabulary = Vocabulary.of(tokens, least_count=least_count)
        if anchored:
            vocabulary = Vocabulary([*vocabulary.words, START])
        seen = "".join([" ", *Vocabulary.of(tokens).words]) if characters else ""
        alphabet = np.array(sorted(map(ord, set(seen))), np.uint32)
        longest = np.repeat(np.array([words, characters], np.uint8), [len(vocabulary), len(alphabet)])
        if sampled < 1:
            tokens = tokens.take(np.flatnonzero(np.random.default_rng(0).random(len(tokens)) < sampled))
            least_count = max(1, round(least_count * sampled))
        sequence, _ = cls(vocabulary, alphabet, Trie(len(longest)))._sequencer(tokens.types)(tokens)
        return cls(vocabulary, alphabet, Trie.grow(sequence, longest, least_count, progress))

    def __len__(self) -> int:
        return len(self.trie)

    def bags(self, tokens: Tokens, counted: bool = False, progress: Progress = silent) -> Bags:
        # Pages that are never written take no memory, so room for the most there could be costs nothing.
        nodes = np.empty(self._sequence_length(tokens) * (len(self.trie.bounds) - 1), np.int32)
        offsets, row = np.zeros(len(tokens) + 1, np.int64), 0
        for part in self.map_bags(lambda bags: bags, tokens, counted):
            nodes[offsets[row] : offsets[row] + len(part.nodes)] = part.nodes
            offsets[row : row + len(part) + 1] = part.offsets + offsets[row]
            row += len(part)
            progress("Counting n-grams", row / max(1, len(tokens)))
        return Bags(nodes[: offsets[-1]], offsets)

    def map_bags(self, work: Callable[[Bags], Answer], tokens: Tokens, counted: bool) -> Iterator[Answer]:
        """`work` on the bags of one block of texts after another, in parallel and in flat memory."""
        sequencer = self._sequencer(tokens.types)

        def block(rows: tuple[int, int]) -> Answer:
            sequence, starts = sequencer(tokens[slice(*rows)])
            layers = self.trie.walk(sequence)
            nodes, offsets = np.empty(layers.size, np.int32), np.zeros_like(starts)
            _collect(layers, starts, counted, np.zeros(len(self) + 1, np.uint8), nodes, offsets)
            return work(Bags(nodes[: offsets[-1]], offsets))

        size = max(1 << 17, len(self) // 8)  # each block clears a flag per n-gram
        return in_parallel(block, blocks(tokens.offsets, size // 8 if len(self.alphabet) else size))

    def sums_by_token(self, tokens: Tokens, weights: np.ndarray) -> np.ndarray:
        """For each token, the summed weights of the word n-grams that end at it."""
        sequencer = self._sequencer(tokens.types)

        def block(rows: tuple[int, int]) -> np.ndarray:
            some = tokens[slice(*rows)]
            sequence, starts = sequencer(some)
            sums = np.zeros((len(sequence), weights.shape[1]), np.float32)
            for order, nodes in enumerate(self.trie.walk(sequence) if len(weights) else ()):
                sums[order:] += (weights.take(nodes, axis=0) * (nodes >= 0)[:, None])[: max(0, len(sums) - order)]
            return sums.take(ranges(starts[:-1] + 1, some.lengths), axis=0)

        return np.concatenate(list(in_parallel(block, blocks(tokens.offsets))))

    def occurrences(self, text: Tokens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every known n-gram in one text: its node, its first token and its number of tokens."""
        sequence, _ = self._sequencer(text.types)(text)
        count = len(text.ids)
        token_at = np.arange(-1, count + 1).clip(min=0)
        if len(self.alphabet):
            token_at = np.append(token_at, np.repeat(np.arange(count), self._spelt_lengths(text.types)[text.ids]))
        layers = self.trie.walk(sequence)
        order, position = np.nonzero(layers >= 0)
        lengths = np.where(position <= count, order + (position > 0), 1)
        return layers[order, position][lengths > 0], token_at[position][lengths > 0], lengths[lengths > 0]

    def name(self, node: int) -> str:
        """Words stand apart; a run of characters is in ‹›, with _ for the edge of its word."""
        symbols, words = self.trie.spell(node), self.vocabulary.words
        if symbols[0] < len(words):
            return " ".join(words[symbol] for symbol in symbols).replace(START, "<start>")
        return "‹" + "".join(chr(self.alphabet[symbol - len(words)]) for symbol in symbols).replace(" ", "_") + "›"

    def sizes(self) -> np.ndarray:
        """Each n-gram's number of symbols. START by itself is no n-gram, and has size 0."""
        bounds = self.trie.bounds
        sizes = np.repeat(np.arange(1, len(bounds), dtype=np.uint8), np.diff(bounds))
        if self._start() != BREAK:
            sizes[self._start()] = 0
        return sizes

    def is_spelt(self) -> np.ndarray:
        """Which n-grams are runs of characters."""
        spelt = np.zeros(len(self), np.bool_)
        if len(self.alphabet):
            spelt[len(self.vocabulary) : self.trie.symbols] = True
            spelt[self.trie.symbols :] = self.trie.keys & 0xFFFFFFFF >= len(self.vocabulary)
        return spelt

    def pruned(self, wanted: np.ndarray) -> tuple["Ngrams", np.ndarray]:
        trie, kept = self.trie.pruned(wanted)
        return Ngrams(self.vocabulary, self.alphabet, trie), kept

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"words": self.vocabulary.to_array(), "alphabet": self.alphabet, "ngrams": self.trie.keys}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Ngrams":
        vocabulary, alphabet = Vocabulary.from_array(arrays["words"]), arrays["alphabet"]
        return cls(vocabulary, alphabet, Trie(len(vocabulary) + len(alphabet), arrays["ngrams"]))

    def _sequencer(self, types: list[str]) -> Callable[[Tokens], tuple[np.ndarray, np.ndarray]]:
        """A function from texts to their sequence, and where each starts in it."""
        words, spelt_at = self.vocabulary.lookup(types), offsets_of(self._spelt_lengths(types))
        spelt = np.empty(0, np.int32)
        if len(self.alphabet):
            codes = code_points("".join(f" {token} \0" for token in types))
            found = np.searchsorted(self.alphabet, codes).clip(max=len(self.alphabet) - 1)
            spelt = np.where(self.alphabet[found] == codes, found + len(self.vocabulary), BREAK).astype(np.int32)
            spelt[spelt_at[1:] - 1] = BREAK
        lengths, start = np.diff(spelt_at), self._start()

        def sequence(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
            spelling = tokens.sum_per_text(lengths[tokens.ids]) if len(spelt) else 0
            starts = offsets_of(tokens.lengths + 2 + spelling)
            symbols = np.empty(starts[-1], np.int32)
            _write_sequence(tokens.ids, tokens.offsets, start, words, spelt, spelt_at, symbols)
            return symbols, starts

        return sequence

    def _start(self) -> int:
        return len(self.vocabulary) - 1 if self.vocabulary.words[-1:] == [START] else BREAK

    def _spelt_lengths(self, types: list[str]) -> np.ndarray:
        if not len(self.alphabet):
            return np.zeros(len(types), np.int64)
        return np.fromiter(map(len, types), np.int64, len(types)) + 3  # two spaces and a break

    def _sequence_length(self, tokens: Tokens) -> int:
        spelling = self._spelt_lengths(tokens.types)[tokens.ids].sum() if len(self.alphabet) else 0
        return len(tokens) + len(tokens.ids) + int(spelling)


@kernel
def _write_sequence(
    ids: np.ndarray,
    offsets: np.ndarray,
    start: int,
    words: np.ndarray,
    spelt: np.ndarray,
    spelt_at: np.ndarray,
    symbols: np.ndarray,
) -> None:
    at = 0
    for row in range(len(offsets) - 1):
        text, out = ids[offsets[row] : offsets[row + 1]], symbols[at + 1 :]
        for i in range(len(text)):
            out[i] = words[np.uint32(text[i])]
        symbols[at], out[len(text)] = start, BREAK
        at += len(text) + 2
        for token in text[: len(text) if len(spelt) else 0]:
            for symbol in spelt[spelt_at[token] : spelt_at[token + 1]]:
                symbols[np.uint64(at)] = symbol
                at += 1


@kernel
def _collect(
    layers: np.ndarray, starts: np.ndarray, counted: bool, seen: np.ndarray, nodes: np.ndarray, offsets: np.ndarray
) -> None:
    """`seen` has a flag for each node, after one for ABSENT that stays set."""
    at, seen[0], mark = np.uint64(0), 1, 0 if counted else 1
    for row in range(len(starts) - 1):
        for order in range(len(layers)):
            for node in layers[order][starts[row] : starts[row + 1]]:
                flag = seen[np.uint32(node + 1)]
                nodes[at] = node
                at += np.uint64(1 - flag)
                seen[np.uint32(node + 1)] = flag | mark
        for node in nodes[offsets[row] : np.int64(at)]:
            seen[np.uint32(node + 1)] = 0
        offsets[row + 1] = at


@kernel
def _copy_rows(nodes: np.ndarray, offsets: np.ndarray, rows: np.ndarray, copied: np.ndarray) -> None:
    at = np.uint64(0)
    for row in rows:
        for node in nodes[offsets[row] : offsets[row + 1]]:
            copied[at] = node
            at += np.uint64(1)


@kernel
def _add_totals(
    nodes: np.ndarray,
    offsets: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    totals: np.ndarray,
) -> None:
    for row in rows:
        for slot in range(labels.shape[1]):
            label, weight = labels[row, slot], weights[row]
            for node in nodes[offsets[row] : offsets[row + 1] if label >= 0 else 0]:
                totals[np.uint32(node), np.uint32(label)] += weight
