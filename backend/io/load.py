"""Opening a source as a corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.data.corpus import SPLITS, UNLABELLED, Corpus, Split
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.builder import Piece, Reading
from sentilab.backend.io.errors import UnfitLabels, reading_files
from sentilab.backend.io.labels import label_key, merge, type_of
from sentilab.backend.io.locate import SplitChoice, locate
from sentilab.backend.io.readers.rows import Request, Rows
from sentilab.backend.progress import Progress, silent
from sentilab.backend.wording import counted, listed

__all__ = ["from_lists", "label_key", "load"]


def load(
    source: Source,
    progress: Progress = silent,
    *,
    single_label_ok: bool = False,
    unlabelled: bool = True,
    keep_columns: bool = False,
    join_splits: bool = False,
) -> Corpus:
    """`single_label_ok` is for data that is only scored. Without `unlabelled`, files of such rows stay unread.

    `keep_columns` is for exports. With `join_splits`, all of a hub data set's candidates for a split are read as one.
    """

    def read(data: str, splits: Sequence[str], before: Reading | None) -> Reading:
        chosen = {split: name for split, name in source.chosen_splits.items() if split in splits}
        found = locate(data, source.config, progress, SplitChoice(chosen, () if join_splits else splits))
        reading = Reading(found.name, source, keep_columns=keep_columns)
        if before:
            reading.columns, reading.start = before.columns, before.start
        unsplit = all(part.split == "train" for part in found.parts)
        for part in found.parts:
            if part.split == "unlabelled" and reading.pieces and not unlabelled:
                continue
            expected = source.columns + (reading.columns.names if reading.columns else ())
            rows = part.read(Request(progress, expected, source.header, keep_columns=keep_columns))
            training = part.split == "train" and not (single_label_ok or before)
            reading.add(part.split, rows, training, by_column=unsplit)
        reading.notes += found.notes
        return reading

    with reading_files():
        reading = read(source.data, ("train", "validation") if source.test else ("train", "validation", "test"), None)
        if source.test:
            _use_as_test(reading, read(source.test, ("test",), reading))
    corpus = _corpus(reading)
    if not single_label_ok:
        _check_learnable(corpus)
    return corpus


def from_lists(texts: Iterable[object], labels: Iterable[object]) -> Corpus:
    """A corpus of Python values. A label of None, NaN or "" leaves its text unlabelled."""
    values = arrays.cell_values(labels, "labels")
    columns = [arrays.strings(arrays.cell_texts(*given)) for given in ((texts, "texts"), (values, "labels"))]
    if len(columns[0]) != len(columns[1]):
        counts = f"{counted(len(columns[0]), 'text')} but {counted(len(columns[1]), 'label')}"
        raise UserError(f"Got {counts}. Give one label for each text.")
    table = pa.table(columns, names=["text", "label"])
    reading = Reading("lists", Source("lists"), keep_columns=True)
    reading.add("train", Rows("the given data", "Python lists", iter([table])), training=True)
    kinds = {type(value).__name__ for value in values if arrays.cell_text(value)}
    reading.label_types = {"float"} if kinds == {"int", "float"} else kinds if len(kinds) == 1 else set()
    corpus = replace(_corpus(reading), text_columns=(), label_column=None)
    _check_learnable(corpus)
    return corpus


def _use_as_test(reading: Reading, other: Reading) -> None:
    """Make another source the test split: its own test split if it has one, or else all of it."""
    has_test = bool(other.keys("test"))
    pieces = [piece for piece in other.pieces if piece.split == "test" or not has_test]
    reading.notes += other.notes
    reading.files += [file if file.split == "unlabelled" else replace(file, split="test") for file in other.files]
    reading.label_types &= other.label_types
    if reading.keys("test"):
        reading.notes.append(f"{other.name} takes the place of the test split of {reading.name}.")
    reading.pieces = [piece for piece in reading.pieces if piece.split != "test"]
    reading.pieces += [piece if piece.split == "unlabelled" else replace(piece, split="test") for piece in pieces]
    if not reading.keys("test"):
        raise UserError(f"{other.name} has no labels, so it cannot be the test split. Classify it with `predict`.")


def _corpus(reading: Reading) -> Corpus:
    spellings = sum((piece.counts for piece in reading.pieces if piece.split != "unlabelled"), Counter[str]())
    classes, notes = merge(spellings, reading.declared)
    splits, blank_labels = _gather(reading.pieces, {key: code for code, key in enumerate(classes)})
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
        tuple(reading.files),
        (*reading.notes, *notes),
        reading.columns.text,
        reading.columns.label,
        reading.group,
        type_of(list(classes.values()), reading.label_types),
        blank_labels,
    )


def _gather(pieces: list[Piece], codes: dict[str, int]) -> tuple[dict[str, Split], np.ndarray]:
    """Join the pieces of each split, with one numbering of labels. Rows without one go to "unlabelled".

    Also returns the positions of those among them that were not given as unlabelled.
    """
    splits, blank_labels = {name: Split.empty() for name in SPLITS}, [np.empty(0, np.int64)]
    for piece in pieces:
        known = {} if piece.split == "unlabelled" else codes
        own = np.array([known.get(label_key(spelling), UNLABELLED) for spelling in piece.spellings], np.int32)
        rows = replace(piece.rows, labels=own.take(piece.rows.labels))
        missing = rows.labels == UNLABELLED
        if not piece.given_unlabelled:
            blank_labels.append(rows.positions[missing])
        for name, mask in [(piece.split, ~missing), ("unlabelled", missing)]:
            splits[name] += rows if mask.all() else rows.take(mask)
    return splits, np.concatenate(blank_labels)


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
