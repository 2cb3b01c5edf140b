"""From the columns of one file to its texts and labels."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.data.corpus import SPLITS, SourceFile, Split
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io import names
from sentilab.backend.io.columns import Columns, choose, find_column, find_label, joined_text, sign_before_labels
from sentilab.backend.io.label_column import LabelColumn, may_hold_labels, read_labels
from sentilab.backend.io.labels import label_key
from sentilab.backend.io.ledger import last_reading
from sentilab.backend.io.readers.base import FileContent
from sentilab.backend.io.tags import Cell, sign_named
from sentilab.backend.targets.base import LABEL_TYPES
from sentilab.backend.wording import counted, listed, quoted


@dataclass(frozen=True)
class Segment:
    """Rows of one split from one file, whose labels are still positions in that file's own cells."""

    split: str
    rows: Split
    cells: list[Cell]
    given_unlabelled: bool  # whether its rows without a label are meant to have none

    @cached_property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for cell, count in zip(self.cells, np.bincount(self.rows.labels).tolist(), strict=False):
            for spelling in cell or ():
                counts[spelling] += count
        return +counts


@dataclass
class CorpusBuilder:
    """What has been read of a source so far."""

    name: str
    source: Source
    columns: Columns | None = None  # those of the first file, which guide the reading of the others
    keep_columns: bool = False
    labels_optional: bool = False
    follows_journal: bool = False  # whether the columns that were last labelled go before a guess
    was_labelled: bool = False  # whether a journal was found for some file
    start: int = 0  # the position of the next row
    files: list[SourceFile] = field(default_factory=list)
    group: str | None = None
    sign: str | None = None  # between the labels of a cell
    has_several: bool = False  # labels for a text
    label_types: set[str] = field(default_factory=lambda: set(LABEL_TYPES))  # that every file so far allows
    segments: list[Segment] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    declared: list[str] = field(default_factory=list)  # label names, in the order that the source declares

    def keys(self, split: str) -> set[str]:
        return {label_key(name) for segment in self.segments if segment.split == split for name in segment.counts} - {
            ""
        }

    def add(self, split: str, rows: FileContent, training: bool, by_column: bool = False) -> None:
        """Read one file. With `by_column`, a column may say which split each row belongs to."""
        table = pa.concat_tables(rows.batches, promote_options="default")
        if not len(table):
            if not self.segments:
                raise UserError(f"{rows.origin} has no rows of data. Choose a file that holds texts.")
            self.notes.append(f"{rows.origin} has no rows.")
            return
        columns = self._columns(table, rows)
        self.columns = self.columns or columns
        label = f"label from {quoted(columns.label)}" if columns.label else "no label column"
        how = f"{rows.format}; text from {' + '.join(map(quoted, columns.text))}, {label}"
        self.notes += [f"Read {counted(len(table), 'row')} of {rows.origin}: {how}.", *rows.notes]
        self.notes += _spilt(table, columns, rows)

        texts, positions = joined_text(table, columns.text), self._add_file(split, table, rows, columns)
        given_unlabelled = split == "unlabelled" or rows.blank_is_unlabelled
        if columns.label is None:
            found = LabelColumn(np.zeros(len(table), np.int32), [None])
        else:
            sign = self.sign if self.source.tags is None else sign_named(self.source.tags)
            found = read_labels(table, columns.label, rows, sign, training)
            self.notes += found.notes
            self.declared += found.declared
            self.sign, self.has_several = found.sign, self.has_several or found.has_several
        if split != "unlabelled":
            self.label_types &= found.types
        everything, cells = Split(texts, found.codes, positions), found.cells
        keep = ~_not_data(everything, [cell[0] if cell else "" for cell in cells], columns)
        if skipped := int(np.count_nonzero(~keep)):
            self.notes.append(f"Skipped {counted(skipped, 'row')} of {rows.origin}: a repeated header, or a total.")
        masks = (by_column and self._splits_by_column(table, columns, keep)) or {split: keep}
        for name, mask in masks.items():
            some = everything if mask.all() else everything.take(mask)
            self.segments.append(Segment(name, some, cells, given_unlabelled or name == "unlabelled"))

    def _add_file(self, split: str, table: pa.Table, rows: FileContent, columns: Columns) -> np.ndarray:
        """Note a file, and return the positions of its rows."""
        wanted, groups = self.source.group, pa.chunked_array([pa.nulls(len(table), pa.string())])
        if wanted is not None and (name := find_column(wanted, table.column_names)):
            self.group, groups = self.group or name, arrays.as_text(table[name])
        elif wanted is not None and not self.start:  # further files may go without
            raise UserError(
                f"{rows.origin} has no column {quoted(wanted)}. Choose from {listed(table.column_names, 20)}."
            )
        positions = range(self.start, self.start + len(table))
        kept, reading = table if self.keep_columns else None, (rows.path, columns.names, columns.text, columns.label)
        self.files.append(SourceFile(rows.origin, split, positions, groups, kept, *reading))
        self.start = positions.stop
        return np.arange(positions.start, positions.stop)

    def _first_columns(self, table: pa.Table, rows: FileContent) -> Columns:
        source, origin = self.source, rows.origin
        group = source.group and find_column(source.group, table.column_names)
        if group and group == choose(table, origin, source.text, source.label).label:
            raise UserError(f"The column {quoted(group)} cannot be both label and group. Name another for one.")
        found = choose(table, origin, source.text, source.label, source.group)
        if (
            self.labels_optional
            and source.label is None
            and not any(may_hold_labels(table, name) for name in found.label_candidates)
        ):
            found = replace(found, label=None, label_candidates=())
        is_unparted = table.num_columns == 1 and rows.header is not None and source.delimiter is None
        if is_unparted and source.label is None and (sign := sign_before_labels(table[0])):
            raise UserError(
                f"{origin} has no column of labels, but {quoted(sign)} seems to set them apart. If so, name it with "
                "--delimiter. If each line is only a text, add --delimiter none."
            )
        return found.settled(origin, labelled=True)

    def _columns(self, table: pa.Table, rows: FileContent) -> Columns:
        """A further file is read by the columns of the first, as far as it has them."""
        if self.follows_journal and (last := last_reading(table, rows.path)):
            self.was_labelled = True
            if self.columns is None and self.source.label is None:
                label = last.label_among(table.column_names) or ""
                self.source = self.source.completed_by(Source("", text=tuple(last.text), label=label))
        source, first, origin = self.source, self.columns, rows.origin
        if first is None:
            return self._first_columns(table, rows)

        def shared(name: str | None) -> bool:
            if name is None or find_label(name, table.column_names) is None:
                return False
            named_by_user = any(find_column(wanted, first.names) == name for wanted in source.columns)
            return not names.is_positional(name) or (named_by_user and table.num_columns == len(first.names))

        text = first.text if len(first.text) > 1 or shared(first.text[0]) else ()
        found = choose(table, origin, text, first.label if shared(first.label) else None, source.group)
        if not shared(first.label):  # What was not the label in the first file is not the label here.
            others = tuple(n for n in found.label_candidates if n not in first.names or names.is_positional(n))
            if text and not names.is_positional(text[0]):  # With the same names for text, others are no labels.
                others = tuple(filter(names.is_label, others))
            found = replace(found, label=others[0] if len(others) == 1 else None, label_candidates=others)
        return found.settled(origin, labelled=bool(found.label_candidates))

    def _splits_by_column(self, table: pa.Table, columns: Columns, keep: np.ndarray) -> dict[str, np.ndarray]:
        """A mask of the rows of each split, if a column such as `split` names them."""
        for name in table.column_names:
            if names.key(name) not in names.SPLIT_COLUMN or name in (*columns.text, columns.label):
                continue
            codes, distinct = arrays.factorize(arrays.as_text(table[name]))
            splits = {value: names.SPLITS.get(names.key(value)) for value in distinct[:100].to_pylist()}
            if "train" not in splits.values():
                continue
            if unknown := [value for value, split in splits.items() if not split and value != name]:
                raise UserError(
                    f"The column {quoted(name)} names splits, but also holds {listed(unknown)}. "
                    "Write train, validation or test in each row, or rename the column."
                )
            self.notes.append(f"The splits are those of the column {quoted(name)}.")
            masks = {split: np.array([found == split for found in splits.values()])[codes] & keep for split in SPLITS}
            return {split: mask for split, mask in masks.items() if mask.any()}
        return {}


