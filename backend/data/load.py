"""Opening a source as a corpus."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from backend.data import arrays
from backend.data.columns import Columns
from backend.data.corpus import SPLITS, UNLABELLED, Corpus, Split
from backend.data.errors import UnfitLabels, counted, listed, reading_files
from backend.data.labels import label_key, merge
from backend.data.locate import locate
from backend.data.pieces import Piece, Reading
from backend.data.readers.rows import Request, Rows
from backend.data.source import Source
from backend.errors import UserError
from backend.progress import Progress, silent

__all__ = ["from_lists", "label_key", "load"]


def load(source: Source, progress: Progress = silent, single_label_ok: bool = False, unlabelled: bool = True) -> Corpus:
    """`single_label_ok` is for data that is only scored. Without `unlabelled`, files of such rows stay unread."""
    with reading_files():
        reading = _read(source.data, source, progress, None, not single_label_ok, unlabelled)
        if source.test:
            _use_as_test(reading, _read(source.test, source, progress, reading.columns, False, unlabelled))
    corpus = _corpus(reading)
    if not single_label_ok:
        _check_learnable(corpus)
    return corpus


def from_lists(texts: Iterable[object], labels: Iterable[object]) -> Corpus:
    """A corpus of Python values. A label of None, NaN or "" leaves its text unlabelled."""
    columns = [arrays.strings(arrays.cell_texts(*given)) for given in ((texts, "texts"), (labels, "labels"))]
    if len(columns[0]) != len(columns[1]):
        counts = f"{counted(len(columns[0]), 'text')} but {counted(len(columns[1]), 'label')}"
        raise UserError(f"Got {counts}. Give one label for each text.")
    table = pa.table(columns, names=["text", "label"])
    reading = Reading("lists", Source("lists"))
    reading.add("train", Rows("the given data", "Python lists", iter([table])), training=True)
    corpus = replace(_corpus(reading), text_columns=(), label_column=None)
    _check_learnable(corpus)
    return corpus


def _read(
    data: str, source: Source, progress: Progress, columns: Columns | None, training: bool, unlabelled: bool
) -> Reading:
    found = locate(data, source.config, progress)
    reading = Reading(found.name, source, columns)
    unsplit = all(split == "train" for split, _ in found.parts)
    for split, read in found.parts:
        if split == "unlabelled" and reading.pieces and not unlabelled:
            continue
        expected = source.columns + (reading.columns.names if reading.columns else ())
        rows = read(Request(progress, expected, source.header))
        reading.add(split, rows, training=training and split == "train", by_column=unsplit)
    reading.notes += found.notes
    return reading


def _use_as_test(reading: Reading, other: Reading) -> None:
    """Make another source the test split: its own test split if it has one, or else all of it."""
    has_test = bool(other.keys("test"))
    pieces = [piece for piece in other.pieces if piece.split == "test" or not has_test]
    reading.notes += other.notes
    if reading.keys("test"):
        reading.notes.append(f"{other.name} takes the place of the test split of {reading.name}.")
    reading.pieces = [piece for piece in reading.pieces if piece.split != "test"]
    reading.pieces += [piece if piece.split == "unlabelled" else replace(piece, split="test") for piece in pieces]
    if not reading.keys("test"):
        raise UserError(f"{other.name} has no labels, so it cannot be the test split. Classify it with `predict`.")


def _corpus(reading: Reading) -> Corpus:
    spellings = sum((piece.counts for piece in reading.pieces if piece.split != "unlabelled"), Counter[str]())
    classes, notes = merge(spellings, reading.declared)
    splits = _gather(reading.pieces, {key: code for code, key in enumerate(classes)})
    if unlabelled := len(splits["unlabelled"]):
        notes.append(f"Kept apart as unlabelled: {counted(unlabelled, 'row')} without a label.")

    first = next((name for name in ("train", "validation", "test") if len(splits[name])), None)
    if first is None or reading.columns is None:
        raise UserError(f"No row of {reading.name} has a label. Add labels, or choose their column with --label.")
    if first != "train":
        splits["train"], splits[first] = splits[first], Split.empty()
        notes.append(f"There is no train split, so the {first} split serves as one.")
    return Corpus(
        reading.source,
        reading.name,
        tuple(classes.values()),
        {name: split for name, split in splits.items() if len(split)},
        (*reading.notes, *notes),
        reading.columns.text,
        reading.columns.label,
    )


def _gather(pieces: list[Piece], codes: dict[str, int]) -> dict[str, Split]:
    """Join the pieces of each split, with one numbering of labels. Rows without one go to "unlabelled"."""
    splits = {name: Split.empty() for name in SPLITS}
    for piece in pieces:
        known = {} if piece.split == "unlabelled" else codes
        own = np.array([known.get(label_key(spelling), UNLABELLED) for spelling in piece.spellings], np.int32)
        rows = Split(piece.rows.texts, own.take(piece.rows.labels))
        missing = rows.labels == UNLABELLED
        for name, mask in [(piece.split, ~missing), ("unlabelled", missing)]:
            splits[name] += rows if mask.all() else rows.take(mask)
    return splits


def _check_learnable(corpus: Corpus) -> None:
    def labels_in(split: str) -> list[str]:
        counts = np.bincount(corpus.splits.get(split, Split.empty()).labels)
        return [corpus.labels[code] for code in np.flatnonzero(counts)]

    codes, test = corpus.splits["train"].labels, labels_in("test")
    if codes.min() == codes.max():
        raise UnfitLabels(
            f"The training data ({corpus.name}) has only one label, {listed(labels_in('train'))}, and a classifier "
            "needs two or more.",
            "Add rows of another label, or choose another column with --label.",
        )
    if test and not set(test) & set(train := labels_in("train")):
        raise UserError(
            f"The test labels ({listed(test)}) match none of the training labels ({listed(train)}). "
            "Name them alike or, if they only stand for unknown, remove their column."
        )
