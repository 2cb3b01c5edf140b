"""Which delimiter a text file uses, and whether its quotes enclose cells."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Literal

from sentilab.backend.io.names import NUMBER
from sentilab.backend.io.readers.header import Grid, is_filled, named_header
from sentilab.backend.io.readers.quotes import Scan
from sentilab.backend.io.readers.textfile import MAX_ROW_BYTES, TextFile

DELIMITERS = {"\t": "tab", "|": "bar", ";": "semicolon", ",": "comma"}  # the rarer in prose, the earlier
ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool
    spaced: bool = False  # a space follows each delimiter, as people type it

    def records(self, lines: Iterable[str]) -> Iterator[tuple[range, list[str]]]:
        """Each record, with the lines that it spans, counted from 0."""
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=self.spaced)
        before = 0
        for cells in reader:
            yield range(before, reader.line_num), cells
            before = reader.line_num

    def sample(self, file: TextFile, rows: int) -> list[tuple[range, list[str]]]:
        """The first records that are not blank."""
        records = self.records(file.head_lines())
        return list(islice((record for record in records if is_filled(record[1])), rows))


def sniff(file: TextFile) -> Dialect:
    """The dialect that gives the most rows of one width, helped by a header with usual names."""
    marks = [mark for mark in DELIMITERS if mark in file.head]
    dialects = [Dialect(mark, quoted) for quoted in (True, False) for mark in marks]
    dialects += [Dialect(mark, True, spaced=True) for mark in marks if f'{mark} "' in file.head and mark != "\t"]
    dialects.sort(key=lambda dialect: dialect.delimiter != "\t")
    scores = {Dialect(ONE_COLUMN, True): 0.0} | {dialect: _score(file, dialect) for dialect in dialects}
    best = max(scores, key=scores.__getitem__)
    spaces = [cell.startswith(" ") for _, row in best.sample(file, 100) for cell in row[1:] if cell]
    spaced = best.delimiter != "\t" and len(spaces) > 2 and spaces[0] and 2 * sum(spaces) >= len(spaces)
    return replace(best, spaced=best.spaced or spaced)


def _score(file: TextFile, dialect: Dialect) -> float:
    grid = [cells for _, cells in dialect.sample(file, 100)]
    widths = Counter(len(row) for row in grid if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    share = count / len(grid)
    if (header := named_header(grid, file.options.columns)) is not None and len(grid[header]) > 1:
        # A first line such as "No class, no style" must not make a table of prose.
        prose = any(" " in cell.strip() for cell in grid[header]) and any(c.startswith(" ") for c in grid[header])
        if not prose or (share >= 0.9 and len(grid) > 5):
            return share + 1
    if dialect.delimiter == "\t" or not file.options.streaming:
        return share if share > 0.5 else 0
    rows = [row for row in grid if len(row) == width]
    return share if share >= 0.8 and dialect.quoted and _are_cells(rows, file.suffix == ".csv") else 0


def _are_cells(rows: Grid, expected: bool) -> bool:
    """As opposed to lines of prose that happen to hold as many commas each. Prose has a space after a comma."""
    tight = not any(cell.startswith(" ") for row in rows for cell in row)
    if tight and expected:
        return True
    return len(rows) > 1 and any(
        all(NUMBER.fullmatch(cell.strip()) for cell in column) or (tight and 2 * len(set(column)) <= len(column))
        for column in zip(*rows[len(rows) > 2 :], strict=True)
    )


def could_be_bare(file: TextFile, dialect: Dialect, skipped: int, width: int) -> bool:
    """Whether the first lines would be whole rows, were their quotes only text. Most quoted files show otherwise."""
    lines = (line.encode() for line in islice(file.head_lines(), skipped, skipped + 200))
    return width > 1 and _are_rows(file, dialect, lines, width)


def _are_rows(file: TextFile, dialect: Dialect, lines: Iterable[bytes], width: int) -> bool:
    quotes_all = dialect.delimiter != "\t" and file.head.startswith('"') and f'"{dialect.delimiter}"' in file.head
    mark = dialect.delimiter.encode()
    return not quotes_all and all(line.count(mark) == width - 1 for line in lines if line.strip())


def _strays_are_labelled(lines: Callable[[], Iterator[bytes]], mark: bytes) -> bool:
    """Whether the lines with an unpaired quote have, in some column, only values that lines without quotes have."""
    strays = (line.split(mark) for line in lines() if line.count(b'"') % 2)
    unmatched = [set(column) for column in zip(*strays, strict=True)]
    for line in lines():
        for values, cell in zip(unmatched, () if b'"' in line else line.split(mark), strict=False):
            values.discard(cell)
    return not all(unmatched)


def quotes_enclose_cells(file: TextFile, dialect: Dialect, found: Scan, start: int, width: int) -> bool:
    """Or else they are part of the text. This judges the whole file, once it has been scanned."""
    tabs = dialect.delimiter == "\t"
    if found.fault is None and not (tabs and found.bare) and not found.multiline:
        return True

    def lines() -> Iterator[bytes]:
        return chain.from_iterable(map(bytes.splitlines, file.blocks(start)))

    if _are_rows(file, dialect, lines(), width):  # Among commas, two stray quotes that pair up need more proof.
        return found.fault is None and not tabs and not _strays_are_labelled(lines, dialect.delimiter.encode())
    if found.fault is None:
        return True
    if tabs and found.bare:
        return False  # The quotes are not to blame, and parsing will name the row that is.
    raise file.error(
        file.line_at(found.fault),
        'a cell opens with a quote but does not end with one. Close it, and write quotes inside it as "", not \\".',
    )
