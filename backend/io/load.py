"""Opening a source as a corpus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sentilab.backend.data.corpus import SPLITS, UNLABELLED, Corpus, Split, with_training_split
from sentilab.backend.data.edits import Entry
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io import names
from sentilab.backend.io.builder import CorpusBuilder, Segment
from sentilab.backend.io.errors import AmbiguousColumns, NoLabels, UnfitLabels, reading_files
from sentilab.backend.io.journal import all_journals
from sentilab.backend.io.labels import label_key, merge, type_of
from sentilab.backend.io.ledger import with_entries, with_journal
from sentilab.backend.io.locate import SplitChoice, locate
from sentilab.backend.io.readers.base import ReadOptions
from sentilab.backend.io.tags import Cell
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.base import padded_lists
from sentilab.backend.wording import listed


def load(
    source: Source,
    progress: Progress = silent,
    *,
    single_label_ok: bool = False,
    labels_optional: bool = False,
    unlabelled: bool = True,
    keep_columns: bool = False,
    join_splits: bool = False,
    entries: Sequence[Entry] | None = None,
) -> Corpus:
    """`single_label_ok` is for data that is only scored, and `labels_optional` for data that may yet be labelled.

    Without `unlabelled`, files of such rows stay unread, unless a journal may label them.
    `keep_columns` is for exports. With `join_splits`, all of a hub data set's candidates for a split are read as one.
    `entries` take the place of the journal's.
    """

    def read(data: str, splits: Sequence[str], before: CorpusBuilder | None) -> CorpusBuilder:
        chosen = {split: name for split, name in source.chosen_splits.items() if split in splits}
        found = locate(data, source.config, progress, SplitChoice(chosen, () if join_splits else splits))
        builder = CorpusBuilder(found.name, source, keep_columns=keep_columns, labels_optional=labels_optional)
        builder.follows_journal = entries is None and source.journal is not False
        builder.was_labelled = bool(entries)
        if before:
            builder.columns, builder.start, builder.sign = before.columns, before.start, before.sign
        unsplit = all(part.split == "train" for part in found.parts)
        for part in found.parts:
            if part.split == "unlabelled" and builder.segments and not (unlabelled or _may_be_labelled(source)):
                continue
            expected = source.columns + (builder.columns.names if builder.columns else ())
            is_further = builder.columns is not None
            rows = part.read(ReadOptions(progress, expected, source.layout, is_further, keep_columns=keep_columns))
            training = part.split == "train" and not (single_label_ok or before)
            rows.path = str(part.paths[0].resolve() if isinstance(part.paths[0], Path) else part.paths[0])
            builder.add(part.split, rows, training, by_column=unsplit)
        builder.notes += found.notes
        return builder

    with reading_files():
        builder = read(source.data, ("train", "validation") if source.test else ("train", "validation", "test"), None)
        if source.test:
            _use_as_test(builder, read(source.test, ("test",), builder))
        _unlabel_hidden_test(builder)
        corpus = to_corpus(builder)
        corpus = with_journal(corpus) if entries is None else with_entries(corpus, entries)
    if not (labels_optional and ("unlabelled" in corpus.splits or corpus.edits)):
        (check_labelled if single_label_ok else check_learnable)(corpus)
    return corpus


def load_for_labelling(source: Source, labels: Sequence[str] = (), progress: Progress = silent) -> Corpus:
    """A column that only looks like labels, such as a channel, is not taken for them if it has none of `labels`."""
    may_guess, unlabelled = bool(labels) and source.label is None, replace(source, label="")
    try:
        corpus = load(source, progress, labels_optional=True)
    except AmbiguousColumns as error:
        if not may_guess or any(map(names.is_label, error.label_candidates)):
            raise
        return load(unlabelled, progress, labels_optional=True)
    column, is_fitting = corpus.label_column, not {*map(label_key, labels)}.isdisjoint(map(label_key, corpus.labels))
    if may_guess and column and not (is_fitting or corpus.edits or corpus.sets is not None or names.is_label(column)):
        return load(unlabelled, progress, labels_optional=True)
    return corpus


def _may_be_labelled(source: Source) -> bool:
    return source.journal is not False and any(journal.about.split == "unlabelled" for journal in all_journals())


def _use_as_test(builder: CorpusBuilder, other: CorpusBuilder) -> None:
    """Make another source the test split: its own test split if it has one, or else all of it."""
    has_test = bool(other.keys("test"))
    segments = [segment for segment in other.segments if segment.split == "test" or not has_test]
    builder.notes += other.notes
    builder.files += [file if file.split == "unlabelled" else replace(file, split="test") for file in other.files]
    builder.label_types &= other.label_types
    builder.has_several |= other.has_several
    if builder.keys("test"):
        builder.notes.append(f"{other.name} takes the place of the test split of {builder.name}.")
    builder.segments = [segment for segment in builder.segments if segment.split != "test"]
    builder.segments += [
        segment if segment.split == "unlabelled" else replace(segment, split="test") for segment in segments
    ]
    if not builder.keys("test") and not other.was_labelled:
        raise UserError(f"{other.name} has no labels, so it cannot be the test split. Classify it with `predict`.")


def _unlabel_hidden_test(builder: CorpusBuilder) -> None:
    """Benchmarks that keep their test labels secret write -1 in their place."""
    if builder.keys("test") == {"-1"} and "-1" not in (builder.keys("train") or {"-1"}):
        builder.notes.append("Every test label is -1, which no training row has, so those rows count as unlabelled.")
        builder.segments = [
            replace(segment, split="unlabelled", given_unlabelled=True) if segment.split == "test" else segment
            for segment in builder.segments
        ]


def to_corpus(builder: CorpusBuilder, tidy_labels: bool = True) -> Corpus:
    spellings = sum((segment.counts for segment in builder.segments if segment.split != "unlabelled"), Counter[str]())
    classes, notes = merge(spellings, builder.declared, tidy_labels)
    answers = Answers({key: code for code, key in enumerate(classes)}, builder.has_several)
    splits, blank_labels = _gather(builder.segments, answers)
    homes = np.zeros(builder.files[-1].positions.stop, np.int8)
    for segment in builder.segments:
        homes[segment.rows.positions] = SPLITS.index(segment.split)
    assert builder.columns
    corpus = Corpus(
        builder.source,
        builder.name,
        tuple(classes.values()),
        {name: split for name, split in splits.items() if len(split)},
        tuple(builder.files),
        (*builder.notes, *notes),
        builder.columns.text,
        builder.columns.label,
        builder.group,
        type_of(list(classes.values()), builder.label_types),
        blank_labels,
        homes=homes,
        sets=padded_lists(list(answers.sets)) if builder.has_several and classes else None,
    )
    if not corpus.splits:
        raise UserError(f"{builder.name} has no rows of data. Choose a file that holds texts.")
    return with_training_split(corpus)


@dataclass
class Answers:
    """Numbers for cells: those of their labels or, where a text can have several, of each set that occurs."""

    labels: dict[str, int]  # by key
    has_several: bool
    sets: dict[tuple[int, ...], int] = field(default_factory=dict)

    def code(self, cell: Cell) -> int:
        known = [self.labels[key] for key in map(label_key, cell or ()) if key in self.labels]
        if cell is None or len(known) < len(cell) or not self.labels:
            return UNLABELLED
        if self.has_several:
            return self.sets.setdefault(tuple(sorted(known)), len(self.sets))
        return known[0] if known else UNLABELLED


def _gather(segments: list[Segment], answers: Answers) -> tuple[dict[str, Split], np.ndarray]:
    """Join the segments of each split, with one numbering of labels. Rows without one go to "unlabelled".

    Also returns the positions of those among them that were not given as unlabelled.
    """
    splits, blank_labels = {name: Split.empty() for name in SPLITS}, [np.empty(0, np.int64)]
    for segment in segments:
        cells = [None] * len(segment.cells) if segment.split == "unlabelled" else segment.cells
        recoded = np.array([*map(answers.code, cells)], np.int32)
        rows = replace(segment.rows, labels=recoded.take(segment.rows.labels))
        missing = rows.labels == UNLABELLED
        if not segment.given_unlabelled:
            blank_labels.append(rows.positions[missing])
        for name, mask in [(segment.split, ~missing), ("unlabelled", missing)]:
            splits[name] += rows if mask.all() else rows.take(mask)
    return splits, np.concatenate(blank_labels)


def check_labelled(corpus: Corpus) -> None:
    if "train" not in corpus.splits:
        raise NoLabels(f"No row of {corpus.name} has a label.", corpus.source)


def check_learnable(corpus: Corpus) -> None:
    check_labelled(corpus)

    def labels_in(split: str) -> list[str]:
        counts = corpus.label_counts(corpus.splits.get(split, Split.empty()))
        return [corpus.labels[code] for code in np.flatnonzero(counts)]

    test = labels_in("test")
    if len(labels_in("train")) < 2:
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
