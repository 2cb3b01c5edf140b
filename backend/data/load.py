"""Opening a source as a corpus."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from backend.data import arrays, labels, names
from backend.data.columns import Columns, choose, find_column, joined_text
from backend.data.corpus import SPLITS, UNLABELLED, Corpus, Split
from backend.data.errors import counted, listed, quoted, reading_files
from backend.data.labels import label_key
from backend.data.locate import locate
from backend.data.readers.rows import Request, Rows, declared_labels
from backend.data.source import Source
from backend.errors import UserError
from backend.progress import Progress, silent

__all__ = ["from_lists", "label_key", "load"]

MAX_LABELS = 10_000


@dataclass(frozen=True)
class _Piece:
    """Rows of one split from one file, whose labels are still positions in that file's own spellings."""

    split: str
    rows: Split
    spellings: list[str]

    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for spelling, count in zip(self.spellings, np.bincount(self.rows.labels).tolist(), strict=False):
            counts[spelling] += count
        return +counts


@dataclass
class _Reading:
    name: str
    pieces: list[_Piece] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    declared: list[str] = field(default_factory=list)  # label names, in the order that the source declares
    columns: Columns | None = None

    def keys(self, split: str) -> set[str]:
        return {label_key(name) for piece in self.pieces if piece.split == split for name in piece.counts()} - {""}


def load(source: Source, progress: Progress = silent, single_label_ok: bool = False) -> Corpus:
    """Read a source whole. `single_label_ok` is for data that is only scored, which may have any number of labels."""
    with reading_files():
        reading = _read(source, progress, None, single_label_ok)
        if source.test:
            test = _read(replace(source, data=source.test), progress, reading.columns, scoring=True)
            _use_as_test(reading, test)
    return _corpus(source, reading, single_label_ok)


def from_lists(texts: Iterable[object], labels: Iterable[object]) -> Corpus:
    """A corpus of Python values. A label of None, NaN or "" leaves its text unlabelled."""
    if isinstance(texts, str) or isinstance(labels, str):
        raise UserError("Texts and labels must be two lists, with one label for each text.")
    columns = [[*map(arrays.cell_text, values)] for values in (texts, labels)]
    if len(columns[0]) != len(columns[1]):
        counts = f"{counted(len(columns[0]), 'text')} but {counted(len(columns[1]), 'label')}"
        raise UserError(f"There are {counts}. Give one label for each text.")
    table = pa.table([arrays.strings(column) for column in columns], names=["text", "label"])
    source, reading = Source("lists", text=("text",), label="label"), _Reading("lists")
    _add(reading, "train", Rows("the list of texts", "Python lists", iter([table])), source, False, False)
    return _corpus(Source("lists"), reading, single_label_ok=False)


def _read(source: Source, progress: Progress, like: Columns | None, scoring: bool) -> _Reading:
    found = locate(source.data, source.config, progress)
    reading = _Reading(found.name, columns=like)
    only_train = all(split == "train" for split, _ in found.parts)
    for split, read in found.parts:
        known = reading.columns or replace(Columns((), (), None, (), ()), text=source.text, label=source.label)
        rows = read(Request(progress, (*known.text, *filter(None, [known.label]))))
        _add(reading, split, rows, source, scoring or split != "train", only_train)
    reading.notes += found.notes
    return reading


