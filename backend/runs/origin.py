"""The data that a run was trained on. A run keeps a fingerprint of it, and a copy only if it came from Python."""

import heapq
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sentilab.backend.data.edits import Entry
from sentilab.backend.errors import UserError
from sentilab.backend.files import atomic, write_json
from sentilab.backend.models.sweep.grid import entries
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs.run import ORIGIN, Run

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus

KEPT_LISTS, KEPT_TABLES, DECISIONS = "data.jsonl", "data-*.parquet", "decisions.json"
# Format 1 took any legacy encoding for Windows-1252, and trusted more quotes. Its runs get the rows that they had.
FORMAT_1_READINGS: list[dict[str, Any]] = [{}, {"encoding": "windows-1252"}, {"quote": "double"}]


@dataclass(frozen=True)
class Origin:
    name: str
    fingerprint: str  # of the labelled rows
    unlabelled: str | None  # that of the others, if the model reads them
    groups: str | None  # that of the group column, if there is one
    text_columns: list[str]
    label_column: str | None  # None for lists, and in format 1 unless the user named it


def origin(run: Run) -> Origin | None:
    """None until the run has read its data."""
    if not (run.folder / ORIGIN).exists():
        return None
    with run.reading(ORIGIN):
        return Origin(**run.json(ORIGIN))


def settings(run: Run) -> dict[str, Any]:
    """The run's settings, with the columns that were found in place of those that were named.

    A finished sweep has its winner's.
    """
    known, found = origin(run), run.spec.settings()
    if (result := run.result()) and result.sweep_winner:
        winner = next(entry for entry in entries(run.spec.config) if entry.name == result.sweep_winner)
        found = replace(run.spec, model=winner.settings["model"], config=winner.config).settings()
    columns = {"text": " + ".join(known.text_columns if known else run.spec.source.text), "label": label_column(run)}
    first = {"model": found["model"], "data": found["data"]} | {name: value for name, value in columns.items() if value}
    return first | {name: value for name, value in found.items() if name not in columns}


def label_column(run: Run) -> str | None:
    known = origin(run)
    return known.label_column if known else run.spec.source.label


def decisions(run: Run) -> list[Entry]:
    """The journal's entries when the run began."""
    if not (run.folder / DECISIONS).exists():
        return []
    with run.reading(DECISIONS):
        return json.loads((run.folder / DECISIONS).read_bytes())


def keeps_data(run: Run) -> bool:
    return (run.folder / KEPT_LISTS).exists() or any(run.folder.glob(KEPT_TABLES))


def keep_data(run: Run, corpus: "Corpus") -> None:
    """Data that came from Python has no other home."""
    import pyarrow.parquet as pq

    from sentilab.backend.targets.base import LABEL_TYPES

    if corpus.label_column is not None:
        for table in corpus.files:
            with atomic(run.folder / KEPT_TABLES.replace("*", table.split)) as file:
                pq.write_table(table.columns, file)
        return
    values: list[Any] = [*map(LABEL_TYPES[corpus.label_type], corpus.labels)]
    if corpus.sets is not None:
        values = [[values[label] for label in corpus.labels_of(code)] for code in range(len(corpus.sets))]
    values.append(None)  # that of UNLABELLED
    splits = (zip(s.positions.tolist(), s.texts.to_pylist(), s.labels, strict=True) for s in corpus.splits.values())
    with atomic(run.folder / KEPT_LISTS) as file:
        for _, text, code in heapq.merge(*splits):
            file.write(json.dumps([text, values[code]]).encode() + b"\n")


def open_data(run: Run, progress: Progress = silent, keep_columns: bool = False) -> "Corpus":
    import pyarrow.parquet as pq

    from sentilab.backend.io import memory
    from sentilab.backend.io.load import load

    spec = run.spec
    if (run.folder / KEPT_LISTS).exists():
        with run.reading(KEPT_LISTS), (run.folder / KEPT_LISTS).open("rb") as file:
            return memory.from_lists(*zip(*map(json.loads, file), strict=True))
    if paths := list(run.folder.glob(KEPT_TABLES)):
        with run.reading(KEPT_TABLES):
            return memory.from_tables({p.stem.removeprefix("data-"): pq.read_table(p) for p in paths}, spec.source)
    entries = decisions(run)
    is_format_1, known = spec.split_method == "position", origin(run)
    read = partial(
        load,
        progress=progress,
        unlabelled=spec.config.reads_unlabelled or bool(entries),
        entries=entries,
        keep_columns=keep_columns,
        join_splits=is_format_1,
    )
    for reading in FORMAT_1_READINGS if is_format_1 and known else ():
        with suppress(UserError):
            if (corpus := read(replace(spec.source, **reading))).fingerprint() == (known and known.fingerprint):
                return corpus
    return read(spec.source)


def confirm(run: Run, corpus: "Corpus") -> None:
    """Note the data on first sight, and from then on refuse any other."""
    unlabelled = corpus.fingerprint(["unlabelled"]) if run.spec.config.reads_unlabelled else None
    fingerprints = corpus.fingerprint(), unlabelled, corpus.group_fingerprint()
    if (known := origin(run)) is None:
        found = Origin(corpus.name, *fingerprints, list(corpus.text_columns), corpus.label_column)
        write_json(run.folder / ORIGIN, asdict(found))
    elif (known.fingerprint, known.unlabelled, known.groups) != fingerprints:
        raise changed(run)


def changed(run: Run) -> UserError:
    return UserError(
        f"The data in {run.spec.source.data} has changed since run '{run.name}' read it. "
        "Put the old data back, or train a new run."
    )
