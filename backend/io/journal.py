"""The journal of a data file: what was decided about its rows and labels, a JSON line for each decision.

It is only ever appended to. Its first line describes the file, and it belongs to any file at that path or with mostly
those texts. So a file may have several journals, from before it was moved or extended.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sentilab.backend import locks
from sentilab.backend.data.edits import Entry
from sentilab.backend.errors import UserError, describe
from sentilab.backend.files import home

JOURNAL_FORMAT = 1
SKETCH_SIZE, LEAST_SHARED = 256, 8
NEW_COLUMN = "label"  # that an export adds to a file without one


def sketch_of(hashes: np.ndarray) -> list[int]:
    """The lowest hashes of some texts. They are a sample that does not depend on the order (Broder 1997)."""
    return np.unique(hashes)[:SKETCH_SIZE].tolist()


@dataclass(frozen=True)
class About:
    """A data file, and how it was read."""

    path: str
    name: str
    split: str
    columns: list[str]
    text: list[str]
    label: str | None
    sketch: list[int]

    def is_same_file(self, path: str, sketch: list[int], both_ways: bool = False) -> bool:
        """By its place, or since over half of the texts of one, or of each, are in the other."""
        reach = min(hashes[-1] if len(hashes) == SKETCH_SIZE else 2**64 for hashes in (self.sketch, sketch))
        ours, theirs = ({number for number in hashes if number <= reach} for hashes in (self.sketch, sketch))
        shared = len(ours & theirs)
        is_sample_enough = shared >= LEAST_SHARED or 2 * shared > len(ours)
        return path == self.path or (
            is_sample_enough and 2 * shared > (max if both_ways else min)(len(ours), len(theirs))
        )

    def label_among(self, columns: Sequence[str]) -> str | None:
        """The column that its decisions are about. That of an export takes the place of none."""
        is_exported = self.label is None and NEW_COLUMN in columns and NEW_COLUMN not in self.columns
        return NEW_COLUMN if is_exported else self.label

    def describes(self, other: "About") -> bool:
        return self.label_among(other.columns) == other.label and self.is_same_file(other.path, other.sketch)


@dataclass(frozen=True)
class Journal:
    path: Path
    about: About

    @classmethod
    def of(cls, about: About) -> "Journal":
        """It need not exist yet. Two processes that open one file get the same."""
        return cls(folder() / f"{hashlib.sha256(ascii(about).encode()).hexdigest()[:24]}.jsonl", about)

    def append(self, entry: Entry) -> None:
        """It is on disk when this returns."""
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                locks.lock(file.fileno())  # for NFS; file systems without shared locks append atomically
                is_new = _first_entry(file) is None
                file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
                torn = b"" if file.read(1) in (b"", b"\n") else b"\n"
                entries = [{"format": JOURNAL_FORMAT, **asdict(self.about)}, entry] if is_new else [entry]
                file.write(torn + "".join(json.dumps(one) + "\n" for one in entries).encode())
                file.flush()
                os.fsync(file.fileno())
            if is_new:
                _sync(self.path.parent)
        except OSError as error:
            raise UserError(f"That was not saved: {self.path} cannot be written ({describe(error)}).") from error

    def read(self, start: int = 0) -> tuple[list[Entry], int]:
        """The entries from some offset on, and the offset after them."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(start)
            lines = [line for line in file if line.endswith(b"\n")]
            return [entry for entry in _parsed(iter(lines)) if "id" in entry], start + sum(map(len, lines))
        return [], start


def folder() -> Path:
    return home() / "journals"


def all_journals() -> list[Journal]:
    """The one that was last written to comes first."""
    found = []
    for path in sorted(folder().glob("*.jsonl"), key=lambda path: -path.stat().st_mtime):
        with path.open("rb") as file:
            first = _first_entry(file)
        if first and first.pop("format") > JOURNAL_FORMAT:
            raise UserError(f"The journal {path} is of a later release. Upgrade sentilab, or add --no-journal.")
        if first:
            found.append(Journal(path, About(**first)))
    return found


def _first_entry(file: BinaryIO) -> Entry | None:
    file.seek(0)
    return next((entry for entry in _parsed(iter(file)) if "format" in entry), None)


def _parsed(lines: Iterator[bytes]) -> Iterator[Entry]:
    for line in lines:
        with suppress(ValueError):  # a line that a crash has torn
            if isinstance(entry := json.loads(line), dict):
                yield entry


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
