"""From texts to tokens. Training, prediction and the Vocab screen all come through here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from sentilab.backend.cpus import in_parallel
from sentilab.backend.progress import Progress, silent
from sentilab.backend.text import scanner
from sentilab.backend.text.rules import RULES
from sentilab.backend.text.table import Table
from sentilab.backend.text.tokens import Tokens, offsets_of

if TYPE_CHECKING:
    import pyarrow as pa

Texts: TypeAlias = "Sequence[str] | pa.ChunkedArray"
CHARACTERS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Scanned:
    text: str  # some texts, rewritten and joined
    starts: np.ndarray
    ends: np.ndarray
    hashes: np.ndarray
    lengths: np.ndarray  # tokens per text


def tokenize(texts: Texts, tokenizer: str = "default", progress: Progress = silent) -> Tokens:
    """Only the first sighting of each spelling becomes a Python string; all others are known by their hash."""
    table, spellings = Table(), list[str]()
    numbers, lengths, done = list[np.ndarray](), [np.empty(0, np.int64)], 0
    for part in in_parallel(lambda group: _scan(group, tokenizer), _groups(texts)):
        found, firsts = table.add(part.hashes)
        spellings += map(part.text.__getitem__, map(slice, part.starts[firsts].tolist(), part.ends[firsts].tolist()))
        numbers.append(found)
        lengths.append(part.lengths)
        done += len(part.lengths)
        progress("Tokenising", done / len(texts))

    types: dict[str, int] = {}
    names = map(RULES[tokenizer].normalise, spellings)
    type_of_spelling = np.array([types.setdefault(name, len(types)) for name in names], np.int32)
    offsets, at = offsets_of(np.concatenate(lengths)), 0
    ids = np.empty(offsets[-1], np.int32)
    for found in numbers:
        type_of_spelling.take(found, out=ids[at : (at := at + len(found))], mode="clip")  # "clip" needs no buffer
    return Tokens(ids, offsets, list(types))


def locate(text: str, tokenizer: str = "default") -> list[tuple[int, int]]:
    """Where each token stands in a text."""
    part = _scan([text], tokenizer)
    return list(zip(part.starts.clip(max=len(text)).tolist(), part.ends.clip(max=len(text)).tolist(), strict=True))


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _groups(texts: Texts) -> Iterator[Sequence[str]]:
    start, rows = 0, 256
    while start < len(texts):
        some = texts[start : start + rows]
        group = some if isinstance(some, Sequence) else some.to_pylist()
        yield group
        start += rows
        rows = max(1, min(4 * rows, rows * CHARACTERS_AT_ONCE // (sum(map(len, group)) + rows)))


def _scan(texts: Sequence[str], tokenizer: str) -> Scanned:
    rules, kinds = RULES[tokenizer], _kinds(tokenizer)
    rewritten = list(map(rules.rewrite, texts))
    text = " ".join([*rewritten, " "])
    codes = code_points(text)
    rare = codes[codes > 127]
    for code in set(rare[kinds[rare] == scanner.UNSEEN].tolist()):
        kinds[code] = rules.kind(chr(code))
    starts, ends, hashes = np.empty((3, len(codes)), np.int64)
    count = scanner.scan(codes, kinds, starts, ends, hashes)
    bounds = offsets_of(np.fromiter(map(len, rewritten), np.int64) + 1)
    return Scanned(text, starts[:count], ends[:count], hashes[:count], np.diff(np.searchsorted(starts[:count], bounds)))


@cache
def _kinds(tokenizer: str) -> np.ndarray:
    """The kind of every code point. Those beyond ASCII are filled in as they turn up."""
    kinds = np.zeros(0x110000, np.uint8)
    kinds[:128] = [RULES[tokenizer].kind(chr(code)) for code in range(128)]
    return kinds
