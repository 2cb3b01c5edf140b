"""What the user may say about how a text file is written. None leaves it to the reader. Light to import."""

import codecs
from dataclasses import dataclass

from sentilab.backend.errors import UserError
from sentilab.backend.wording import quoted

DELIMITERS = {"tab": "\t", "bar": "|", "semicolon": ";", "comma": ","}  # the rarer in prose, the earlier
QUOTES = {"double": '"', "single": "'", "none": ""} | {mark: mark for mark in ('"', "'", '\\"', "\\'")}


@dataclass(frozen=True)
class Layout:
    header: bool | None = None
    encoding: str | None = None  # a codec's name
    delimiter: str | None = None  # empty for one text on each line
    quote: str | None = None  # empty if quotes are only text; after a backslash if that escapes them

    @classmethod
    def parse(cls, header: bool | None, encoding: str | None, delimiter: str | None, quote: str | None) -> "Layout":
        """From what a person types."""
        return cls(
            header,
            _encoding(encoding) if encoding else None,
            _delimiter(delimiter) if delimiter else None,
            _quote(quote) if quote else None,
        )


def _encoding(name: str) -> str:
    try:
        b"text".decode(name, "ignore")  # some codecs, such as hex, make no text
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise UserError(f"There is no encoding {quoted(name)}. Give one such as utf-8, windows-1250 or gbk.") from None


def _delimiter(name: str) -> str:
    mark = {**DELIMITERS, "\\t": "\t", "pipe": "|", "space": " ", "none": ""}.get(name.lower(), name)
    if len(mark) > 1 or not mark.isascii() or mark.isalnum() or mark in ("\n", "\r", "\0", '"', "'", "\\"):
        raise UserError(f"The delimiter cannot be {quoted(name)}. Give an ASCII sign, or tab, space or none.")
    return mark


def _quote(name: str) -> str:
    if name.lower() not in QUOTES:
        raise UserError(f'The quote cannot be {quoted(name)}. Give double, single, none or, for escapes, \\".')
    return QUOTES[name.lower()]
