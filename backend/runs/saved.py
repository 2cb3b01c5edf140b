"""The arrays in a run's folder: its model, its scores and its checkpoint."""

import shlex
from dataclasses import replace
from typing import Any

from sentilab.backend.errors import Damaged, UserError
from sentilab.backend.models import storage
from sentilab.backend.models.base import Arrays
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.offload import on_device
from sentilab.backend.models.threshold import Threshold
from sentilab.backend.runs.run import CHECKPOINT, MODEL, SCORES, THRESHOLD, Run
from sentilab.backend.targets.kinds import stored_scores
from sentilab.backend.targets.metrics import Scores


def load_model(run: Run, device: str = "cpu") -> Classifier:
    """It predicts on that device, wherever it was trained."""
    with run.reading(MODEL):
        classifier = Classifier.from_stored(*read(run, MODEL))
    return on_device(replace(classifier, threshold=load_threshold(run)), device)


def load_threshold(run: Run) -> Threshold | None:
    if not (run.folder / THRESHOLD).exists():
        return None
    with run.reading(THRESHOLD, remedy=f"Remove it with: sentilab threshold {shlex.quote(run.name)} --clear"):
        threshold = Threshold(**run.json(THRESHOLD))
        if not 0 <= threshold.value <= 1 or threshold.label not in (None, *run.finished().labels):
            raise Damaged("it does not fit the model")
        return threshold


def save_scores(run: Run, scores: Scores) -> None:
    storage.write(run.folder / SCORES, scores.arrays(), {"labels": scores.labels, "known": scores.known})


def load_scores(run: Run) -> Scores:
    with run.reading(SCORES):
        arrays, metadata = read(run, SCORES)
        if not storage.are_finite(arrays):
            raise Damaged("it holds values that are not numbers")
        if "likeliest" in arrays:
            scores = stored_scores(metadata["labels"], metadata["known"], arrays)
        else:  # format 1 has every label's probability
            scores = Scores.of(metadata["labels"], **arrays)
    if not run.spec.config.is_trainable:
        raise UserError(f"Run '{run.name}' was imported, and has no test split. Score it with: sentilab eval RUN DATA")
    if not len(scores):
        raise UserError(f"Run '{run.name}' had too few rows for a test split. Score it on other data with eval.")
    return scores


def save_checkpoint(run: Run, arrays: Arrays, seconds: float, began_on: str) -> None:
    storage.write(run.folder / CHECKPOINT, arrays, {"seconds": seconds, "began_on": began_on})


def load_checkpoint(run: Run) -> tuple[Arrays, float, str | None]:
    """The state, the seconds of work so far, and the device of the first attempt."""
    if not (run.folder / CHECKPOINT).exists():
        return {}, 0.0, None
    with run.reading(CHECKPOINT, remedy="Delete that file, and resume to train from the start."):
        arrays, metadata = storage.read(run.folder / CHECKPOINT)
        return arrays, metadata["seconds"], metadata.get("began_on")


def read(run: Run, file: str) -> tuple[Arrays, dict[str, Any]]:
    """A file of a finished run, or an interim model, in today's format."""
    if not (file == MODEL and run.has_interim_model()):
        run.finished()
    arrays, metadata = storage.read(run.folder / file)
    return arrays, run.migrated(file, metadata)