def _add(reading: _Reading, split: str, rows: Rows, source: Source, scoring: bool, by_column: bool) -> None:
    """Read one file into `reading`. With `by_column`, a column may say which split each row belongs to."""
    batches = list(rows.batches)
    table = pa.concat_tables(batches, promote_options="default")
    if not len(table):
        if reading.pieces:
            reading.notes.append(f"{rows.origin} has no rows.")
            return
        raise UserError(f"{rows.origin} has no rows of data. Choose a file that holds texts.")

    columns = _columns(table, rows.origin, source, reading.columns, label_optional=bool(reading.pieces))
    reading.columns = reading.columns or columns
    label = quoted(columns.label) if columns.label else "no column"
    how = f"{rows.format}; text from {' + '.join(map(quoted, columns.text))}, label from {label}"
    reading.notes += [f"Read {counted(len(table), 'row')} of {rows.origin}: {how}.", *rows.notes]

    texts = joined_text(table, columns.text)
    if columns.label is None:
        reading.pieces.append(_Piece(split, Split(texts, np.zeros(len(table), np.int32)), [""]))
        return
    codes, distinct = arrays.factorize(arrays.as_text(table[columns.label]))
    _check_classes(rows.origin, columns.label, codes, distinct, scoring)
    spellings = distinct.to_pylist()
    if (several := labels.holding_several(spellings)) is not None:
        raise UserError(
            f"{rows.origin}, {rows.place(int(np.argmax(codes == several)))}: this row has several labels, "
            f"{quoted(spellings[several])}. Keep one label for each text."
        )
    spellings = ["".join(labels.members(spelling)) for spelling in spellings]
    if declared := declared_labels(batches[0], columns.label):
        reading.declared += declared
        by_number = {"-1": "", **{str(number): name for number, name in enumerate(declared)}}
        if not pa.types.is_string(table[columns.label].type):
            spellings = [by_number.get(spelling, spelling) for spelling in spellings]

    everything = Split(texts, codes)
    keep = ~_repeated_headers(everything, spellings, columns)
    if not keep.all():
        reading.notes.append(
            f"Skipped {counted(int((~keep).sum()), 'row')} of {rows.origin} that only repeat the header."
        )
    masks = (_splits_by_column(table, columns, keep, reading.notes) if by_column else None) or {split: keep}
    for name, mask in masks.items():
        reading.pieces.append(_Piece(name, everything if mask.all() else everything.take(mask), spellings))


def _columns(table: pa.Table, origin: str, source: Source, like: Columns | None, label_optional: bool) -> Columns:
    """A further file is read by the columns of the first, as far as it has them."""
    if like is None:
        return choose(table, origin, source.text, source.label).settled(origin, labelled=True)

    def shared(name: str | None) -> bool:  # Position means nothing in files of different widths.
        by_position = names.is_positional(name or "") and table.num_columns != len(like.names)
        return bool(name and find_column(name, table.column_names)) and not by_position

    text = like.text if all(map(shared, like.text)) else source.text if len(source.text) > 1 else ()
    found = choose(table, origin, text, like.label if shared(like.label) else None)
    if not shared(like.label):
        # Another column of the first file cannot stand in for its label, and nor can an id.
        new = [name for name in found.label_candidates if not (name in like.names and shared(name))]
        new = [name for name in new if not names.ends_in(name, names.ID)]
        found = replace(found, label=new[0] if len(new) == 1 else None, label_candidates=tuple(new))
    return found.settled(origin, labelled=bool(found.label_candidates) or not label_optional)


def _check_classes(origin: str, column: str, codes: np.ndarray, distinct: pa.Array, scoring: bool) -> None:
    """Refuse a label column that holds ids, texts or measurements."""
    rows = len(codes) - int(arrays.is_blank(distinct)[codes].sum())
    count = len(distinct) - (rows < len(codes))
    some = distinct[:200].to_pylist()
    fractions = sum(
        bool(names.NUMBER.fullmatch(value)) and not label_key(value).lstrip("-").isdigit() for value in some
    )
    unique = count >= 0.9 * rows and rows > 2 and names.ends_in(column, names.ID)
    if unique or (not scoring and ((count >= 0.9 * rows and rows >= 6) or count > max(100, 0.6 * rows))):
        problem = f"has {count:,} different values in {rows:,} rows, so it is an id or a text, not a label"
    elif fractions > 50:
        problem = f"holds measurements such as {listed(some, 3)}, not classes"
    elif count > MAX_LABELS:
        problem = f"has {count:,} different values, more than the limit of {MAX_LABELS:,} labels"
    else:
        return
    raise UserError(f"The column {quoted(column)} of {origin} {problem}. Choose the label column with --label.")


def _repeated_headers(rows: Split, spellings: list[str], columns: Columns) -> np.ndarray:
    """A mask of the copies of the header that joining files leaves among the rows."""
    mask = np.array([spelling.strip() == columns.label for spelling in spellings])[rows.labels]
    texts = rows.take(mask).texts.to_pylist()
    mask[mask] = [text.strip("\ufeff ") == "\n".join(columns.text) for text in texts]
    return mask


