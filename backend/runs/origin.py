"""The data that a run was trained on. A run keeps a fingerprint of it, not a copy."""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from backend.errors import UserError
from backend.files import atomic, write_json
from backend.progress import Progress, silent
from backend.runs.run import Run

if TYPE_CHECKING:
    from backend.data.corpus import Corpus

ORIGIN, OWN_ROWS = "data.json", "data.jsonl"


@dataclass(frozen=True)
class Origin:
    name: str
    fingerprint: str  # of the labelled rows
    unlabelled: str | None  # that of the others, if the model reads them
    text_columns: list[str]


def origin(run: Run) -> Origin | None:
    """None until the run has read its data."""
    if not (run.folder / ORIGIN).exists():
        return None
    with run.reading(ORIGIN):
        return Origin(**json.loads((run.folder / ORIGIN).read_bytes()))


def keep_rows(run: Run, corpus: "Corpus") -> None:
    """Texts that came from Python have no other home, so the run keeps them."""
    with atomic(run.folder / OWN_ROWS) as file:
        for split in corpus.splits.values():
            for text, code in zip(split.texts.to_pylist(), split.labels.tolist(), strict=True):
                file.write(json.dumps([text, corpus.labels[code] if code >= 0 else None]).encode() + b"\n")


def open_data(run: Run, progress: Progress = silent) -> "Corpus":
    from backend.data.load import from_lists, load

    if (run.folder / OWN_ROWS).exists():
        with run.reading(OWN_ROWS), (run.folder / OWN_ROWS).open("rb") as file:
            return from_lists(*zip(*map(json.loads, file), strict=True))
    return load(run.spec.source, progress, unlabelled=run.spec.config.reads_unlabelled)


def confirm(run: Run, corpus: "Corpus") -> None:
    """Note the data on first sight, and from then on refuse any other."""
    unlabelled = corpus.fingerprint(["unlabelled"]) if run.spec.config.reads_unlabelled else None
    known, now = origin(run), Origin(corpus.name, corpus.fingerprint(), unlabelled, list(corpus.text_columns))
    if known is None:
        write_json(run.folder / ORIGIN, asdict(now))
    elif (known.fingerprint, known.unlabelled) != (now.fingerprint, now.unlabelled):
        raise UserError(
            f"The data in {run.spec.source.data} has changed since run '{run.name}' read it. "
            "Put the old data back, or train a new run."
        )
