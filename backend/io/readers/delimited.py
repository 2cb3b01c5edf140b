"""CSV, TSV and their kin, and plain text with one text a line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from sentilab.backend.cpus import in_parallel
from sentilab.backend.data import arrays
from sentilab.backend.errors import UserError
from sentilab.backend.io import names
from sentilab.backend.io.readers import quotes
from sentilab.backend.io.readers.base import FileContent, check_width, text_table
from sentilab.backend.io.readers.dialect import ONE_COLUMN, Dialect, sniff
from sentilab.backend.io.readers.header import Heading, column_names, heading_of, is_filled
from sentilab.backend.io.readers.quotes import StrayQuotes
from sentilab.backend.io.readers.textfile import TextFile, lines_of
from sentilab.backend.wording import counted


def read_delimited(file: TextFile) -> FileContent:
    dialect = sniff(file)
    single = dialect.delimiter == ONE_COLUMN
    lines, grid = zip(*dialect.sample(file, 1 if single else 1000) or [(range(1), [""])], strict=True)
    check_width(file.name, max(map(len, grid)))
    heading = heading_of(grid, file.options, file.name)
    if single and not file.options.layout.header and not _names_text(grid[0][0], file.options.columns):
        heading = Heading([], 0, [])
    if single and not heading.cells and file.suffix != ".csv" and file.options.layout.quote is None:
        dialect = replace(dialect, quote="")

    width = len(heading.cells) or Counter(map(len, grid)).most_common(1)[0][0]
    needed = max(_filled_width(row) for row in ([heading.cells] if heading.cells else grid) if len(row) == width)
    skipped, notes = lines[heading.rows - 1].stop if heading.rows else 0, heading.notes
    body, tables = _Body(file, dialect, column_names(heading.cells, width), needed, skipped).settled()
    if not (single or body.dialect.quote or file.options.layout.quote == ""):
        notes.append(f"Quotes in {file.name} are part of the text: each line is one row.")

    def batches() -> Iterator[pa.Table]:
        blank, remaining = 0, iter(tables or body.tables())
        for table in chain([next(remaining, text_table(body.columns, []))], remaining):
            filled = table if single else _without_blank_rows(table)  # in one column, such a row is an empty text
            blank += len(table) - len(filled)
            yield filled
        if blank:
            notes.append(f"Skipped {counted(blank, 'empty row')} in {file.name}.")

    def place(row: int) -> str:
        records = body.dialect.records(islice(file.lines(), skipped, None))
        filled = (span.start for span, cells in records if single or is_filled(cells))
        return f"line {skipped + next(islice(filled, row, None)) + 1:,}"

    described = file.described(body.dialect.description) + ("" if heading.cells else ", no header")
    return FileContent(file.name, described, batches(), notes, place, header=bool(heading.cells))


@dataclass(frozen=True)
class _Body:
    """The rows under the header."""

    file: TextFile
    dialect: Dialect
    columns: list[str]
    needed: int  # cells in a row; the columns after those are empty
    skipped: int  # lines

    def settled(self) -> tuple["_Body", list[pa.Table]]:
        """Whether quotes enclose cells takes the whole file to tell. Unless it is streamed, its tables are kept."""
        if not self.dialect.quote or self.file.options.layout.quote is not None:
            return self, []
        try:
            return self, [table for table in self.tables(doubting=True) if not self.file.options.streaming]
        except StrayQuotes:
            if not self._has_a_row_on_each_line:
                raise
            return replace(self, dialect=replace(self.dialect, quote="", escape="")), []

    def tables(self, doubting: bool = False) -> Iterator[pa.Table]:
        """In order. In a long file, a few are parsed ahead on other threads."""
        offset, blocks = self._start, quotes.whole_rows(self.file, self.dialect, self._start)
        for block, table in in_parallel(lambda block: (block, self._parsed(block)), blocks):
            table = text_table(self.columns, list(self._ragged(block, offset))) if table is None else table
            if doubting and self.dialect.quote.encode() in block:
                self._doubt(block, offset, table)
            offset += len(block)
            yield table

    def _doubt(self, block: bytes, offset: int, table: pa.Table) -> None:
        """Raises StrayQuotes for quotes that pair up by chance. Most tab-separated files know no quoting."""
        dialect, line_end = self.dialect, ord("\n" if b"\n" in block else "\r")
        joins_lines = bool(np.count_nonzero(np.frombuffer(block, np.uint8) == line_end) > len(table))
        is_odd_among_tabs = dialect.delimiter == "\t" and (joins_lines or quotes.stands_inside_a_cell(block, dialect))
        if is_odd_among_tabs and self._has_a_row_on_each_line:
            raise StrayQuotes
        for row in quotes.swallowed_rows(table, dialect.delimiter) if joins_lines else ():
            span = next(islice((span for span, cells in dialect.records(lines_of(block)) if cells), row, None))
            line = self.file.line_at(offset) + span.start
            problem = (
                f"a quote opens here and closes on line {line + len(span) - 1:,}, which makes one text of "
                f"{len(span):,} rows. Remove those quotes or, if it is so, use --quote double."
            )
            raise self.file.error(line, problem, StrayQuotes)

    @cached_property
    def _start(self) -> int:
        return sum(len(line.encode()) for line in islice(self.file.head_lines(), self.skipped))

    @cached_property
    def _has_a_row_on_each_line(self) -> bool:
        delimiter, quote, head = self.dialect.delimiter, self.dialect.quote, self.file.head
        if delimiter != "\t" and head.startswith(quote) and f"{quote}{delimiter}{quote}" in head:
            return False  # every cell is quoted
        lines = chain.from_iterable(map(bytes.splitlines, self.file.blocks(self._start)))
        return all(line.count(delimiter.encode()) == len(self.columns) - 1 for line in lines if line.strip())

    def _parsed(self, block: bytes) -> pa.Table | None:
        """The quick way through a block, or None if Arrow cannot read it."""
        dialect = self.dialect
        with suppress(pa.ArrowInvalid):
            return None if dialect.spaced else arrow_csv.read_csv(
                pa.BufferReader(block),
                arrow_csv.ReadOptions(column_names=self.columns, use_threads=False, block_size=len(block) + 1),
                arrow_csv.ParseOptions(
                    delimiter=dialect.delimiter, quote_char=dialect.quote or False, escape_char=dialect.escape or False,
                    newlines_in_values=bool(dialect.quote), ignore_empty_lines=dialect.delimiter != ONE_COLUMN,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(self.columns, pa.string()), check_utf8=False),
            )  # fmt: skip
        return None

    def _ragged(self, block: bytes, offset: int) -> Iterator[list[str]]:
        """The slow way through a block: missing or extra padding is forgiven, and a broken row is named."""
        width = len(self.columns)
        for span, cells in self.dialect.records(lines_of(block)):
            if is_filled(cells[width:]) or (len(cells) < self.needed and is_filled(cells)):
                mark = self.dialect.name
                remedy = f"Put quotes around a text that holds a {mark}" if len(cells) > width else "Complete it"
                problem = (
                    f"this row has {counted(len(cells), 'cell')} where {width} are expected. {remedy} or, if another "
                    "sign separates the cells, name it with --delimiter."
                )
                kind = StrayQuotes if self.dialect.quote else UserError
                raise self.file.error(self.file.line_at(offset) + span.start, problem, kind)
            if cells or width == 1:
                yield (cells + [""] * width)[:width]


def _names_text(line: str, expected: Sequence[str]) -> bool:
    """Whether the first of a list of texts is a header: `review_text` is, but "Great review" and "Liked" are not."""
    known = names.ends_in(line, names.TEXT) and all(names.ends_in(word, names.TEXT) for word in line.split())
    return known or names.key(line[:1000]) in map(names.key, expected)


def _filled_width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = np.ones(len(table), np.bool_)
    for column in sorted(table.columns, key=lambda column: column.nbytes):  # the smallest is quickest to check
        if not blank.any():
            break
        blank &= arrays.is_blank(column)
    return table.filter(pa.array(~blank)) if blank.any() else table
