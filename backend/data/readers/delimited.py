"""CSV, TSV and their kin, and plain text with one text a line."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from backend.data import arrays, names
from backend.data.errors import counted
from backend.data.readers import quotes
from backend.data.readers.header import column_names, find_header, is_filled, title_notes
from backend.data.readers.rows import Rows, text_table
from backend.data.readers.textfile import MAX_ROW_BYTES, TextFile, lines_of

DELIMITERS = {"\t": "tab", "|": "bar", ";": "semicolon", ",": "comma"}  # the less likely in prose, the earlier
ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool

    def records(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Each record, with the number of lines that come before it."""
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.delimiter, quoting=quoting)
        before = 0
        for cells in reader:
            yield before, cells
            before = reader.line_num

    def sample(self, head: str, rows: int) -> list[tuple[int, list[str]]]:
        records = self.records(io.StringIO(head, newline=""))
        return list(islice((record for record in records if is_filled(record[1])), rows))


def read_delimited(file: TextFile) -> Rows:
    dialect = _sniff(file)
    single = dialect.delimiter == ONE_COLUMN
    lines, grid = zip(*dialect.sample(file.head, 1000) or [(0, [""])], strict=True)
    header = find_header(grid[:1] if single else grid, file.request.columns)
    if single and header is not None and " " in grid[0][0].strip() and file.suffix != ".csv":
        header = None
    first = 0 if header is None else header + 1
    heading = [] if header is None else grid[header]
    skipped = 0 if header is None else lines[header] + 1 + sum(cell.count("\n") for cell in heading)
    start = sum(len(line.encode()) for line in islice(file.lines(), skipped))

    # Columns past the header's last name, or past the usual row's last cell, are there only as padding.
    usual = Counter(map(len, grid[first:] or grid)).most_common(1)[0][0]
    width = len(heading) or usual
    needed = max(_filled_width(row) for row in ([heading] if heading else grid) if len(row) == width)
    columns = column_names(heading, width)

    notes = title_notes(file.name, grid[: header or 0])
    dialect, cuts = _settle_quoting(file, dialect, start, width, notes, plain=single and header is None)

    def batches() -> Iterator[pa.Table]:
        blank, offset = 0, start
        for block in _whole_rows(file, start, cuts):
            try:
                table = _parse(block, dialect, columns)
            except pa.ArrowInvalid:
                table = text_table(columns, list(_ragged(file, block, offset, dialect, width, needed)))
            kept = table if single else _without_blank_rows(table)
            blank, offset = blank + len(table) - len(kept), offset + len(block)
            yield kept
        if offset == start:
            yield text_table(columns, [])
        if blank:
            notes.append(f"Skipped {counted(blank, 'empty row')} in {file.name}.")

    def place(row: int) -> str:
        records = dialect.records(islice(file.lines(), skipped, None))
        filled = (before for before, cells in records if single or is_filled(cells))
        return f"line {skipped + next(islice(filled, row, None)) + 1:,}"

    kind = "one text a line" if single else f"{DELIMITERS[dialect.delimiter]}-separated text"
    return Rows(file.name, file.described(kind) + ("" if heading else ", no header"), batches(), notes, place)


def _filled_width(row: list[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell.strip()), default=0)


def _sniff(file: TextFile) -> Dialect:
    """The dialect that gives a known header or, failing that, the most rows of one width."""
    best, best_score = Dialect(ONE_COLUMN, True), (False, 0.0)
    for dialect in [Dialect(mark, quoted) for mark in DELIMITERS if mark in file.head for quoted in (True, False)]:
        grid = [cells for _, cells in dialect.sample(file.head, 100)]
        widths = Counter(len(row) for row in grid if len(row) > 1)
        if not widths:
            continue
        header = find_header([row for row in grid if len(row) > 1], file.request.columns, by_content=False)
        width, count = widths.most_common(1)[0]
        share = count / len(grid)
        if header is None and not (share >= 0.5 and _is_table(file, dialect, grid, width, share)):
            continue
        if (header is not None, share) > best_score and (dialect.quoted or dialect.delimiter == "\t"):
            best, best_score = dialect, (header is not None, share)
    return best


