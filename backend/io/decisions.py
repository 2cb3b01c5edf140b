"""Every row's present label: the source's, unless an entry of a journal says otherwise."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from sentilab.backend.data.corpus import SPLITS, UNLABELLED, Corpus, Split, with_training_split
from sentilab.backend.data.edits import Edits, Entry, Tally
from sentilab.backend.data.identity import row_ids, scrambled, text_hashes
from sentilab.backend.io.journal import About, sketch_of
from sentilab.backend.io.labels import answer_hashes, label_key, type_of
from sentilab.backend.targets.base import LABEL_TYPES, NONE, in_slots, padded_lists, stacked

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

    A row's code stands for its set of labels. Its id comes from its text and from its labels in the source. So
    whoever edits that label overrules the journal.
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
        given = self.given
        self.entries: list[Entry] = []  # those in force
        self.has_several = given.sets is not None  # labels for a text
        self.names = dict(enumerate(given.labels))  # by the labels' numbers
        self._numbers = {label_key(name): number for number, name in self.names.items()}  # former names among them
        answers = range(len(given.labels if given.sets is None else given.sets))
        self._answers = {tuple(given.labels_of(code)): code for code in answers}  # the code of each set of labels
        self._table = padded_lists(list(self._answers))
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
        self.has_several |= "several" in entry or len(entry.get("labels", [""])) != 1
        if "add" in entry:
            self._number(entry["add"])
        elif "rename" in entry:
            self._rename(self._number(entry["rename"]), entry["to"])
        elif "skip" in entry:
            self.is_skipped[self.rows_of(entry)] = True
        elif "rows" in entry:
            rows = self.rows_of(entry)
            self.codes[rows] = DROPPED if "drop" in entry else self._codes_after(entry, self.codes[rows])
            self.steps[rows], self.is_checked[rows] = len(self.entries), entry.get("checked", False)

    def rows_of(self, entry: Entry) -> np.ndarray:
        found = [file.find(entry["rows"]) for file in self.files if file.key == entry["file"] and "rows" in entry]
        return found[0] if found else np.zeros(0, np.int64)

    def present_name(self, name: str) -> str | None:
        """Of a label, from any spelling of any name that it has had."""
        return self.names.get(self._numbers.get(label_key(name), NONE))

    def labels_of(self, row: int) -> list[str] | None:
        """None if it is unlabelled or dropped."""
        code = self.codes[row]
        return None if code < 0 else [self.names[number] for number in self._table[code].tolist() if number != NONE]

    def answers(self) -> np.ndarray:
        """For each code, its labels' places among the `names`, as a target encodes them."""
        places = np.where(self._table == NONE, NONE, np.searchsorted(list(self.names), self._table)).astype(np.int32)
        return places if self.has_several else places[:, 0]

    def counts(self) -> dict[str, int]:
        rows, slots = np.bincount(self.codes[self.codes >= 0], minlength=len(self._table)), in_slots(self.answers())
        counts = np.bincount(slots[slots != NONE], rows[np.nonzero(slots != NONE)[0]], len(self.names))
        return dict(zip(self.names.values(), counts.astype(np.int64).tolist(), strict=True))

    @property
    def labelled(self) -> int:
        return int(np.count_nonzero(self.codes >= 0))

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
        is_used = np.array([*self.counts().values()], np.bool_)
        labels, is_labelled = tuple(compress(self.names.values(), is_used)), (self.codes >= 0) & is_used.any()
        answers = np.append(np.cumsum(is_used) - 1, NONE).astype(np.int32)[self.answers()]
        sets = None
        if self.has_several:  # only those that occur, since the labels of others may be gone
            occurring = np.flatnonzero(np.bincount(self.codes[is_labelled], minlength=len(answers)))
            sets, answers = answers[occurring] if labels else None, np.searchsorted(occurring, range(len(answers)))
        codes = np.where(is_labelled, np.append(answers, [NONE, NONE])[self.codes], UNLABELLED).astype(np.int32)
        rows = replace(self.rows, labels=codes)
        homes = np.select([is_labelled, self.codes != DROPPED], [self.homes, SPLITS.index("unlabelled")], -1)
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
            sets=sets,
        )
        return with_training_split(edited)

    def _edits(self) -> Edits:
        is_decided, had_label = (self.steps > 0) & (self.codes >= 0), self.source_codes >= 0
        is_same, positions = self.codes == self.source_codes, self.rows.positions
        labelled, corrected = positions[is_decided & ~had_label], positions[is_decided & had_label & ~is_same]
        dropped, aliases = positions[self.codes == DROPPED], {key: self.names[n] for key, n in self._numbers.items()}

        def present_name(name: str) -> str:
            return aliases.get(label_key(name), name)

        renamed = sum(present_name(name) != name for name in self.given.labels)
        tally = Tally(len(labelled), len(corrected), int((is_decided & is_same).sum()), len(dropped), renamed)
        rows = corrected, dropped, labelled, positions[self.is_checked]
        return Edits(self.given, tuple(self.entries), tally, present_name, *rows)

    def _number(self, name: str) -> int:
        number = self._numbers.setdefault(label_key(name), len(self._numbers))
        self.names.setdefault(number, name)
        return number

    def _codes_after(self, entry: Entry, before: np.ndarray) -> np.ndarray | int:
        numbers = [*map(self._number, entry["labels"])]
        if "adds" not in entry:
            return self._code(numbers)
        self.has_several, (distinct, which) = True, np.unique(before, return_inverse=True)
        kept = [self._table[code].tolist() if code >= 0 else [NONE] for code in distinct]
        return np.array([self._code({*numbers, *own} - {NONE}) for own in kept], np.int32)[which]

    def _code(self, numbers: Iterable[int]) -> int:
        answer = tuple(sorted(set(numbers)))
        if answer not in self._answers:
            self._answers[answer], self._table = len(self._answers), stacked([self._table, padded_lists([answer])])
        return self._answers[answer]

    def _rename(self, number: int, name: str) -> None:
        """The old name goes on standing for the label. If the new one is taken, the two merge."""
        other = self._numbers.setdefault(label_key(name), number)
        if other == number:
            self.names[number] = name
            return
        del self.names[number]
        self._numbers = {
            key: other if its_number == number else its_number for key, its_number in self._numbers.items()
        }
        merged = [tuple(sorted({other if one == number else one for one in answer})) for answer in self._answers]
        self._answers = {answer: code for code, answer in enumerate(dict.fromkeys(merged))}
        self._table = padded_lists(list(self._answers))
        recoded = np.array([*map(self._answers.get, merged), DROPPED, UNLABELLED], np.int32)
        self.codes[:], self.source_codes[:] = recoded[self.codes], recoded[self.source_codes]

    @cached_property
    def _by_position(self) -> np.ndarray:
        rows = np.full(self.given.extent, -1)
        rows[self.rows.positions] = np.arange(len(self.rows))
        return rows

    def _identified(self) -> Iterable[FileRows]:
        corpus, number = self.given, 0
        labels = answer_hashes(corpus.labels, corpus.y(self.rows))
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
