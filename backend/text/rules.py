"""What makes each tokenizer itself: how it rewrites a text, the kind of each character, and a token's final form.

A rewrite keeps each character in its place, so that a token can be traced back to the text as it was typed.
"""

import html
import re
import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from sentilab.backend.text import scanner

FILLER = "\uffff"  # a non-character that stands where a rewrite took something out


@dataclass(frozen=True)
class Rules:
    rewrite: Callable[[str], str]
    kind: Callable[[str], int]
    normalise: Callable[[str], str]


# Only real tags go, so "I <3 this, far > the book" and "<sigh>" stay.
_TAG = re.compile(
    r"</?(?:a|b|i|p|s|u|br|hr|em|li|ol|ul|td|th|tr|h[1-6]|div|img|pre|sub|sup|body|code|font|html|span|table|small"
    r"|strong|center|blockquote)(?:\s[^<>=]*=[^<>]*|\s*/?)>",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
_APOSTROPHES = "'’´`ʼ"
_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "YI ", "TAI ", "JAVANESE")
_SPECIAL = {
    **dict.fromkeys(_APOSTROPHES, scanner.APOSTROPHE),
    **dict.fromkeys(":;=", scanner.EYES),
    **dict.fromkeys(map(chr, range(0x1F3FB, 0x1F400)), scanner.MARK),  # skin tones
    **dict.fromkeys(map(chr, range(0xE0020, 0xE0080)), scanner.MARK),  # the letters of a region's flag
    **dict.fromkeys(map(chr, range(0x1F1E6, 0x1F200)), scanner.FLAG),
    **dict.fromkeys("\ufe0e\ufe0f\u200d", scanner.JOINER),
    "<": scanner.HEART,
    ".": scanner.DOT,
    "\u200b": scanner.SPACE,
    FILLER: scanner.HIDDEN,
}


def without_html(text: str) -> str:
    if "<" in text and "<" in (text := text.replace("<br />", "      ")):  # by far the commonest tag
        text = _TAG.sub(lambda tag: " " * len(tag[0]), text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]).rjust(len(entity[0]), FILLER), text)
    return text


def _kind(character: str) -> int:
    if character in _SPECIAL:
        return _SPECIAL[character]
    plain = unicodedata.normalize("NFKC", character)  # half-width and full-width forms behave like the usual ones
    character = plain if len(plain) == 1 else character
    category = unicodedata.category(character)
    if character.isspace() or category in ("Cc", "Cs"):
        return scanner.SPACE
    if category == "Nd":
        return scanner.DIGIT
    if category[0] in "LN":
        return scanner.SOLO if unicodedata.name(character, "").startswith(_UNSPACED) else scanner.LETTER
    if category[0] == "M":
        return scanner.MARK
    # Emoji newer than Python's Unicode tables are unassigned there.
    return {"Cf": scanner.HIDDEN, "So": scanner.EMOJI, "Cn": scanner.EMOJI}.get(category, scanner.SOLO)


def _normalise(token: str) -> str:
    if token.isascii() and token[0].isalnum():
        return token.lower()
    if token[0] in ":;=":
        token = token.replace("-", "")
    elif token.startswith(".."):
        return "..."
    shown = ("'" if c in _APOSTROPHES else c for c in token if c not in _INVISIBLE and not _is_format(c))
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", "".join(shown)).casefold())
    return folded.replace(" ", "") or token


_INVISIBLE = FILLER + "\ufe0e\ufe0f"


def _is_format(character: str) -> bool:
    """Soft hyphens, direction marks and the like; the joiners inside emoji are not among them."""
    return character not in _SPECIAL and unicodedata.category(character) == "Cf"


# The classic tokenizers keep the faults of their originals, since the published figures depend on them.
_ANGLED = re.compile(r"<[^>]*>")
_FACE = re.compile(r"[:;=]-?[()]")
_NOT_WORD = re.compile(rf"[^\w {FILLER}]")
# In the original's character class, the backslash escapes the bracket after it, and so is not punctuation itself.
_CLASSIC_PUNCTUATION = string.punctuation.replace("\\", "") + "“”¨«»®´·º½¾¿¡§£₤‘’"


def _classic_words(text: str) -> str:
    head, bracket, tail = text.replace(FILLER, " ").rpartition(">")  # past the last >, no < opens anything
    text = (_ANGLED.sub(lambda tag: FILLER * len(tag[0]), head + bracket) + tail).lower()
    faces = _FACE.findall(text.replace(FILLER, ""))
    return _NOT_WORD.sub(" ", text) + " ".join(faces).replace("-", "")


RULES = {
    "default": Rules(without_html, _kind, _normalise),
    "classic-words": Rules(
        _classic_words,
        lambda c: scanner.SPACE if c.isspace() else scanner.HIDDEN if c == FILLER else scanner.LETTER,
        lambda token: token.replace(FILLER, ""),
    ),
    "classic-punct": Rules(
        str.lower,
        lambda c: scanner.SPACE if c.isspace() else scanner.SOLO if c in _CLASSIC_PUNCTUATION else scanner.LETTER,
        str,
    ),
}