def _splits_by_column(table: pa.Table, columns: Columns, keep: np.ndarray, notes: list[str]) -> dict[str, np.ndarray]:
    """The rows of each split, if a column such as `split` names them."""
    for name in table.column_names:
        if names.key(name) in names.SPLIT_COLUMN and name not in (*columns.text, columns.label):
            codes, distinct = arrays.factorize(arrays.as_text(table[name]))
            values = distinct[:100].to_pylist()
            splits = [names.SPLITS.get(names.key(value)) for value in values]
            if "train" not in splits:
                continue
            if unknown := [value for value, split in zip(values, splits, strict=True) if not split and value != name]:
                raise UserError(
                    f"The column {quoted(name)} names splits, but also holds {listed(unknown)}. "
                    "Write train, validation or test in each row, or rename the column."
                )
            notes.append(f"The splits are those of the column {quoted(name)}.")
            masks = {split: np.array([found == split for found in splits])[codes] & keep for split in SPLITS}
            return {split: mask for split, mask in masks.items() if mask.any()}
    return {}


def _use_as_test(reading: _Reading, other: _Reading) -> None:
    """Make another source the test split: its own test split if it has one, or else all of it."""
    has_test = bool(other.keys("test"))
    pieces = [piece for piece in other.pieces if piece.split == "test" or not has_test]
    if reading.keys("test"):
        reading.notes.append(f"{other.name} takes the place of the test split of {reading.name}.")
    reading.pieces = [piece for piece in reading.pieces if piece.split != "test"]
    reading.pieces += [replace(piece, split="test") for piece in pieces]
    reading.notes += other.notes
    if not reading.keys("test"):
        raise UserError(f"{other.name} has no labels, so it cannot be the test split. Classify it with `predict`.")


def _corpus(source: Source, reading: _Reading, single_label_ok: bool) -> Corpus:
    spellings = sum((piece.counts() for piece in reading.pieces if piece.split != "unlabelled"), Counter[str]())
    classes, notes = labels.merge(spellings, reading.declared)
    position = {key: code for code, key in enumerate(classes)}
    splits = {name: Split.empty() for name in SPLITS}
    for piece in reading.pieces:
        codes = np.array([position.get(label_key(spelling), UNLABELLED) for spelling in piece.spellings], np.int32)
        if piece.split == "unlabelled":
            codes[:] = UNLABELLED
        rows = Split(piece.rows.texts, codes[piece.rows.labels])
        missing = rows.labels == UNLABELLED
        if missing.all():
            splits["unlabelled"] += rows
        elif missing.any():
            splits["unlabelled"] += rows.take(missing)
            splits[piece.split] += rows.take(~missing)
        else:
            splits[piece.split] += rows
    if len(splits["unlabelled"]):
        notes.append(f"Kept apart as unlabelled: {counted(len(splits['unlabelled']), 'row')} without a label.")

    first = next((name for name in SPLITS[:3] if len(splits[name])), None)
    if first is None or reading.columns is None:
        raise UserError(f"No row of {reading.name} has a label. Add labels, or choose their column with --label.")
    if first != "train":
        splits["train"], splits[first] = splits[first], Split.empty()
        notes.append(f"There is no train split, so the {first} split serves as one.")
    learnt, tested = reading.keys(first), reading.keys("test")
    if not single_label_ok:
        if len(learnt) == 1:
            raise UserError(
                f"{reading.name} has only one label, {listed(classes[key] for key in learnt)}, and a classifier needs "
                "two or more. Add rows of another label, or choose another column with --label."
            )
        if tested and not tested & learnt:
            test, train = (listed(name for key, name in classes.items() if key in keys) for keys in (tested, learnt))
            raise UserError(f"The test labels ({test}) match none of the training labels ({train}). Name them alike.")
    filled = {name: split for name, split in splits.items() if len(split)}
    text, label = reading.columns.text, reading.columns.label
    return Corpus(source, reading.name, tuple(classes.values()), filled, (*reading.notes, *notes), text, label)
