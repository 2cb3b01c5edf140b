"""How a text file sets its cells apart."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from clevercsv import Detector

from sentilab.backend.data.layout import DELIMITERS
from sentilab.backend.io.names import NUMBER
from sentilab.backend.io.readers.header import Grid, is_filled, named_header
from sentilab.backend.io.readers.textfile import MAX_ROW_BYTES, TextFile

ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
SAMPLE_CHARACTERS = 16_000
csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'  # empty if quotes are only text
    escape: str = ""
    spaced: bool = False  # a space follows each delimiter, as people type it

    @property
    def name(self) -> str:
        return next((name for name, mark in DELIMITERS.items() if mark == self.delimiter), repr(self.delimiter))

    @property
    def description(self) -> str:
        if self.delimiter == ONE_COLUMN:
            return "one text a line"
        quotes = {'"': "double", "'": "single", "": "no"}[self.quote]
        return f"{self.name}-separated text, {quotes} quotes" + " with backslash escapes" * bool(self.escape)

    def records(self, lines: Iterable[str]) -> Iterator[tuple[range, list[str]]]:
        """Each record, with the lines that it spans, counted from 0."""
        reader = csv.reader(
            lines, delimiter=self.delimiter, quotechar=self.quote or None, escapechar=self.escape or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE, skipinitialspace=self.spaced,
        )  # fmt: skip
        before = 0
        for cells in reader:
            yield range(before, reader.line_num), cells
            before = reader.line_num

    def sample(self, file: TextFile, rows: int) -> list[tuple[range, list[str]]]:
        """The first records that are not blank."""
        records = self.records(file.head_lines())
        return list(islice((record for record in records if is_filled(record[1])), rows))


def sniff(file: TextFile) -> Dialect:
    """What the user said and, for the rest, what CleverCSV finds."""
    layout, sample = file.options.layout, file.head[:SAMPLE_CHARACTERS]
    sample = sample[: sample.rfind("\n") + 1] or sample
    if file.options.is_further and (layout.delimiter or "") not in next(file.head_lines()):
        layout = replace(layout, delimiter=None)
    marks = [layout.delimiter or ONE_COLUMN] if layout.delimiter is not None else [*DELIMITERS.values()]
    found = Detector().detect(sample.replace("\0", ""), delimiters=marks)
    delimiter = (found and found.delimiter) or next((mark for mark in marks if mark in sample), marks[0])
    if delimiter not in sample.partition("\n")[0]:  # then it may only be common in the texts, as in &amp;
        delimiter = next((mark for mark in marks if _heads_a_table(file, Dialect(mark, '"', ""))), delimiter)

    # Apostrophes and backslashes are common in text. They count only where the file could not be read without them.
    mark, quote = re.escape(delimiter), '"'
    needs_single = re.search(rf"(?m)(^|{mark})'[^'\n]*({mark}[^'\n]*|'{mark}'[^'\n]*)'({mark}|\r?$)", sample)
    if found and found.quotechar == "'" and needs_single:
        quote = "'"
    quote = quote if layout.quote is None else layout.quote
    needs_escape = len(quote) == 1 and re.search(rf"(?<!\\)\\{quote}(?![{quote}\r\n{mark}])", sample)
    quote = "\\" + quote if found and found.escapechar == "\\" and needs_escape else quote
    dialect = Dialect(delimiter, quote[-1:], quote[:-1])

    spaces = [cell.startswith(" ") for _, row in dialect.sample(file, 100) for cell in row[1:] if cell]
    is_spaced = len(spaces) > 2 and spaces[0] and 2 * sum(spaces) >= len(spaces)
    dialect = replace(dialect, spaced=is_spaced and delimiter not in "\t ")
    for candidate in (dialect, replace(dialect, quote="", escape=""))[: 2 if layout.quote is None else 1]:
        if _is_table(file, candidate):
            return candidate
    return dialect if layout.delimiter else replace(dialect, delimiter=ONE_COLUMN, spaced=False)


def _heads_a_table(file: TextFile, dialect: Dialect) -> bool:
    """Whether the first line names the columns, and every row has as many."""
    grid = [cells for _, cells in dialect.sample(file, 100)]
    return len({*map(len, grid)}) == 1 and len(grid[0]) > 1 and named_header(grid, file.options.columns) == 0


def _is_table(file: TextFile, dialect: Dialect) -> bool:
    """As opposed to one text on each line, in which CleverCSV takes any comma for a delimiter."""
    as_written = replace(dialect, spaced=dialect.spaced and f'{dialect.delimiter} "' in file.head)
    grid = [cells for _, cells in as_written.sample(file, 100)]
    if not (widths := Counter(len(row) for row in grid if len(row) > 1)):
        return False
    width, count = widths.most_common(1)[0]
    share = count / len(grid)
    if (header := named_header(grid, file.options.columns)) is not None and len(grid[header]) > 1:
        # A first line such as "No class, no style" must not make a table of prose.
        prose = any(" " in cell.strip() for cell in grid[header]) and any(c.startswith(" ") for c in grid[header])
        if not prose or (share >= 0.9 and len(grid) > 5):
            return True
    rows = [row for row in grid if len(row) == width]
    if dialect.delimiter == "\t" or not file.options.streaming:
        return share > 0.5 and (dialect.delimiter == "\t" or not _are_clauses(rows))
    return share >= 0.8 and bool(dialect.quote) and _are_cells(rows, file.suffix == ".csv")


def _are_clauses(rows: Grid) -> bool:
    """Whether a space follows each delimiter, and no column has the repeats or single words of labels."""
    if not all(cell.startswith(" ") for row in rows for cell in row[1:]):
        return False
    return all(
        len(set(column)) > max(2, 0.75 * len(column)) and 5 * sum(" " in cell.strip() for cell in column) > len(column)
        for column in zip(*rows, strict=True)
    )


def _are_cells(rows: Grid, expected: bool) -> bool:
    """As opposed to lines of prose that happen to hold as many commas each. Prose has a space after a comma."""
    tight = not any(cell.startswith(" ") for row in rows for cell in row)
    if tight and expected:
        return True
    return len(rows) > 1 and any(
        all(NUMBER.fullmatch(cell.strip()) for cell in column) or (tight and 2 * len(set(column)) <= len(column))
        for column in zip(*rows[len(rows) > 2 :], strict=True)
    )
