"""Finding the text and label columns, by name and by content."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.data import arrays
from sentilab.backend.data.source import FLAG_JOINER
from sentilab.backend.errors import UserError
from sentilab.backend.io import names
from sentilab.backend.io.errors import AmbiguousColumns
from sentilab.backend.io.labels import label_key
from sentilab.backend.wording import listed, quoted

SAMPLE_ROWS = 1000
_DATE_OR_LINK = re.compile(rf"{names.DATE.pattern}|https?://\S+")
_RECORDS = re.compile(r"""\[?\{".*|\[(["'].*["']|[\d, .]*)\]""", re.DOTALL)  # nested JSON, and lists
LEAST_FLAG_COLUMNS = 3  # two may well be two questions


@dataclass(frozen=True)
class Columns:
    """What was found. `text` is empty and `label` is None where there is not exactly one answer."""

    names: tuple[str, ...]
    text: tuple[str, ...]
    label: str | None
    text_candidates: tuple[str, ...]
    label_candidates: tuple[str, ...]

    def settled(self, origin: str, labelled: bool) -> "Columns":
        """These columns, or the error that asks the user to choose."""
        if not self.text and not self.text_candidates:
            raise UserError(f"{origin} has no column of text among {listed(self.names)}. Name one with --text.")
        asks = []
        if not self.text:
            asks.append(f"The text could be {self._offered(self.text_candidates)}: choose with --text.")
        if labelled and not self.label and self.label_candidates:
            asks.append(
                f"The label could be {self._offered(self.label_candidates)}: choose with --label, or --no-label."
            )
            asks.append("If each is one label, with 1 or 0 in it, repeat --label.")
        if asks:
            message = " ".join([f"The columns of {origin} are ambiguous.", *asks])
            labels = (self.label,) if self.label else self.label_candidates
            raise AmbiguousColumns(message, self.names, self.text or self.text_candidates, labels)
        return self

    def _offered(self, candidates: Sequence[str]) -> str:
        """Names that are too long to show, or to type, come with their positions."""
        if all(name in quoted(name) for name in candidates):
            return listed(candidates)
        return f"{listed(candidates)} (columns {', '.join(str(self.names.index(n) + 1) for n in candidates[:8])})"


class _Column:
    """A sample of one column, taken evenly from all of it, since files are often sorted by label."""

    def __init__(self, name: str, values: pa.ChunkedArray) -> None:
        self.name, self.values = name, values

    @cached_property
    def cells(self) -> list[str]:
        cells = self._sample(_evenly(len(self.values)))
        if all(cells):
            return cells
        # In a partly labelled file, the few cells that are filled tell the most.
        is_text = pa.types.is_string(self.values.type)
        filled = pc.binary_length(arrays.as_text(self.values)) if is_text else pc.is_valid(self.values)
        rows = np.flatnonzero(np.asarray(filled))
        return [cell for cell in self._sample(rows[_evenly(len(rows))]) if cell]

    def _sample(self, rows: np.ndarray) -> list[str]:
        return [cell[:1000].strip() for cell in arrays.as_text(arrays.take(self.values, rows)).to_pylist()]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.cells))

    @cached_property
    def size(self) -> float:
        return sum(len(cell.encode()) for cell in self.cells) / max(len(self.cells), 1)

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        some = self.cells[:: len(self.cells) // 50 + 1]
        return 2 * sum(bool(pattern.fullmatch(cell)) for cell in some) > len(some)

    @property
    def could_be_text(self) -> bool:
        return bool(self.cells) and not any(map(self.mostly, (names.NUMBER, _DATE_OR_LINK, _RECORDS)))

    @property
    def is_prose(self) -> bool:
        """Several words, or a run of a script that is written without spaces."""
        return self.mostly(re.compile(r".*(\s.|[\u0e00-\u0eff\u3040-\u9fff]{3}).*", re.DOTALL))

    @property
    def is_spill(self) -> bool:
        """It has no name and few cells, as when a delimiter has cut some texts."""
        return names.is_positional(self.name) and 10 * len(self.cells) < min(len(self.values), SAMPLE_ROWS)

    @property
    def is_id(self) -> bool:
        return names.ends_in(self.name, names.ID) or (len(self.cells) > 10 and names.are_row_numbers(self.cells))

    @property
    def holds_flags(self) -> bool:
        return {*map(label_key, set(self.cells))} <= {"0", "1", "true", "false"}

    @property
    def could_be_label(self) -> bool:
        repeats = self.distinct <= max(2, 0.75 * len(self.cells))
        return bool(self.cells) and repeats and self.size <= 60 and not self.mostly(_DATE_OR_LINK)


def _evenly(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, SAMPLE_ROWS)).astype(np.int64)


def find_column(wanted: str, columns: Sequence[str]) -> str | None:
    """The column with this name, exactly or but for case and spacing, or at this position, counted from 1."""
    if wanted in columns:
        return wanted
    alike = [name for name in columns if names.key(name) == names.key(wanted) != ""]
    positions = {str(position): name for position, name in enumerate(columns, 1)}
    return alike[0] if len(alike) == 1 else positions.get(wanted)


def find_label(wanted: str, columns: Sequence[str]) -> str | None:
    """`find_column`, also for several columns whose names are joined."""
    found = [find_column(part, columns) for part in wanted.split(FLAG_JOINER)]
    return find_column(wanted, columns) or (
        FLAG_JOINER.join(dict.fromkeys(filter(None, found))) if all(found) else None
    )


def choose(
    table: pa.Table, origin: str, text: Sequence[str] = (), label: str | None = None, group: str | None = None
) -> Columns:
    """Take the columns that the user named, and look for the others. An empty `label` says that there is none."""
    taken = None if group is None else find_column(group, table.column_names)
    columns = [
        _Column(name, cells) for name, cells in zip(table.column_names, table.columns, strict=True) if name != taken
    ]

    def named(wanted: str) -> str:
        if (name := find_column(wanted, table.column_names)) is None:
            raise UserError(f"{origin} has no column {quoted(wanted)}. Choose from {listed(table.column_names, 20)}.")
        return name

    if len(text) == 1 and find_column(text[0], table.column_names) is None:
        text = text[0].split(",")
    chosen_text = tuple(dict.fromkeys(map(named, text)))
    chosen_label = (
        (find_label(label, table.column_names) or FLAG_JOINER.join(map(named, label.split(FLAG_JOINER))))
        if label
        else None
    )
    taken_labels = {chosen_label, *(chosen_label or "").split(FLAG_JOINER)}
    if taken_labels & {*chosen_text}:
        raise UserError(f"The column {quoted(label or '')} cannot be both text and label. Choose another for one.")

    texts = chosen_text or _text_candidates([column for column in columns if column.name not in taken_labels])
    chosen_text = chosen_text or (texts if len(texts) == 1 else ())
    others = [column for column in columns if column.name not in chosen_text and label != ""]
    labels = (chosen_label,) if chosen_label else _label_candidates(others)
    if len(labels) == 1:
        chosen_label = labels[0]
    elif not labels:  # Nothing looks like a label, so the user must say.
        filled = [column for column in others if column.cells and not column.mostly(_DATE_OR_LINK)]
        labels = tuple(column.name for column in filled if not column.is_id)
        chosen_label = labels[0] if len(labels) == 1 and chosen_text else None
    return Columns(tuple(table.column_names), chosen_text, chosen_label, texts, labels)


def _text_candidates(columns: list[_Column]) -> tuple[str, ...]:
    plain = [column for column in columns if re.fullmatch(r"text\d*", names.key(column.name))]
    if len(plain) == 1 or len(columns) == 1:
        return ((plain or columns)[0].name,)
    usable = [column for column in columns if column.could_be_text and names.key(column.name) != "label"]
    usable = [column for column in usable if not column.is_spill] or usable
    usable = [column for column in usable if not names.ends_in(column.name, names.LABEL | names.ID)] or usable
    known = [column for column in usable if names.ends_in(column.name, names.TEXT) and not _is_label_text(column.name)]
    if known:  # A well-named column still has a rival in prose that is much longer.
        longest = max(column.size for column in known)
        return tuple(c.name for c in usable if c in known or (c.is_prose and c.size > 2 * longest))
    varied = [column for column in usable if not column.could_be_label] or usable
    is_varied = set(varied).__contains__
    found = [column for column in usable if column.is_prose and (is_varied(column) or column.size > 20)] or varied
    longest = max((column.size for column in found), default=0)
    return tuple(column.name for column in found if column.size * 3 > longest)


def _is_label_text(name: str) -> bool:
    return names.key(name) == "labeltext"


def _label_candidates(columns: list[_Column]) -> tuple[str, ...]:
    plain = [column for column in columns if re.fullmatch(r"labels?\d*", names.key(column.name))]
    columns = [column for column in columns if names.key(column.name) not in names.SPLIT_COLUMN] or columns
    columns = [column for column in columns if not column.is_spill] or columns
    known = [column for column in columns if names.is_label(column.name) and column.cells]
    usable = [column for column in columns if column.could_be_label and not names.ends_in(column.name, names.ID)]
    varied = [column for column in usable if column.distinct > 1]
    found = plain or [column for column in known if column.could_be_label] or known + varied or usable
    flags = [column.name for column in usable if column.holds_flags]
    if len(found) > 1 and len(flags) >= LEAST_FLAG_COLUMNS and all(column.name in flags for column in found):
        return (FLAG_JOINER.join(flags),)
    return tuple(column.name for column in found)


def sign_before_labels(texts: pa.ChunkedArray) -> str | None:
    """A sign that parts nearly every text from one of a few words, as an unusual delimiter does."""
    cells = _Column("", texts).cells
    for pattern in (r"(?s).*\S ?(?P<sign>[^\w\s]) ?(?P<word>\w+)", r"(?s)(?P<word>\w+) ?(?P<sign>[^\w\s]).+"):
        found = [match for cell in cells if (match := re.fullmatch(pattern, cell))]
        for sign, count in Counter(match["sign"] for match in found).most_common(1):
            if count >= 0.95 * len(cells) and 1 < len({match["word"] for match in found}) <= count / 4:
                return sign
    return None


def joined_text(table: pa.Table, columns: Sequence[str]) -> pa.ChunkedArray:
    """The text of each row: its text columns, with a line break between those that are filled."""
    text, *rest = (arrays.as_text(table[name]) for name in columns)
    for more in rest:
        both = pa.array(~arrays.is_blank(text) & ~arrays.is_blank(more))
        text = pc.binary_join_element_wise(text, more, pc.if_else(both, "\n", ""))
    return text
