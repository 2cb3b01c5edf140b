"""CSV, TSV and their kin, and plain text with one text a line."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from sentilab.backend.cpus import in_parallel
from sentilab.backend.data import arrays
from sentilab.backend.io import names
from sentilab.backend.io.readers.base import FileContent, text_table
from sentilab.backend.io.readers.dialect import (
    DELIMITERS,
    ONE_COLUMN,
    Dialect,
    could_be_bare,
    quotes_enclose_cells,
    sniff,
)
from sentilab.backend.io.readers.header import Heading, column_names, heading_of, is_filled
from sentilab.backend.io.readers.quotes import Scan
from sentilab.backend.io.readers.textfile import TextFile, lines_of
from sentilab.backend.wording import counted


@dataclass(frozen=True)
class _Block:
    size: int
    content: pa.Table | bytes  # the bytes, if Arrow cannot read them
    blank: int = 0  # rows that were left out of the table


def read_delimited(file: TextFile) -> FileContent:
    dialect = sniff(file)
    single = dialect.delimiter == ONE_COLUMN
    lines, grid = zip(*dialect.sample(file, 1 if single else 1000) or [(range(1), [""])], strict=True)
    heading = heading_of(grid, file.options, file.name)
    if single and not file.options.header and not _names_text(grid[0][0], file.options.columns):
        heading = Heading([], 0, [])
    skipped = lines[heading.rows - 1].stop if heading.rows else 0
    start = sum(len(line.encode()) for line in islice(file.head_lines(), skipped))

    width = len(heading.cells) or Counter(map(len, grid)).most_common(1)[0][0]
    columns, notes = column_names(heading.cells, width), heading.notes
    needed = max(_filled_width(row) for row in ([heading.cells] if heading.cells else grid) if len(row) == width)

    plain = single and not heading.cells and file.suffix != ".csv"
    parsed = None
    if not plain:
        # Most files quote properly, so we parse while we scan. A stream cannot hold its rows until that is certain.
        by_line = dialect.delimiter == "\t" or could_be_bare(file, dialect, skipped, width)
        scan, dialect = Scan(dialect.delimiter, dialect.spaced, start, by_line), replace(dialect, quoted=True)
        blocks = scan.whole_rows(file.blocks(start, report=not file.options.streaming))
        if file.options.streaming:
            deque(blocks, maxlen=0)
        else:
            parsed = list(_parsed(blocks, dialect, columns))
    if plain or not quotes_enclose_cells(file, dialect, scan, start, width):
        parsed, dialect = None, replace(dialect, quoted=False)
    elif scan.overlong is not None:
        raise file.too_long(scan.overlong)
    if not dialect.quoted and not plain:
        notes.append(f"Quotes in {file.name} are part of the text: each line is one row.")

    def batches() -> Iterator[pa.Table]:
        blank, offset = 0, start
        lines = file.blocks(start, report=True)
        rows = Scan(dialect.delimiter, dialect.spaced, start).whole_rows(lines) if dialect.quoted else lines
        for block in _parsed(rows, dialect, columns) if parsed is None else parsed:
            if isinstance(block.content, bytes):
                records = list(_ragged(file, block.content, offset, dialect, width, needed))
                block = _without_blank_rows(block.size, text_table(columns, records), dialect)
            blank, offset = blank + block.blank, offset + block.size
            yield block.content
        if offset == start:
            yield text_table(columns, [])
        if blank:
            notes.append(f"Skipped {counted(blank, 'empty row')} in {file.name}.")

    def place(row: int) -> str:
        records = dialect.records(islice(file.lines(), skipped, None))
        filled = (span.start for span, cells in records if single or is_filled(cells))
        return f"line {skipped + next(islice(filled, row, None)) + 1:,}"

    kind = "one text a line" if single else f"{DELIMITERS[dialect.delimiter]}-separated text"
    described = file.described(kind) + ("" if heading.cells else ", no header")
    return FileContent(file.name, described, batches(), notes, place, header=bool(heading.cells))


def _names_text(line: str, expected: Sequence[str]) -> bool:
    """Whether the first of a list of texts is a header: `review_text` is, but "Great review" and "Liked" are not."""
    known = names.ends_in(line, names.TEXT) and all(names.ends_in(word, names.TEXT) for word in line.split())
    return known or names.key(line) in map(names.key, expected)


def _filled_width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _parsed(blocks: Iterator[bytes], dialect: Dialect, columns: list[str]) -> Iterator[_Block]:
    """In order. In a long file, a few are parsed ahead on other threads."""

    def parsed(block: bytes) -> _Block:
        table = _parse(block, dialect, columns)
        return _Block(len(block), block) if table is None else _without_blank_rows(len(block), table, dialect)

    return in_parallel(parsed, blocks)


def _parse(block: bytes, dialect: Dialect, columns: list[str]) -> pa.Table | None:
    """The quick way through a block, or None if Arrow cannot read it."""
    if dialect.spaced:
        return None
    with suppress(pa.ArrowInvalid):
        return arrow_csv.read_csv(
            pa.BufferReader(block),
            arrow_csv.ReadOptions(column_names=columns, use_threads=False, block_size=len(block) + 1),
            arrow_csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quoted else False,
                newlines_in_values=dialect.quoted,
                ignore_empty_lines=dialect.delimiter != ONE_COLUMN,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string()), check_utf8=False),
        )
    return None


def _ragged(
    file: TextFile, block: bytes, offset: int, dialect: Dialect, width: int, needed: int
) -> Iterator[list[str]]:
    """The slow way through a block: missing or extra padding is forgiven, and a broken row is named."""
    for span, cells in dialect.records(lines_of(block)):
        if is_filled(cells[width:]) or (len(cells) < needed and is_filled(cells)):
            name = DELIMITERS.get(dialect.delimiter, "unit separator")
            remedy = (
                f"Put quotes around a text that holds a {name}." if len(cells) > width else "Complete or remove it."
            )
            problem = f"this row has {counted(len(cells), 'cell')} where {width} are expected. {remedy}"
            raise file.error(file.line_at(offset) + span.start, problem)
        if cells or width == 1:
            yield (cells + [""] * width)[:width]


def _without_blank_rows(size: int, table: pa.Table, dialect: Dialect) -> _Block:
    """In a single column, a blank row is an empty text, and stays."""
    blank = np.full(len(table), dialect.delimiter != ONE_COLUMN)
    for column in sorted(table.columns, key=lambda column: column.nbytes):  # the smallest is quickest to check
        if not blank.any():
            break
        blank &= arrays.is_blank(column)
    count = np.count_nonzero(blank)
    return _Block(size, table.filter(pa.array(~blank)) if count else table, int(count))
