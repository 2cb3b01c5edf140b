"""A corpus's `Decisions`, kept in step with the journals of its files."""

import heapq
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from sentilab.backend.data.corpus import Corpus
from sentilab.backend.data.edits import Entry
from sentilab.backend.data.identity import text_hashes
from sentilab.backend.io.columns import choose, find_label, joined_text
from sentilab.backend.io.decisions import Decisions
from sentilab.backend.io.journal import About, Journal, all_journals, sketch_of


class Ledger:
    def __init__(self, corpus: Corpus) -> None:
        self.decisions = Decisions(corpus)
        self._own = [Journal.of(file.about) for file in self.decisions.files]
        self._journals = {journal.path: (journal, keys) for journal, keys in self._find()}
        self._offsets: dict[Path, int] = {}
        self._entries: list[Entry] = []
        self.ours: set[str] = set()  # the ids of the entries that were written here
        self.of_others: set[str] = set()  # and of those that another process has written meanwhile
        self.catch_up()
        self.of_others.clear()

    def catch_up(self) -> bool:
        """Take in what has been written since, by any process. Returns whether there was anything."""
        parts = []
        for path, (journal, keys) in self._journals.items():
            entries, self._offsets[path] = journal.read(self._offsets.get(path, 0))
            parts.append([{**entry, "file": key} for entry in entries for key in keys])
        new = list(heapq.merge(*parts, key=lambda entry: entry["time"]))
        self._entries += new
        self.of_others |= {entry["id"] for entry in new} - self.ours
        if any("undo" in entry for entry in new):
            self.decisions.replay(self._entries)
        else:
            for entry in new:
                self.decisions.apply(entry)
        return bool(new)

    def record(self, decision: Entry, rows: np.ndarray | None = None) -> None:
        """Write a decision on some rows, or else on all files, and take it in."""
        latest = self._entries[-1]["time"] if self._entries else 0.0  # another computer's clock may be ahead
        entry, decisions = (
            {"id": os.urandom(8).hex(), "time": max(time.time(), latest + 1e-3), **decision},
            self.decisions,
        )
        self.ours.add(entry["id"])
        self.last_written = entry
        for number, journal in enumerate(self._own):
            if rows is None:
                journal.append(entry)
            elif ids := decisions.ids[rows[decisions.file_numbers[rows] == number]].tolist():
                journal.append({**entry, "rows": [f"{row_id:016x}" for row_id in ids]})
        self.catch_up()

    def _find(self) -> list[tuple[Journal, list[str]]]:
        """Each journal with the keys of its files. Of files that share most texts, it goes by the name."""
        files, found = self.decisions.files, []
        for journal in all_journals():
            fitting = [file for file in files if journal.about.describes(file.about)]
            named = [file for file in fitting if file.key == f"{journal.about.split}/{journal.about.name}"]
            named = named or [file for file in fitting if file.about.name == journal.about.name]
            found += [(journal, [file.key for file in named or fitting])] if fitting else []
        return found + [(journal, [file.key]) for journal, file in zip(self._own, files, strict=True)]


def with_journal(corpus: Corpus) -> Corpus:
    """With all that has been decided by now, unless its source says to ignore that."""
    if corpus.in_memory or corpus.source.journal is False:
        return corpus
    fitting = (
        j.about.label_among(file.column_names) == file.label_column for j in all_journals() for file in corpus.files
    )
    return Ledger(corpus).decisions.corpus() if any(fitting) else corpus


def with_entries(corpus: Corpus, entries: Sequence[Entry]) -> Corpus:
    if not entries:
        return corpus
    decisions = Decisions(corpus)
    decisions.replay(entries)
    return decisions.corpus()


def last_reading(table: pa.Table, path: str) -> About | None:
    """How this file was read when it was last labelled.

    That a sample was labelled without a label column says nothing about such a column of the whole.
    """

    @cache
    def sketch(text: tuple[str, ...]) -> list[int]:
        return sketch_of(text_hashes(joined_text(table, text))) if text else []

    @cache
    def guessed_text() -> tuple[str, ...]:
        return choose(table, path).text

    for about in (journal.about for journal in all_journals()):
        if about.label is None or find_label(about.label, table.column_names):
            text = tuple(about.text) if {*about.text} <= {*table.column_names} else guessed_text()
            if text and (about.path == path or about.is_same_file(path, sketch(text), both_ways=about.label is None)):
                return replace(about, text=list(text))
    return None
