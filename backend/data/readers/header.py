"""Where a grid of cells starts: under a title, with a header, or with data."""

from collections import Counter
from collections.abc import Sequence

from backend.data import names
from backend.data.errors import counted, quoted

MAX_TITLE_ROWS = 12
Grid = Sequence[Sequence[str]]


def is_filled(row: Sequence[str]) -> bool:
    return any(map(str.strip, row))


def find_header(rows: Grid, expected: Sequence[str], by_content: bool = True) -> int | None:
    """The position of the header among the first rows, none of which is blank, or None if they are all data."""
    keys = {names.key(name) for name in expected if not name.isdigit()}
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:100]]
    usual = Counter(filled).most_common(1)[0][0]
    for position, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        below = rows[position + 1 :]
        known = sum(_is_known(cell, keys) and not _recurs(cell, column, below) for column, cell in enumerate(row))
        wide = filled[position] >= min(usual, 2)
        under_title = all(count < filled[position] for count in filled[:position])
        numbers = any(names.NUMBER.fullmatch(cell.strip()) for cell in row)
        if known > 1 or (known and wide and under_title and not numbers and filled[position] >= usual - 1):
            if known > 1 or not _has_data_cell(row, below):
                return position
    for position, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        if by_content and filled[position] >= max(usual - 1, 2):
            return position if _differs(row, rows[position + 1 :]) else None
    return None


def _is_known(cell: str, keys: set[str]) -> bool:
    """A usual name for a column, and not a short text that happens to end in one, such as `Great review`."""
    cell = cell.strip()
    if len(cell) > 200:
        return False
    known = names.TEXT | names.LABEL | {"id"}
    return names.key(cell) in keys or (names.ends_in(cell, known) and all(w in known for w in cell.lower().split()[1:]))


def _column(rows: Grid, column: int) -> list[str]:
    return [cell for row in rows if column < len(row) and (cell := row[column].strip().casefold())]


def _recurs(cell: str, column: int, below: Grid) -> bool:
    """Whether this is a value of its column. Once does not count, as files that were joined repeat their header."""
    cells = _column(below, column)
    return cells.count(cell.strip().casefold()) > (len(cells) > 5)


def _has_data_cell(row: Sequence[str], below: Grid) -> bool:
    return any(_recurs(cell, column, below) for column, cell in enumerate(row))


def _differs(row: Sequence[str], below: Grid) -> bool:
    """Whether a row of unknown names is unlike the rows below: a word above numbers, or above a few set values."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if cells == [str(number) for number in range(len(cells))]:  # how pandas names the columns of a bare table
        return not all(names.NUMBER.fullmatch(cell) for other in below[:5] for cell in other)
    if any(names.NUMBER.fullmatch(cell) for cell in cells):
        return False
    short = all(len(cell.split()) <= 3 and len(cell) <= 30 and cell[-1] not in ".!?。！？" for cell in cells)
    evidence = False
    for column, cell in enumerate(row):
        counts = Counter(_column(below, column))
        if cell.strip().casefold() in counts:
            return False
        if counts and cell.strip():
            numeric = all(names.NUMBER.fullmatch(value) for value in counts)
            repeated = len(counts) < counts.total() * 0.7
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


def title_notes(origin: str, title: Grid) -> list[str]:
    if not title:
        return []
    first = quoted(" ".join(title[0]))
    return [f"Skipped {counted(len(title), 'row')} of title above the header of {origin}: {first}."]