def _is_table(file: TextFile, dialect: Dialect, grid: list[list[str]], width: int, share: float) -> bool:
    """Whether rows without a known header are cells, rather than lines of prose that happen to hold commas."""
    if dialect.delimiter == "\t" or not file.request.streaming:
        return share > 0.5
    rows = [row for row in grid if len(row) == width]
    if file.suffix == ".csv" and share == 1 and not any(cell.startswith(" ") for row in rows for cell in row):
        return True
    for column in zip(*rows[len(rows) > 2 :], strict=True):
        numbers = all(names.NUMBER.fullmatch(cell.strip()) for cell in column)
        labels = len(set(column)) <= len(column) / 2 and not any(cell.startswith(" ") for row in rows for cell in row)
        if share >= 0.9 and len(rows) > 1 and (numbers or labels):
            return True
    return False


def _settle_quoting(
    file: TextFile, dialect: Dialect, start: int, width: int, notes: list[str], plain: bool
) -> tuple[Dialect, set[int] | None]:
    """Whether quotes enclose cells or belong to the text, judged on the whole file; and where quoted rows end."""
    literal = replace(dialect, quoted=False), None
    if plain and file.suffix != ".csv":
        return literal
    found = quotes.scan(file, dialect.delimiter, start)
    doubtful = dialect.delimiter == "\t" and (found.bare or found.multiline)
    if found.fault is not None or doubtful:
        mark = dialect.delimiter.encode()
        lines = chain.from_iterable(map(bytes.splitlines, file.blocks(start)))
        all_quoted = (
            dialect.delimiter != "\t"
            and width > 1
            and file.head.startswith(f'"')
            and f'"{dialect.delimiter}"' in file.head
        )
        if not all_quoted and all(line.count(mark) == width - 1 for line in lines if line.strip()):
            notes.append(f"Quotes in {file.name} are part of the text: each line is one row.")
            return literal
    if found.fault is not None:
        if dialect.delimiter == "\t" and found.bare and not found.multiline:
            return literal  # The quotes are not to blame; parsing will name the row that is.
        raise file.error(
            file.line_at(found.fault),
            'a cell opens with a quote but does not end with one. Close it, and write quotes inside it as "".',
        )
    return replace(dialect, quoted=True), found.cuts


def _whole_rows(file: TextFile, start: int, cuts: set[int] | None) -> Iterator[bytes]:
    """The file in blocks that end where a row does."""
    pending = sorted(cuts or (), reverse=True)
    rest = b""
    for block in file.blocks(start, report=True):
        rest += block
        if cuts is None or pending[-1] <= start + len(rest):
            size = len(rest) if cuts is None else pending.pop() - start
            yield rest[:size]
            rest, start = rest[size:], start + size
        elif len(rest) > MAX_ROW_BYTES:
            raise file.too_long(start)


def _parse(block: bytes, dialect: Dialect, columns: list[str]) -> pa.Table:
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


def _ragged(
    file: TextFile, block: bytes, offset: int, dialect: Dialect, width: int, needed: int
) -> Iterator[list[str]]:
    """The slow way through a block whose rows differ in width: padding is forgiven, and a broken row is named."""
    for before, cells in dialect.records(lines_of(block)):
        if is_filled(cells[width:]) or (len(cells) < needed and is_filled(cells)):
            name = DELIMITERS.get(dialect.delimiter, "unit separator")
            remedy = (
                f"Put quotes around a text that holds a {name}." if len(cells) > width else "Complete or remove it."
            )
            problem = f"this row has {counted(len(cells), 'cell')} where {width} are expected. {remedy}"
            raise file.error(file.line_at(offset) + before, problem)
        if cells:
            yield (cells + [""] * width)[:width]


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = np.ones(len(table), np.bool_)
    for column in table.columns:
        blank &= arrays.is_blank(column)
        if not blank.any():
            return table
    return table.filter(arrays.from_numpy(~blank))
