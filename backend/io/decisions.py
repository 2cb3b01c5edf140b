"""Every row's present label: the source's, unless an entry of a journal says otherwise."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sentilab.backend.data.corpus import SPLITS, UNLABELLED, Corpus, Split, with_training_split
from sentilab.backend.data.edits import Edits, Entry, Tally
from sentilab.backend.data.identity import row_ids, scrambled, text_hashes
from sentilab.backend.io.journal import About, sketch_of
from sentilab.backend.io.labels import label_hashes, label_key, type_of
from sentilab.backend.targets.base import LABEL_TYPES

DROPPED = -2


@dataclass(frozen=True)
class FileRows:
    """The rows of one file. A hub split's shards count as one."""

    about: About
    rows: np.ndarray  # among those of `Decisions`, by their ids
    ids: np.ndarray  # sorted

    @property
    def key(self) -> str:
        return f"{self.about.split}/{self.about.name}"

    def find(self, ids: list[str]) -> np.ndarray:
        wanted = np.array([int(number, 16) for number in ids], np.uint64)
        places = np.searchsorted(self.ids, wanted).clip(max=len(self.ids) - 1)
        return self.rows[places[self.ids[places] == wanted]]


class Decisions:
    """Rows are numbered through the source's splits, one after another.

    A row's id comes from its text and from its label in the source. So whoever edits that label overrules the journal.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.given = corpus.edits.given if corpus.edits else corpus
        self.rows = sum(self.given.splits.values(), Split.empty())
        self.hashes = text_hashes(self.rows.texts)
        self.ids, self.file_numbers = np.zeros(len(self.rows), np.uint64), np.zeros(len(self.rows), np.int32)
        self.files = list(self._identified())
        self.replay([])

    def replay(self, entries: Iterable[Entry]) -> None:
        """Start again from the source."""
        self.entries: list[Entry] = []  # those in force
        self.names = dict(enumerate(self.given.labels))  # by code
        self._codes = {label_key(name): code for code, name in self.names.items()}  # former names among them
        self.source_codes, self.codes = self.rows.labels.copy(), self.rows.labels.copy()
        self.steps = np.zeros(len(self.rows), np.int32)  # how many entries there were once a row was labelled
        self.is_checked, self.is_skipped = np.zeros((2, len(self.rows)), np.bool_)
        entries = list(entries)
        undone = {entry.get("undo") for entry in entries}
        for entry in entries:
            if entry["id"] not in undone and "undo" not in entry:
                self.apply(entry)

    def apply(self, entry: Entry) -> None:
        self.entries.append(entry)
        if "add" in entry:
            self._code(entry["add"])
        elif "rename" in entry:
            self._rename(self._code(entry["rename"]), entry["to"])
        elif "skip" in entry:
            self.is_skipped[self.rows_of(entry)] = True
        else:
            rows = self.rows_of(entry)
            self.codes[rows] = DROPPED if "drop" in entry else self._code(entry["label"])
            self.steps[rows], self.is_checked[rows] = len(self.entries), entry.get("checked", False)

    def rows_of(self, entry: Entry) -> np.ndarray:
        found = [file.find(entry["rows"]) for file in self.files if file.key == entry["file"] and "rows" in entry]
        return found[0] if found else np.zeros(0, np.int64)

    def code_of(self, name: str) -> int | None:
        """Of a label, by any spelling of any name that it has had."""
        return self._codes.get(label_key(name))

    def label_of(self, row: int) -> str | None:
        return self.names.get(int(self.codes[row]))

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.codes[self.codes >= 0], minlength=max(self.names, default=0) + 1)
        return {name: int(counts[code]) for code, name in self.names.items()}

    def at_positions(self, positions: np.ndarray) -> np.ndarray:
        """The rows that have these positions in the source; -1 where there is none."""
        inside = (positions >= 0) & (positions < len(self._by_position))
        return np.where(inside, self._by_position[np.where(inside, positions, 0)], -1)

    @cached_property
    def homes(self) -> np.ndarray:
        """For each row, the position in SPLITS of the split that it is in once it has a label."""
        return self.given.homes[self.rows.positions] % SPLITS.index("unlabelled")

    def corpus(self) -> Corpus:
        if not self.entries:
            return self.given
        used = [code for code, count in zip(self.names, self.counts().values(), strict=True) if count]
        numbers = np.full(max(self.names, default=0) - DROPPED + 1, UNLABELLED, np.int32)
        numbers[used] = range(len(used))
        rows, labels = replace(self.rows, labels=numbers[self.codes]), tuple(self.names[code] for code in used)
        homes = np.select([self.codes >= 0, self.codes == UNLABELLED], [self.homes, SPLITS.index("unlabelled")], -1)
        in_order = self._by_position[self._by_position >= 0]
        splits = {name: rows.take(in_order[homes[in_order] == number]) for number, name in enumerate(SPLITS)}
        edits, given = self._edits(), self.given
        edited = replace(
            given,
            labels=labels,
            splits={name: split for name, split in splits.items() if len(split)},
            label_type=type_of(labels, [given.label_type] if given.labels else LABEL_TYPES),
            blank_labels=np.intersect1d(given.blank_labels, splits["unlabelled"].positions, assume_unique=True),
            edits=edits,
        )
        return with_training_split(edited)

    def _edits(self) -> Edits:
        is_decided, had_label = (self.steps > 0) & (self.codes >= 0), self.source_codes >= 0
        is_same, positions = self.codes == self.source_codes, self.rows.positions
        labelled, corrected = positions[is_decided & ~had_label], positions[is_decided & had_label & ~is_same]
        dropped, aliases = positions[self.codes == DROPPED], {key: self.names[n] for key, n in self._codes.items()}

        def present_name(name: str) -> str:
            return aliases.get(label_key(name), name)

        renamed = sum(present_name(name) != name for name in self.given.labels)
        tally = Tally(len(labelled), len(corrected), int((is_decided & is_same).sum()), len(dropped), renamed)
        rows = corrected, dropped, labelled, positions[self.is_checked]
        return Edits(self.given, tuple(self.entries), tally, present_name, *rows)

    def _code(self, name: str) -> int:
        code = self._codes.setdefault(label_key(name), len(self._codes))
        self.names.setdefault(code, name)
        return code

    def _rename(self, code: int, name: str) -> None:
        """The old name goes on standing for the label. If the new one is taken, the two merge."""
        other = self._codes.setdefault(label_key(name), code)
        if other == code:
            self.names[code] = name
            return
        del self.names[code]
        self._codes = {key: other if its_code == code else its_code for key, its_code in self._codes.items()}
        for codes in (self.codes, self.source_codes):
            codes[codes == code] = other

    @cached_property
    def _by_position(self) -> np.ndarray:
        rows = np.full(self.given.extent, -1)
        rows[self.rows.positions] = np.arange(len(self.rows))
        return rows

    def _identified(self) -> Iterable[FileRows]:
        corpus, number = self.given, 0
        labels = np.append(label_hashes(corpus.labels), np.uint64(0))[self.rows.labels]
        for name, split in dict.fromkeys((file.name, file.split) for file in corpus.files):
            shards = [file for file in corpus.files if (file.name, file.split) == (name, split)]
            rows = np.concatenate([self._by_position[file.positions.start : file.positions.stop] for file in shards])
            if len(rows := rows[rows >= 0]):
                self.ids[rows], self.file_numbers[rows] = row_ids(self.hashes[rows] ^ scrambled(labels[rows])), number
                first, rows, number = shards[0], rows[np.argsort(self.ids[rows])], number + 1
                reading = [*first.column_names], [*first.text_columns], first.label_column
                yield FileRows(
                    About(first.path, name, split, *reading, sketch_of(self.hashes[rows])), rows, self.ids[rows]
                )