def _spilt(table: pa.Table, columns: Columns, rows: FileContent) -> list[str]:
    """A note if a column without a name follows the text and is not empty, as when a delimiter has cut some texts."""
    after = table.column_names[table.column_names.index(columns.text[-1]) + 1 :]
    if not (rows.header and after and names.is_positional(after[0])) or after[0] in (columns.label, *columns.text):
        return []
    filled = np.flatnonzero(~arrays.is_blank(arrays.as_text(table[after[0]])))
    return [
        f"The text may go on in {after[0]} of {rows.origin}, which was not read: it is filled in "
        f"{counted(len(filled), 'row')}, first at {rows.place(int(row))}. Join columns by repeating --text."
        for row in filled[:1]
    ]


def _not_data(rows: Split, spellings: list[str], columns: Columns) -> np.ndarray:
    """A mask of the copies of the header that joining files leaves, and of a spreadsheet's closing total."""
    is_header = np.array([spelling.strip() == columns.label for spelling in spellings])
    mask = is_header[rows.labels] if is_header.any() else np.zeros(len(rows), np.bool_)
    mask[mask] = [text.strip("\ufeff ") == "\n".join(columns.text) for text in rows.take(mask).texts.to_pylist()]
    is_total = re.fullmatch(r"(grand )?(total|sum):?", rows.texts[-1].as_py().strip(), re.IGNORECASE)
    mask[-1] |= bool(is_total and names.NUMBER.fullmatch(spellings[rows.labels[-1]]))
    return mask
