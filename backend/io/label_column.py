"""From one file's label column to the labels of each row."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.data.source import FLAG_JOINER
from sentilab.backend.io import names, tags
from sentilab.backend.io.errors import AmbiguousTags, UnfitLabels
from sentilab.backend.io.labels import label_key
from sentilab.backend.io.readers.base import FileContent, declared_labels
from sentilab.backend.io.tags import Cell
from sentilab.backend.targets.base import LABEL_TYPES
from sentilab.backend.wording import listed, quoted

MAX_LABELS, MAX_ON_A_ROW = 10_000, 200


@dataclass
class LabelColumn:
    codes: np.ndarray  # each row's position in `cells`
    cells: list[Cell]
    types: set[str] = field(default_factory=lambda: set(LABEL_TYPES))  # that its labels may have
    declared: list[str] = field(default_factory=list)
    sign: str | None = None  # between labels, if that is settled; empty for one label a row
    notes: list[str] = field(default_factory=list)

    @property
    def has_several(self) -> bool:
        """Whether some row has other than one label."""
        return bool(self.sign) or (any(self.cells) and any(len(cell) != 1 for cell in self.cells if cell is not None))


def read_labels(table: pa.Table, column: str, rows: FileContent, sign: str | None, training: bool) -> LabelColumn:
    """`column` may name several, each of which flags a label."""
    is_flags, where = column not in table.column_names, f"{quoted(column)} of {rows.origin}"
    values = (
        tags.flag_lists(table, column.split(FLAG_JOINER), rows.origin) if is_flags else arrays.as_text(table[column])
    )
    codes, distinct = arrays.factorize(values)
    sample, notes = distinct[:5000].to_pylist(), list[str]()
    are_lists = tags.listed_cells(sample) is not None
    if sign is None and not are_lists:
        sign, notes = _sign(sample, where)
    if not (are_lists or sign) and (problem := why_not_labels(column, codes, distinct, training)):
        raise UnfitLabels(f"The column {where} {problem}.", "Choose the label with --label.")

    spellings = distinct.to_pylist()
    cells = tags.listed_cells(spellings) if are_lists else tags.split_cells(spellings, sign) if sign else None
    declared = column.split(FLAG_JOINER) if is_flags else declared_labels(table, column)
    by_number = {"-1": "", **{str(n): name for n, name in enumerate(declared)}} if declared and not is_flags else {}
    cells = [_cleaned(cell, by_number) for cell in cells or map(tags.whole_cell, spellings)]
    if sign == "":
        cells = [cell or None for cell in cells]
    found = LabelColumn(codes, cells, set() if declared else _label_types(table, column, rows), declared, sign, notes)
    if are_lists and found.has_several and all(len(cell or ()) < 2 for cell in cells) and not is_flags:
        notes.append(f"An empty list in {where} is a row with no labels. If it is unlabelled, add --tags none.")
    _check_sizes(found, where, rows, 1 if sign == "" else MAX_ON_A_ROW)
    return found


def _sign(spellings: list[str], where: str) -> tuple[str | None, list[str]]:
    if likely := tags.likely_sign(spellings):
        sign, example, is_sure = likely
        if not is_sure:
            raise AmbiguousTags(where, example, sign)
        return sign, [
            f"Cells of {where}, such as {quoted(example)}, hold several labels. --tags none keeps them whole."
        ]
    if example_cell := tags.unparted(spellings):
        return None, [f"{quoted(example_cell)} in {where} is one label. To part such cells, name the sign with --tags."]
    return None, []


def _cleaned(cell: Cell, by_number: dict[str, str]) -> Cell:
    """Without blanks and repeats. A cell of only blanks is blank."""
    if not cell:
        return cell
    named = (by_number.get(name, name) for name in cell)
    return (
        tuple({key: name.strip() if len(cell) > 1 else name for name in named if (key := label_key(name))}.values())
        or None
    )


def _check_sizes(found: LabelColumn, where: str, rows: FileContent, most: int) -> None:
    for code, cell in enumerate(found.cells):
        if cell and len(cell) > most:
            raise UnfitLabels(
                f"{rows.origin}, {rows.place(int(np.argmax(found.codes == code)))}: this row has {len(cell):,} labels, "
                f"over the limit of {most:,}.",
                "Leave out --tags none." if most == 1 else "Choose the label with --label.",
            )
    if (count := len({name for cell in found.cells for name in cell or ()})) > MAX_LABELS:
        raise UnfitLabels(f"The column {where} has {count:,} labels, over the limit of {MAX_LABELS:,}.", "Merge some.")


def _label_types(table: pa.Table, column: str, rows: FileContent) -> set[str]:
    """Where the format does not say, as in CSV, the labels' spelling decides."""
    kind = table[column].type
    kind = getattr(kind, "value_type", kind)  # of a dictionary or a list
    if pa.types.is_floating(kind):
        return {"float"}
    return set() if not pa.types.is_primitive(kind) and rows.holds_strings(column) else set(LABEL_TYPES)


def why_not_labels(column: str, codes: np.ndarray, distinct: pa.Array, training: bool) -> str | None:
    """Catches ids, texts and measurements. A small set that is only scored may well have each label once."""
    is_blank = arrays.is_blank(distinct)
    rows = len(codes) - (int(np.count_nonzero(is_blank[codes])) if is_blank.any() else 0)
    count = len(distinct) - (rows < len(codes))
    fewest = 3 if names.ends_in(column, names.ID) else 6 if training else float("inf")
    some = distinct[:200].to_pylist()
    if sum(bool(names.NUMBER.fullmatch(value)) and not label_key(value).lstrip("-").isdigit() for value in some) > 50:
        return f"holds measurements such as {listed(some[:3])}, not classes"
    if (rows >= fewest and count >= 0.9 * rows) or (training and count > max(100, 0.6 * rows)):
        return f"has {count:,} different values in {rows:,} rows, so it is an id or a text, not a label"
    if count > MAX_LABELS:
        return f"has {count:,} different values, more than the limit of {MAX_LABELS:,} labels"
    return None


def may_hold_labels(table: pa.Table, column: str) -> bool:
    """One that is named like a label, or not at all, is taken for one, and refused later if it is none."""
    if column not in table.column_names or names.is_label(column) or names.is_positional(column):
        return True
    codes, distinct = arrays.factorize(arrays.as_text(table[column]))
    sample = distinct[:5000].to_pylist()
    return bool(
        not why_not_labels(column, codes, distinct, True) or tags.listed_cells(sample) or tags.likely_sign(sample)
    )
