"""A few hashes for each text, which its near-copies share.

A text is reduced to its letters, digits and emoji, without case, links or @names. That is hashed as a whole,
and again from each of its first few words on, so that a copy behind a short prefix can be found. Stored runs keep these
hashes, so a change to the rules needs a migration.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.compiled import kernel
from sentilab.backend.cpus import in_parallel
from sentilab.backend.data import arrays
from sentilab.backend.data.identity import scrambled, text_hashes

PREFIX_WORDS, PREFIX_LETTERS = 5, 50  # the most that a short prefix has
LONG = 30  # letters; in a shorter text, one word or sign can turn the meaning
SHORT = 12  # letters; in a shorter text, so can a heading such as "Cons:"
NONE = 0  # in place of a hash

# The columns of a signature. Two rows are copies if they share an anchor, or if one's tail is the other's anchor.
WHOLE, BODY, GROUP = range(3)  # BODY is a long text after a heading such as "Re:"
ANCHORS, TAILS = slice(0, 3), slice(3, 3 + PREFIX_WORDS)

_LINK = r"(https?://|www\.|\b([a-z0-9-]+\.)+[a-z]{2,}/)[!-~]+"
_MENTION = r"(\b(rt|mt|via)\s*)?\B@\w+"
_TAG = r"</?(br|p|b|i|div|span)\s*/?>"
_NOISE = rf"(?i){_LINK}|{_MENTION}|{_TAG}|^(\s*(re|fwd?):)+"
_NEGATED_START = r"(?i)^((\S+\s+){0,4}?(not|no|never|\S*n['’]t))\s+"  # no prefix ends in a negation
_HEADING_ENDS = ":]|»】"
_WORD_ENDS = _HEADING_ENDS + ",、。"  # beside white space
# Punctuation that decides what a short text means, and the symbols that stand in for it.
_SIGNS = {
    r"[:;=]-?[)D]|<3": "☺",
    r"[:;=]['-]?[(/]|</3": "☹",
    r"(\d)[[:punct:]\s]+(\d)": r"\1°\2",
    r"(^|\s)[-−](\d)|\b([A-Za-z])-(\s|$)": r"\3▽\2\4",
    r"(^|\s)\+(\d)|\b([A-Za-z])\++(\s|$)": r"\3△\2\4",
    r"\b([A-Za-z])#": r"\1♮",
    r"\*": "★",
}
_PREFIX_BYTES = 3 * PREFIX_LETTERS  # of a text's start, in which prefixes are looked for
_BASE = 0x9E3779B97F4A7C15
_BYTES_AT_ONCE = 1 << 20


def signatures(texts: pa.ChunkedArray) -> np.ndarray:
    """[text, column] of uint64, with no group."""
    return np.concatenate([np.empty((0, TAILS.stop), np.uint64), *in_parallel(_of_block, _blocks(texts))])


def _blocks(texts: pa.ChunkedArray) -> Iterator[pa.Array]:
    for chunk in filter(len, texts.chunks):
        rows = max(1, len(chunk) * _BYTES_AT_ONCE // max(1, chunk.nbytes))
        yield from (chunk.slice(start, rows) for start in range(0, len(chunk), rows))


def _of_block(texts: pa.Array) -> np.ndarray:
    bare = pc.replace_substring_regex(texts, _NOISE, " ")
    negated = pc.match_substring_regex(bare, _NEGATED_START)  # far quicker than a replacement that finds nothing
    bare = pc.replace_with_mask(bare, negated, pc.replace_substring_regex(bare.filter(negated), _NEGATED_START, r"\1"))
    found, letters = _hashed(bare)

    short = np.flatnonzero(letters < LONG)
    some = bare.take(short)
    has_signs = pc.match_substring_regex(some, "|".join(_SIGNS))
    signed, some = short[np.asarray(has_signs)], some.filter(has_signs)
    for sign, symbol in _SIGNS.items():
        some = pc.replace_substring_regex(some, sign, symbol)
    found[signed], letters[signed] = _hashed(some)

    empty = np.flatnonzero(letters == 0)  # nothing but a link or a name, which is then the text
    found[empty], letters[empty] = _hashed(texts.take(empty))
    found[empty, TAILS] = NONE
    empty = np.flatnonzero(letters == 0)  # nothing but punctuation
    found[empty, WHOLE] = text_hashes(texts.take(empty))
    return found


def _hashed(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The signatures of texts as they stand, and their numbers of letters."""
    found, letters = np.zeros((len(texts), TAILS.stop), np.uint64), np.zeros(len(texts), np.int64)
    if not len(texts):
        return found, letters
    data, bounds = arrays.utf8(texts)
    table = _folding()
    table.learn(data)
    wholes, tails = np.zeros(len(texts), np.uint64), np.zeros((len(texts), PREFIX_WORDS), np.uint64)
    tail_letters, after_heading = np.zeros(tails.shape, np.int64), np.zeros(tails.shape, np.bool_)
    _hash_backwards(
        data, bounds, table.factors, table.terms, table.letters, table.ends_word, table.ends_heading,
        wholes, letters, tails, tail_letters, after_heading,
    )  # fmt: skip

    prefix_letters = letters[:, None] - tail_letters
    is_copied = (prefix_letters > 0) & (prefix_letters <= PREFIX_LETTERS)
    is_copied &= tail_letters >= np.where(after_heading, SHORT, LONG)
    is_body, tails = is_copied & after_heading & (tail_letters >= LONG), scrambled(tails)
    shortest_body = np.where(is_body, prefix_letters, 0).argmax(axis=1)[:, None]
    found[:, WHOLE] = scrambled(wholes)
    found[:, BODY] = np.take_along_axis(np.where(is_body, tails, NONE), shortest_body, axis=1)[:, 0]
    found[:, TAILS] = np.where(is_copied, tails, NONE)
    return found, letters


