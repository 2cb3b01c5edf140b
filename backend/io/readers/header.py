"""Where a grid of cells starts: under a title, with a header, or with data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sentilab.backend.io import names
from sentilab.backend.io.readers.base import ReadOptions
from sentilab.backend.wording import counted, listed

MAX_TITLE_ROWS = 12
_SURVEY = re.compile(r'\{"ImportId":.*\}|Open-Ended Response')  # Qualtrics and SurveyMonkey
Grid = Sequence[Sequence[str]]


def is_filled(row: Sequence[str]) -> bool:
    return any(map(str.strip, row))


@dataclass(frozen=True)
class Heading:
    cells: Sequence[str]  # empty if there is no header
    rows: int  # how many rows come before the data
    notes: list[str]


def heading_of(rows: Grid, options: ReadOptions, origin: str) -> Heading:
    """What stands above the data in the first rows of a grid, none of which is blank."""
    header, notes, said = None, [], options.layout.header
    if said is not False and (header := named_header(rows, options.columns)) is None:
        header = _unnamed_header(rows)
        if said and header is None:
            header = _bare_title(rows)
        elif not said and header is not None:
            notes.append(f"The header of {origin} has no usual column names. If it is a row of data, use --no-header.")
    first = _bare_title(rows) if header is None else header + 1
    if header is not None and (more := _furniture(rows[first:])):
        first += more
    elif header is not None and _is_second_header(rows[first:]):
        header, first = max(first, header, key=lambda row: (_known(rows[row], [], ()), _filled(rows[row]))), first + 1
    if skipped := [" ".join(row) for position, row in enumerate(rows[:first]) if position != header]:
        notes.append(f"Skipped {counted(len(skipped), 'row')} of title in {origin}: {listed(skipped, 3)}.")
    cells = [] if header is None else rows[header]
    if cells and {*map(len, rows[first:])} == {len(cells) + 1} and names.are_row_numbers(_column(rows[first:], 0)):
        cells = ["", *cells]  # R's write.table leaves out the cell above its row names
    return Heading(cells, first, notes)


def named_header(rows: Grid, expected: Sequence[str]) -> int | None:
    """The position of a header that holds usual or expected column names."""
    usual = _usual(rows)
    for position, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        below = rows[position + 1 :]
        known = _known(row, below, expected)
        if known > 1 or {"text", "label"} <= {cell.strip().lower() for cell in row}:
            return position
        if not position and _heads_an_index(row, below) and (known or len(below) > 10):
            return position
        wide = _filled(row) >= max(min(usual, 2), usual - 1) and all(_filled(r) < _filled(row) for r in rows[:position])
        if known and wide and not any(_is_data(cell, column, below) for column, cell in enumerate(row)):
            return position
    return None


def _heads_an_index(row: Sequence[str], below: Grid) -> bool:
    """pandas and R leave the cell above their row numbers empty."""
    numbers = _column(below, 0)
    return not row[0].strip() and len(numbers) == len(below) and names.are_row_numbers(numbers)


def _unnamed_header(rows: Grid) -> int | None:
    least = max(_usual(rows) - 1, 2)
    first = next((position for position, row in enumerate(rows[: MAX_TITLE_ROWS + 1]) if _filled(row) >= least), None)
    return first if first is not None and _differs(rows[first], rows[first + 1 :]) else None


def _bare_title(rows: Grid) -> int:
    """How many rows of title stand above data without a header.

    A lone cell could also be a text without a label. That is likelier if it is a sentence, or if there are more below.
    """
    count = next((position for position, row in enumerate(rows[: MAX_TITLE_ROWS + 1]) if _filled(row) > 1), 0)
    titles, below = rows[:count], rows[count:]
    if len(below) <= count or any(_filled(row) < 2 for row in below):
        return 0
    narrow = all(len(row) == 1 for row in titles)
    phrases = all(row[0].strip() and _is_short(row[0], words=8) and not _is_data(row[0], 0, below) for row in titles)
    return count if narrow or phrases else 0


def _furniture(rows: Grid) -> int:
    """How many rows under a header belong to it: a rule of dashes, or what survey tools add to their exports."""
    if rows and re.fullmatch(r"( *:?--+:? *\|){2,}", "".join(f"{cell}|" for cell in rows[0] if cell.strip())):
        return 1
    return max((count for count, row in enumerate(rows[:2], 1) if any(map(_SURVEY.fullmatch, row))), default=0)


def _is_second_header(rows: Grid) -> bool:
    """Whether the first row holds short names or units above numbers, and nothing that the rows below hold."""
    if len(rows) < 6 or not all(map(_is_short, rows[0])):
        return False
    cells = [(column, cell) for column, cell in enumerate(rows[0]) if cell.strip()]
    above_numbers = any(_are_numbers(_column(rows[1:], column)) for column, _ in cells)
    missing = any(cell.strip().casefold() in names.MISSING for _, cell in cells)
    return above_numbers and not missing and not any(_is_data(cell, column, rows[1:]) for column, cell in cells)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _usual(rows: Grid) -> int:
    return Counter(map(_filled, rows[:100])).most_common(1)[0][0]


def _known(row: Sequence[str], below: Grid, expected: Sequence[str]) -> int:
    keys = {names.key(name) for name in expected if not name.isdigit()} - {""}
    return sum(_is_known(cell, keys) and not _is_data(cell, column, below) for column, cell in enumerate(row))


def _is_known(cell: str, keys: set[str]) -> bool:
    """A usual name for a column, and not a short text that happens to end in one, such as `Great review`."""
    cell = cell.strip()
    if len(cell) > 200 or (not keys and names.NUMBER.fullmatch(cell)):
        return False
    known = names.TEXT | names.LABEL | {"id"}
    return names.key(cell) in keys or (names.ends_in(cell, known) and all(w in known for w in cell.lower().split()[1:]))


def _column(rows: Grid, column: int) -> list[str]:
    return [cell for row in rows if column < len(row) and (cell := row[column].strip().casefold())]


def _is_data(cell: str, column: int, below: Grid) -> bool:
    """A number, or a value of its column. Once does not count in a long file: joined files repeat their header."""
    cells, cell = _column(below, column), cell.strip().casefold()
    return _are_numbers([cell]) or cells.count(cell) > (len(cells) > 5)


def _are_numbers(cells: Collection[str]) -> bool:
    return bool(cells) and all(map(names.NUMBER.fullmatch, cells))


def _is_short(cell: str, words: int = 3) -> bool:
    return len(cell) <= 10 * words and len(cell.split()) <= words and not cell.strip().endswith(tuple(".!?。！？"))


def _differs(row: Sequence[str], below: Grid) -> bool:
    """Whether a row of unknown names is unlike the rows below: words above numbers, dates, codes or a few values."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if cells == [str(number) for number in range(len(cells))]:  # how pandas names the columns of a bare table
        return not all(names.NUMBER.fullmatch(cell) for other in below[:5] for cell in other)
    if any(names.NUMBER.fullmatch(cell) for cell in cells):
        return False
    short = all(map(_is_short, cells))
    evidence = False
    for column, cell in enumerate(row):
        counts = Counter(_column(below, column))
        if cell.strip().casefold() in counts:
            return False
        if counts and cell.strip():
            numeric = _are_numbers(counts)
            repeated = len(counts) < counts.total() * 0.7
            coded = not re.search(r"\d", cell) and all(re.fullmatch(r"\S*\d\S*", value) for value in counts)
            evidence |= short and coded
            asks = cell.strip().endswith(("?", "？")) or (numeric and len(cell.split()) > 1)  # as a survey does
            evidence |= asks and (numeric or (repeated and all(_is_short(value) for value in counts)))
            evidence |= not re.search(r"\d", cell) and len(counts) > 2 and all(map(names.DATE.fullmatch, counts))
            sentence = any(len(other.split()) > 3 and not other.endswith(("?", ":")) for other in cells)
            evidence |= (numeric or repeated) and (short or (not sentence and (numeric or min(counts.values()) > 4)))
    return evidence


def column_names(header: Sequence[str], width: int) -> list[str]:
    """A distinct name for each column; one without a name is called after its position."""
    seen: Counter[str] = Counter()
    result: list[str] = []
    for position in range(width):
        given = header[position].strip() if position < len(header) else ""
        name = given = given or f"column {position + 1}"
        while name in seen:
            seen[given] += 1
            name = f"{given} ({seen[given]})"
        seen[name] = 1
        result.append(name)
    return result
