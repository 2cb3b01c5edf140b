"""Quotes that would merge rows. Any parser does that in silence where a quote is only part of a text."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.data import arrays
from sentilab.backend.errors import UserError
from sentilab.backend.io.readers import textfile
from sentilab.backend.io.readers.dialect import Dialect

TAIL_BYTES = 1 << 12  # of a block, in which a slower pattern follows the line ends too
MOST_DOUBTED_COLUMNS = 500  # wider tables are written by programs, which quote properly


class StrayQuotes(UserError):
    """The file may yet be read, if its quotes are only text."""


def whole_rows(file: textfile.TextFile, dialect: Dialect, start: int) -> Iterator[bytes]:
    """The file's blocks, cut where rows end. Raises StrayQuotes for a cell that a quote opens and does not end."""
    if not dialect.quote:
        yield from file.blocks(start, report=True)
        return
    cells, rows, open_cell = _patterns(dialect)
    rest, offset, stop, limit = b"", start, 0, ""
    for block in file.blocks(start, report=True):
        data = rest + (block if block.endswith((b"\n", b"\r")) else block + b"\n")
        tail = _end(cells, data, 0, len(data) - TAIL_BYTES) if dialect.quote.encode() in data else len(data)
        cut = stop = _end(cells, data, tail, len(data))
        if stop < len(data) and (cut := _end(rows, data, tail, stop)) == tail:  # no row ends in the tail
            cut = _end(rows, data, 0, stop)
        if cut:
            yield data[:cut]
        rest, offset, stop = data[cut:], offset + cut, stop - cut
        if len(rest) > textfile.MAX_ROW_BYTES:
            limit = f" within the limit of {textfile.MAX_ROW_BYTES / 1e6:g} MB"
        if limit or (rest and not open_cell.fullmatch(rest, stop)):
            break
    if rest:
        problem = (
            f"a cell opens with a quote but does not end with one{limit}. Close it, and double the quotes inside it. "
            "If quotes are only text, use --quote none."
        )
        raise file.error(file.line_at(offset + stop), problem, StrayQuotes)


def _end(pattern: re.Pattern[bytes], data: bytes, start: int, stop: int) -> int:
    found = pattern.match(data, start, max(start, stop))
    return found.end() if found else start


def _patterns(dialect: Dialect) -> tuple[re.Pattern[bytes], ...]:
    """For all that is rightly quoted, for such whole rows, and for a cell that is still open. None backtracks."""
    quote, edge = dialect.quote, rf"{re.escape(dialect.delimiter)}\r\n"
    plain, inside = rf"[^{quote}]*+", rf"[^{quote}]*+(?:{quote}{quote}[^{quote}]*+)*+"
    if dialect.escape:
        inside = rf"(?:[^{quote}\\]++|{quote}{quote}|\\[\s\S])*+"
    at_start = rf"(?:(?<![^{edge}])|(?<=[{edge}] ))" if dialect.spaced else rf"(?<![^{edge}])"
    quoted = rf"(?:{at_start}{quote}{inside}{quote}(?=[{edge}])|(?!{at_start}){quote})"
    row = rf"(?:[^{quote}\r\n]*+{quoted})*+[^{quote}\r\n]*+[\r\n]++"
    patterns = rf"(?:{plain}{quoted})*+{plain}", rf"(?:{row})*+", quote + inside
    return tuple(re.compile(pattern.encode()) for pattern in patterns)


def stands_inside_a_cell(block: bytes, dialect: Dialect) -> bool:
    """Whether a cell that is not quoted holds a quote, which no program that quotes would write."""
    quote, edge = dialect.quote, rf"{re.escape(dialect.delimiter)}\r\n"
    cells = rf"(?:[^{quote}]*+(?<![^{edge}])(?:{quote}[^{quote}]*+{quote})++)*+[^{quote}]*+"
    return not dialect.escape and not re.fullmatch(cells.encode(), block)


def swallowed_rows(table: pa.Table, delimiter: str) -> Iterator[int]:
    """Rows that are likely several between two stray quotes: each of their lines is a row, with a known label."""
    width = table.num_columns
    values = cache(lambda column: set(pc.unique(table[column]).to_pylist()))
    for merged, column in enumerate(table.columns if 1 < width <= MOST_DOUBTED_COLUMNS else ()):
        if not any((arrays.utf8(chunk)[0] == ord("\n")).any() for chunk in column.chunks):
            continue
        cell, mark = f"[^{re.escape(delimiter)}\n]*", re.escape(delimiter)
        first, middle, last = (
            cell + f"(?:{mark}{cell}){{{count}}}" for count in (width - 1 - merged, width - 1, merged)
        )
        rows = np.flatnonzero(pc.match_substring_regex(column, f"^{first}\n(?:{middle}\n)*{last}$"))
        for row, cells in zip(rows.tolist(), table.take(rows).to_pylist(), strict=True):
            lines = [line.rstrip("\r").split(delimiter) for line in delimiter.join(cells.values()).split("\n")]
            columns = enumerate(zip(*lines, strict=True)) if {*map(len, lines)} == {width} else ()
            if any(at != merged and values(at).issuperset(found) for at, found in columns):
                yield row
