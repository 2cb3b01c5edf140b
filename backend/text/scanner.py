"""The one loop that finds tokens. A tokenizer steers it by giving each character a kind."""

import numpy as np

from sentilab.backend.compiled import kernel
from sentilab.backend.text.table import GOLDEN

UNSEEN = 0  # not classified yet
LETTER, DIGIT = 1, 2  # runs of these are words
MARK = 3  # belongs to the character before it: accents, vowel signs, skin tones
JOINER = 4  # the same, but nothing by itself; the zero-width joiner also glues emoji together
HIDDEN = 5  # as if it were not there
SPACE = 6
SOLO = 7  # a token by itself: punctuation, and the characters of scripts without spaces
APOSTROPHE = 8  # stays inside a word
EYES = 9  # may begin an emoticon
HEART = 10  # the < of <3
DOT = 11  # a run is one token
FLAG = 12  # two make a flag
EMOJI = 13


@kernel
def scan(codes: np.ndarray, kinds: np.ndarray, starts: np.ndarray, ends: np.ndarray, hashes: np.ndarray) -> int:
    """Fill in each token's span and hash, and return their number. `codes` must end in two spaces."""
    count = at = 0
    while at < len(codes):
        kind = kinds[codes[np.uint64(at)]]
        end, mixed = at, np.int64(0)
        if kind <= MARK:
            while kind <= HIDDEN or (
                kind != SPACE and _inside_word(kinds[codes[end - 1]], codes[end], kind, kinds[codes[end + 1]])
            ):
                mixed = _mix(mixed, codes[np.uint64(end)])
                end += 1
                kind = kinds[codes[np.uint64(end)]]
        elif kind > SPACE:
            end = _symbol_end(codes, kinds, at)
            for code in codes[at:end]:
                mixed = _mix(mixed, code)
        else:
            at += 1
            continue
        starts[count], ends[count], hashes[count] = at, end, mixed
        count += 1
        at = end + (kinds[codes[np.uint64(end)]] == SPACE)
    return count


@kernel
def _mix(mixed: np.int64, code: np.uint32) -> np.int64:
    return (mixed ^ np.int64(code) ^ mixed >> 32) * GOLDEN + 1


@kernel
def _inside_word(kind_before: int, code: int, kind: int, kind_after: int) -> bool:
    """Whether punctuation belongs to its word, as in didn't, 3.5 and 7/10. Arrays would cost a reference count."""
    if kind == APOSTROPHE:
        return kind_after == LETTER
    return kind_before == DIGIT and kind_after == DIGIT and (code == 44 or 46 <= code <= 47 or code == 58)  # , . / :


@kernel
def _symbol_end(codes: np.ndarray, kinds: np.ndarray, at: int) -> int:
    kind, end = kinds[codes[at]], at + 1
    if kind == EYES:
        mouth = end + (codes[end] == 45 or codes[end] == 39)  # a nose or a tear
        bracket = 40 <= codes[mouth] <= 41
        for other in (68, 80, 112, 79, 47, 124):  # D P p O / |
            if codes[mouth] == other and kinds[codes[mouth + 1]] > DIGIT and codes[mouth + 1] != 47:
                return mouth + 1
        if codes[mouth] == 41 or (bracket and kinds[codes[mouth + 1]] > DIGIT):
            return mouth + 1
    elif kind == HEART:
        if codes[end] == 51 and kinds[codes[end + 1]] > DIGIT:
            return end + 1
    elif kind == DOT:
        while kinds[codes[end]] == DOT:
            end += 1
    elif kind == FLAG and kinds[codes[end]] == FLAG:
        end += 1
    while MARK <= kinds[codes[end]] <= JOINER:
        end += 2 if codes[end] == 0x200D and kinds[codes[end + 1]] == EMOJI else 1
    return end
