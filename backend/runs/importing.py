"""Making a run of a classifier that was trained elsewhere."""

import time
from dataclasses import asdict
from typing import Any

import numpy as np

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.files import write_json
from sentilab.backend.models.encoder import imported, pretrained
from sentilab.backend.models.encoder.config import ImportedConfig
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import checksums, saved, store
from sentilab.backend.runs.rows import RowRecord
from sentilab.backend.runs.run import MODEL, ROWS, SCORES, Result, Run, Spec

UNKNOWN_ROWS = "Its training rows are unknown, so its scores are too high on any data that it was trained on."


def import_model(
    model: str,
    name: str | None = None,
    renames: dict[str, str] | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """`model` is a hub name or a folder. `renames` gives its labels other names."""
    started = time.monotonic()
    if name and (store.runs_folder() / store.checked_name(name)).exists():
        raise UserError(f"A run named '{name}' exists already. Choose another name.")
    config = ImportedConfig().changed({**settings, "encoder": model})
    found = pretrained.find(config.encoder or model, progress)
    classifier = imported.convert(found, config, renames or {}, progress)
    progress("Saving", None)

    def save(run: Run) -> None:
        labels, nothing, seconds = classifier.labels, np.zeros(0, np.int32), round(time.monotonic() - started, 3)
        classifier.save(run.folder)
        saved.save_scores(run, classifier.score([], nothing))
        RowRecord.empty().save(run)
        result = Result(
            labels, "cpu", dict.fromkeys(("train", "validation", "test"), 0), seconds, seconds,
            validation_accuracy=None, test_accuracy=None, macro_f1=None, ece=None, majority_baseline=None,
            notes=[f"Imported from {found.name} (revision {found.revision}).", UNKNOWN_ROWS], training_rows=0,
            checksums={file: checksums.of_file(run.folder / file) for file in (MODEL, SCORES, ROWS)},
        )  # fmt: skip
        write_json(run.folder / "result.json", asdict(result))

    run, owner = store.create(Spec("imported", config, Source(found.name), device="cpu"), name, save)
    owner.release()
    return run
