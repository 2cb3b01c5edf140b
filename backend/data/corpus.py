"""The one shape that every data source takes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.cpus import in_parallel
from sentilab.backend.data import arrays
from sentilab.backend.data.edits import Edits
from sentilab.backend.data.identity import text_hashes
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.targets.base import NONE, in_slots
from sentilab.backend.wording import counted

UNLABELLED = -1
SPLITS = ("train", "validation", "test", "unlabelled")


@dataclass(frozen=True)
class Split:
    texts: pa.ChunkedArray  # strings, never null
    labels: np.ndarray  # int32 positions in `Corpus.labels` or, if it has those, in `Corpus.sets`; or UNLABELLED
    positions: np.ndarray  # among the source's rows, which are counted from 0 through all of its files

    @classmethod
    def empty(cls) -> "Split":
        return cls(pa.chunked_array([], pa.string()), np.empty(0, np.int32), np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Split") -> "Split":
        texts = pa.chunked_array(self.texts.chunks + other.texts.chunks, self.texts.type)
        return Split(texts, np.append(self.labels, other.labels), np.append(self.positions, other.positions))

    def take(self, rows: np.ndarray | list[int] | range) -> "Split":
        """The rows with these numbers, in this order, or those that a boolean mask selects."""
        chosen = np.asarray(rows)
        chosen = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen.astype(np.int64)
        return Split(arrays.take(self.texts, chosen), self.labels[chosen], self.positions[chosen])


@dataclass(frozen=True)
class SourceFile:
    name: str
    split: str  # that it was given as
    positions: range  # of its rows
    groups: pa.ChunkedArray  # each row's cell in the group column; null without one
    columns: pa.Table | None  # all of them, if they were asked for
    path: str = ""
    column_names: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None


@dataclass(frozen=True, eq=False)
class Corpus:
    source: Source
    name: str  # short, for the status bar
    labels: tuple[str, ...]
    splits: dict[str, Split]  # those of SPLITS that have rows; "train" does if any row has a label
    files: tuple[SourceFile, ...]
    reading: tuple[str, ...] = ()  # notes on format, columns and merged labels
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    group_column: str | None = None
    label_type: str = "str"  # a key of `targets.base.LABEL_TYPES`
    blank_labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # positions of such rows
    in_memory: bool = False  # whether it came from Python, and has no file to be read from again
    homes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))  # by position: where in SPLITS it was given
    stand_in: str | None = None  # the split that serves as "train", where there is none
    edits: Edits | None = None
    sets: np.ndarray | None = None  # [set, slot]: the labels that occur together, where a text can have several

    @property
    def text_bytes(self) -> int:
        """Of the labelled rows."""
        return sum(split.texts.nbytes for name, split in self.splits.items() if name != "unlabelled")

    def y(self, rows: Split) -> np.ndarray:
        """The labels of some rows, as a target encodes them."""
        if self.sets is None:
            return rows.labels
        return np.vstack([self.sets, np.full_like(self.sets[:1], NONE)])[rows.labels]

    def labels_of(self, code: int) -> list[int]:
        """For one of a split's `labels`."""
        if code == UNLABELLED or self.sets is None:
            return [] if code == UNLABELLED else [code]
        return [label for label in self.sets[code].tolist() if label != NONE]

    def label_counts(self, rows: Split) -> np.ndarray:
        y = self.y(rows)
        return np.bincount(y[y != NONE], minlength=len(self.labels))

    def having(self, rows: Split, labels: Sequence[int]) -> np.ndarray:
        """A mask of the rows with any of these labels."""
        return np.isin(in_slots(self.y(rows)), labels).sum(axis=1) > 0

    @property
    def imbalance(self) -> float | None:
        """The training rows of the largest label over those of the smallest, where a text has one."""
        if self.sets is not None or "train" not in self.splits:
            return None
        counts = self.label_counts(self.splits["train"])
        return float(counts.max() / counts[counts > 0].min())

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*self.reading, *([self.edits.tally.sentence()] if self.edits and self.edits.tally else [])]
        if self.sets is not None:
            notes.append("A text can have several labels.")
        if self.labels and "unlabelled" in self.splits:
            notes.append(f"Kept apart as unlabelled: {counted(len(self.splits['unlabelled']), 'row')} without a label.")
        if self.stand_in:
            notes.append(f"There is no train split, so the {self.stand_in} split serves as one.")
        return tuple(notes)

    @property
    def extent(self) -> int:
        """One more than the last position."""
        return self.files[-1].positions.stop

    @property
    def main_split(self) -> str:
        """The training split or, before any row has a label, that of all rows."""
        return next(iter(self.splits))

    def signatures(self, rows: Split) -> np.ndarray:
        """What `leakage` needs to know of these rows. Each row's is computed once, when it is first asked for."""
        from sentilab.backend.data import leakage, signatures  # they import Numba

        known = self._signatures
        if (missing := ~known[rows.positions].any(axis=1)).any():
            new = rows if missing.all() else rows.take(missing)
            found = signatures.signatures(new.texts)
            if self.group_column is not None:
                groups = pa.chunked_array([chunk for file in self.files for chunk in file.groups.chunks], pa.string())
                found = leakage.with_groups(found, arrays.as_text(arrays.take(groups, new.positions)))
            known[new.positions] = found
        return known[rows.positions]

    def places(self, positions: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The file of each of these rows, and its number there from 1. A hub split's shards count as one file."""
        firsts: dict[tuple[str, str], int] = {}
        starts = np.array([firsts.setdefault((file.name, file.split), file.positions.start) for file in self.files])
        files = np.searchsorted([file.positions.stop for file in self.files], positions, side="right")
        return [self.files[file].name for file in files.tolist()], positions - starts[files] + 1

    @cached_property
    def _signatures(self) -> np.ndarray:
        from sentilab.backend.data.signatures import TAILS

        return np.zeros((self.extent, TAILS.stop), np.uint64)

    def fingerprint(self, names: Sequence[str] = ("train", "validation", "test")) -> str:
        """A hash of some splits' texts and labels. It does not depend on the source or on how Arrow chunks them."""
        present = [name for name in names if name in self.splits]
        digests = in_parallel(_digest, [self.splits[name] for name in present])
        sets = [] if self.sets is None else [hashlib.sha256(self.sets.tobytes()).hexdigest()]
        return hashlib.sha256(ascii([list(self.labels), present, list(digests), *sets]).encode()).hexdigest()[:32]

    def group_fingerprint(self) -> str | None:
        if self.group_column is None:
            return None
        groups = (text_hashes(arrays.as_text(file.groups)) for file in self.files if file.split != "unlabelled")
        return hashlib.sha256(np.concatenate(list(groups)).tobytes()).hexdigest()[:32]


def with_training_split(corpus: Corpus) -> Corpus:
    if not corpus.splits:
        raise UserError(f"Every row of {corpus.name} has been dropped. Undo that, or add --no-journal.")
    if corpus.main_split in ("train", "unlabelled"):
        return replace(corpus, stand_in=None)
    splits = {"train" if name == corpus.main_split else name: split for name, split in corpus.splits.items()}
    return replace(corpus, splits=splits, stand_in=corpus.main_split)


def _digest(split: Split) -> str:
    digest = hashlib.sha256(split.labels.astype("<i4").tobytes())
    digest.update(np.asarray(pc.binary_length(split.texts)).astype("<i4").tobytes())
    for chunk in filter(len, split.texts.chunks):
        digest.update(arrays.utf8(chunk)[0].data)
    return digest.hexdigest()
