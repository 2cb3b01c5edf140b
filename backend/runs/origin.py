"""The data that a run was trained on. A run keeps a fingerprint of it, not a copy."""

import heapq
import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from sentilab.backend.errors import UserError
from sentilab.backend.files import atomic, write_json
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs.run import Run

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus

ORIGIN, OWN_ROWS = "data.json", "data.jsonl"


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
    """The run's settings, with the columns that were found in place of those that were named."""
    known, found = origin(run), run.spec.settings()
    columns = {"text": " + ".join(known.text_columns if known else run.spec.source.text), "label": label_column(run)}
    first = {"model": found["model"], "data": found["data"]} | {name: value for name, value in columns.items() if value}
    return first | {name: value for name, value in found.items() if name not in columns}


def label_column(run: Run) -> str | None:
    known = origin(run)
    return known.label_column if known else run.spec.source.label


def keeps_rows(run: Run) -> bool:
    return (run.folder / OWN_ROWS).exists()


def keep_rows(run: Run, corpus: "Corpus") -> None:
    """Texts that came from Python have no other home, so the run keeps them, in their order."""
    from sentilab.backend.targets.base import LABEL_TYPES

    values = [*map(LABEL_TYPES[corpus.label_type], corpus.labels), None]  # the last is that of UNLABELLED
    columns = (zip(s.positions.tolist(), s.texts.to_pylist(), s.labels, strict=True) for s in corpus.splits.values())
    with atomic(run.folder / OWN_ROWS) as file:
        for _, text, code in heapq.merge(*columns):
            file.write(json.dumps([text, values[code]]).encode() + b"\n")


def open_data(run: Run, progress: Progress = silent, keep_columns: bool = False) -> "Corpus":
    from sentilab.backend.io.load import from_lists, load

    if keeps_rows(run):
        with run.reading(OWN_ROWS), (run.folder / OWN_ROWS).open("rb") as file:
            return from_lists(*zip(*map(json.loads, file), strict=True))
    spec = run.spec
    return load(
        spec.source,
        progress,
        unlabelled=spec.config.reads_unlabelled,
        keep_columns=keep_columns,
        join_splits=spec.split_method == "position",
    )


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