@dataclass(frozen=True)
class _Folding:
    """What each code point does to a polynomial hash: hash * factor + term. It may fold to any number of letters."""

    factors: np.ndarray  # 0 for one that has not turned up yet
    terms: np.ndarray
    letters: np.ndarray
    ends_word: np.ndarray
    ends_heading: np.ndarray

    def learn(self, utf8: np.ndarray) -> None:
        if utf8.max(initial=0) > 127:
            codes = np.frombuffer(utf8[utf8 > 127].tobytes().decode().encode("utf-32-le"), np.uint32)
            for code in set(codes[self.factors[codes] == 0].tolist()):
                self.add(code)

    def add(self, code: int) -> None:
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).upper().casefold())
        kept = [character for character in folded if _carries_meaning(character)]
        self.terms[code] = sum(ord(character) * _BASE**place for place, character in enumerate(kept)) % 2**64
        self.letters[code] = sum(3 if unicodedata.name(letter, "").startswith("CJK") else 1 for letter in kept)
        self.ends_word[code] = folded.isspace() or folded in _WORD_ENDS
        self.ends_heading[code] = folded in _HEADING_ENDS
        self.factors[code] = _BASE ** len(kept) % 2**64  # last, since other threads take it as "known"


@cache
def _folding() -> _Folding:
    table = _Folding(*(np.zeros(0x110000, kind) for kind in (np.uint64, np.uint64, np.uint8, np.bool_, np.bool_)))
    for code in range(128):
        table.add(code)
    return table


def _carries_meaning(character: str) -> bool:
    """Emoji newer than Python's Unicode tables are unassigned there."""
    category = unicodedata.category(character)
    return (category[0] in "LMN" or category in ("So", "Cn")) and character not in "\ufe0e\ufe0f"


@kernel
def _hash_backwards(
    utf8: np.ndarray,
    bounds: np.ndarray,
    factors: np.ndarray,
    terms: np.ndarray,
    letters_of: np.ndarray,
    ends_word: np.ndarray,
    ends_heading: np.ndarray,
    wholes: np.ndarray,
    letters: np.ndarray,
    tails: np.ndarray,
    tail_letters: np.ndarray,
    after_heading: np.ndarray,
) -> None:
    """Read from the end, the hash so far is that of a tail. Tails take turns in their slots, so the longest remain."""
    for row in range(len(wholes)):
        start, hashed, count, slot = bounds[row], np.uint64(0), 0, 0
        for at in range(bounds[row + 1] - 1, start - 1, -1):
            code = np.uint32(utf8[np.uint64(at)])
            if code >= 0xC0:
                code = _code_point(utf8, at)
            elif code >= 0x80:
                continue
            if at - start < _PREFIX_BYTES and count and ends_word[code]:
                if tail_letters[row, slot] != count:
                    slot = (slot + 1) % PREFIX_WORDS
                    tails[row, slot], tail_letters[row, slot], after_heading[row, slot] = hashed, count, False
                after_heading[row, slot] |= ends_heading[code]
            hashed = hashed * factors[code] + terms[code]
            count += letters_of[code]
        wholes[row], letters[row] = hashed, count


@kernel
def _code_point(utf8: np.ndarray, at: int) -> np.uint32:
    """Of the two to four bytes that start here."""
    size = 2 + (utf8[at] >= 0xE0) + (utf8[at] >= 0xF0)
    code = np.int64(utf8[at]) & (0x7F >> size)
    for following in range(at + 1, at + size):
        code = code << 6 | np.int64(utf8[following]) & 0x3F
    return np.uint32(code)
