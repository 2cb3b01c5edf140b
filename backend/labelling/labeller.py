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
from sentilab.backend.io.builder import MAX_LABELS
from sentilab.backend.io.decisions import DROPPED
from sentilab.backend.io.labels import label_key, tidy
from sentilab.backend.io.ledger import Ledger
from sentilab.backend.labelling.advisor import Advice, Advisor, Snapshot
from sentilab.backend.labelling.choice import random_rows_due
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

    def suggestions(self, row: int) -> list[str]:
        """The likeliest first; none until the advice covers the row."""
        return self.present_names(self.advice.suggestions(row))

    def present_names(self, labels: Sequence[str]) -> list[str]:
        """Of those labels that still exist."""
        codes = dict.fromkeys(map(self.decisions.code_of, labels))
        return [self.decisions.names[code] for code in codes if code is not None]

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
        found = find(self.decisions.rows, query)
        return found[wanted[found]]

    @cached_property
    def copies(self) -> Copies:
        """It takes a moment for large data."""
        return Copies.of(self.decisions.given, {"all": self.decisions.rows})

    def copies_of(self, row: int) -> np.ndarray:
        rows = self.decisions.at_positions(self.copies.of_row(int(self.decisions.rows.positions[row])))
        return rows[self.decisions.codes[rows] != DROPPED]

    def conflicts_and_repeats(self, now: Snapshot) -> tuple[np.ndarray, np.ndarray]:
        """The labelled rows that have a copy with another label, and those that repeat an earlier one."""
        rows, is_labelled = self.decisions.rows, now.codes >= 0
        labelled = Split(rows.texts[:0], now.codes[is_labelled], rows.positions[is_labelled])
        copies = replace(self.copies, splits={"all": labelled})
        return self.decisions.at_positions(copies.conflicts()), self.decisions.at_positions(copies.repeats("all"))

    # Decisions

    def assign(self, rows: Rows, label: str, checked: bool = False) -> None:
        """`checked`: a second look, after which the audit leaves the rows alone."""
        self.ledger.catch_up()
        self._record({"label": self._known(label)} | ({"checked": True} if checked else {}), rows)

    def skip(self, rows: Rows) -> None:
        self._record({"skip": True}, rows)

    def drop(self, rows: Rows) -> None:
        self._record({"drop": True}, rows)

    def add(self, name: str) -> str:
        """Returns the label's name, which is that of an existing one if only the spelling differs."""
        self.ledger.catch_up()
        if self.decisions.code_of(name := _checked(name)) is None:
            if len(self.decisions.names) >= MAX_LABELS:
                raise UserError(f"There are {MAX_LABELS:,} labels already, which is the limit. Merge some.")
            self.ledger.record({"add": name})
        return self._known(name)

    def rename(self, label: str, name: str) -> None:
        """If another label has that name, the two merge."""
        self.ledger.catch_up()
        label, code = self._known(label), self.decisions.code_of(name := _checked(name))
        if code is not None and (owner := self.decisions.names[code]) != label and label_key(owner) != label_key(name):
            raise UserError(
                f"{quoted(name)} is a former name of {quoted(owner)}, and still stands for it. Choose another."
            )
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
        if (code := self.decisions.code_of(label)) is None:
            others = f"There are {listed(self.labels)}." if self.labels else "There is none yet."
            raise UserError(f"There is no label {quoted(label)}. {others} Add it first.")
        return self.decisions.names[code]


def _checked(name: str) -> str:
    name = tidy(name.encode(errors="replace").decode())
    if not label_key(name) or len(name) > LONGEST_NAME:
        raise UserError(f"A label needs a name of 1 to {LONGEST_NAME} characters.")
    return name
