"""Labelling one corpus: each decision goes to the journal before it counts. Rows are those of `Decisions`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sentilab.backend.data.copies import Copies
from sentilab.backend.data.corpus import UNLABELLED, Corpus, Split
from sentilab.backend.data.edits import Entry
from sentilab.backend.data.search import find
from sentilab.backend.errors import UserError
from sentilab.backend.io.decisions import DROPPED
from sentilab.backend.io.label_column import MAX_LABELS
from sentilab.backend.io.labels import label_key, tidy
from sentilab.backend.io.ledger import Ledger
from sentilab.backend.labelling.advisor import Advice, Advisor, Snapshot
from sentilab.backend.labelling.choice import random_rows_due
from sentilab.backend.labelling.suggestion import Suggestion
from sentilab.backend.wording import listed, quoted

LONGEST_NAME = 200

Rows = Sequence[int] | np.ndarray


class Labeller:
    """One thread makes the decisions. Others may ask its `advisor` about a `snapshot`."""

    def __init__(self, corpus: Corpus) -> None:
        if corpus.source.journal is False:
            raise UserError("Labelling writes to the journal, which --no-journal turns off. Open the data without it.")
        self.ledger = Ledger(corpus)
        self.decisions = self.ledger.decisions
        self.advisor, self.advice = Advisor(self.decisions), Advice()

    def snapshot(self) -> Snapshot:
        return Snapshot.of(self.decisions)

    @property
    def labels(self) -> list[str]:
        return list(self.decisions.names.values())

    def text(self, row: int) -> str:
        return self.decisions.rows.texts[row].as_py()

    def suggestion(self, row: int) -> Suggestion:
        """It is empty until the advice covers the row."""
        return self.up_to_date(self.advice.suggestion(row))

    def up_to_date(self, suggestion: Suggestion) -> Suggestion:
        """With the present names of those labels that still exist."""
        parts = (
            dict.fromkeys(map(self.decisions.present_name, names)) for names in (suggestion.ranked, suggestion.given)
        )
        return Suggestion(*([name for name in names if name] for names in parts))

    def is_dropped(self, row: int) -> bool:
        return bool(self.decisions.codes[row] == DROPPED)

    def among(self, labelled: bool) -> np.ndarray:
        """A mask of the rows with a label, or of those without."""
        return self.decisions.codes >= 0 if labelled else self.decisions.codes == UNLABELLED

    def locate(self, positions: Rows, hashes: np.ndarray | None = None) -> np.ndarray:
        """Rows by their positions or, where another reading of the data gave those, by their texts. -1 if gone."""
        rows, ours = self.decisions.at_positions(np.asarray(positions, np.int64)), self.decisions.hashes
        if hashes is not None and (has_moved := (ours[rows] != hashes) | (rows < 0)).any():
            by_hash = dict(zip(ours.tolist(), range(len(ours)), strict=True))
            rows[has_moved] = [by_hash.get(number, -1) for number in hashes[has_moved].tolist()]
        return rows

    # What to ask

    def upcoming(self) -> Iterator[int]:
        """The unlabelled rows, without waiting for a model: the advice, with random rows between, and then the rest.

        Skipped rows come last, the longest skipped first.
        """
        codes, is_skipped, order = self.decisions.codes, self.decisions.is_skipped, self.advisor.order
        drawn, given = self.advisor.drawn(codes, is_skipped), set[int]()
        answers, random_answers = int(np.count_nonzero(codes >= 0)), int(np.count_nonzero(codes[order[:drawn]] >= 0))

        def open_among(rows: Rows) -> Iterator[int]:
            return (int(row) for row in rows if codes[row] == UNLABELLED and not is_skipped[row] and row not in given)

        chosen, random = open_among(self.advice.queue), open_among(order[drawn:])
        while True:
            is_random_due = random_answers < random_rows_due(answers + len(given) + 1)
            row = None if is_random_due else next(chosen, None)
            if row is None:
                row, random_answers = next(random, None), random_answers + 1
            if row is None:
                break
            given.add(row)
            yield row
        skips = [self.decisions.rows_of(entry) for entry in reversed(self.decisions.entries) if "skip" in entry]
        yield from (
            row for row in reversed(dict.fromkeys(int(r) for rows in skips for r in rows)) if codes[row] == UNLABELLED
        )

    def matching(self, query: str, wanted: np.ndarray) -> np.ndarray:
        """The rows within a mask that contain a text, in any case."""
        return find(self.decisions.rows, query, wanted)

    @cached_property
    def copies(self) -> Copies:
        """It takes a moment for large data."""
        return Copies.of(self.decisions.given, {"all": self.decisions.rows})

    def copies_of(self, row: int) -> np.ndarray:
        rows = self.decisions.at_positions(self.copies.of_row(int(self.decisions.rows.positions[row])))
        return rows[self.decisions.codes[rows] != DROPPED]

    def conflicts(self, now: Snapshot) -> np.ndarray:
        """The labelled rows that have a copy with another label."""
        rows, is_labelled = self.decisions.rows, now.codes >= 0
        labelled = Split(rows.texts[:0], now.codes[is_labelled], rows.positions[is_labelled])
        return self.decisions.at_positions(replace(self.copies, splits={"all": labelled}).conflicts())

    def repeats(self, now: Snapshot) -> np.ndarray:
        """All but one of the copies that share their label. That one is a test or validation row, if there is any."""
        rows = np.flatnonzero(now.codes >= 0)
        rows = rows[np.lexsort([self.decisions.rows.positions[rows], -self.decisions.homes[rows]])]
        keys = self.copies.cluster_of(self.decisions.rows.positions[rows]) * (now.codes.max() + 1) + now.codes[rows]
        return np.sort(np.delete(rows, np.unique(keys, return_index=True)[1]))

    # Decisions

    def assign(self, rows: Rows, labels: Sequence[str], checked: bool = False, adds: bool = False) -> None:
        """`checked`: a second look, after which the audit leaves the rows alone. `adds`: they keep their labels."""
        self.ledger.catch_up()
        known = list(dict.fromkeys(map(self._known, labels)))
        self._record({"labels": known} | dict.fromkeys(["checked"] * checked + ["adds"] * adds, True), rows)

    def allow_several(self) -> None:
        """From now on, a text can have any number of labels."""
        if not self.decisions.has_several:
            self.ledger.record({"several": True})

    def skip(self, rows: Rows) -> None:
        self._record({"skip": True}, rows)

    def drop(self, rows: Rows) -> None:
        self._record({"drop": True}, rows)

    def add(self, name: str) -> str:
        """Returns the label's name, which is that of an existing one if only the spelling differs."""
        self.ledger.catch_up()
        if self._owner(name := _checked(name)) is None:
            if len(self.decisions.names) >= MAX_LABELS:
                raise UserError(f"There are {MAX_LABELS:,} labels already, which is the limit. Merge some.")
            self.ledger.record({"add": name})
        return self._known(name)

    def begin_with(self, labels: Sequence[str]) -> None:
        """Add those that there have never been, so that a command can be repeated after some were renamed."""
        for name in labels:
            if self.decisions.present_name(name) is None:
                self.add(name)

    def rename(self, label: str, name: str) -> None:
        """If another label has that name, the two merge."""
        self.ledger.catch_up()
        label, name = self._known(label), _checked(name)
        if self.decisions.present_name(name) != label:
            self._owner(name)
        if name != label:
            self.ledger.record({"rename": label, "to": name})

    def undo(self) -> tuple[Entry, np.ndarray] | None:
        """Take back the last decision made here or, if there is none, before. Returns it with its rows."""
        self.ledger.catch_up()
        entries = [entry for entry in self.decisions.entries if entry["id"] not in self.ledger.of_others]
        if not entries:
            return None
        last = next((entry for entry in reversed(entries) if entry["id"] in self.ledger.ours), entries[-1])
        rows = np.concatenate([self.decisions.rows_of(entry) for entry in entries if entry["id"] == last["id"]])
        self.ledger.record({"undo": last["id"]})
        return last, rows

    def _record(self, decision: Entry, rows: Rows) -> None:
        if len(rows):
            self.ledger.record(decision, np.asarray(rows, np.int64))

    def _known(self, label: str) -> str:
        if (name := self.decisions.present_name(label)) is None:
            others = f"There are {listed(self.labels)}." if self.labels else "There is none yet."
            raise UserError(f"There is no label {quoted(label)}. {others} Add it first.")
        return name

    def _owner(self, name: str) -> str | None:
        """The label that has this name now. A former name is refused."""
        if (owner := self.decisions.present_name(name)) and label_key(owner) != label_key(name):
            raise UserError(
                f"{quoted(name)} is a former name of {quoted(owner)}, and still stands for it. Choose another."
            )
        return owner


def _checked(name: str) -> str:
    name = tidy(name.encode(errors="replace").decode())
    if not label_key(name) or len(name) > LONGEST_NAME:
        raise UserError(f"A label needs a name of 1 to {LONGEST_NAME} characters.")
    return name
