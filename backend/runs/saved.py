"""The arrays in a run's folder: its model, its test scores and its checkpoint."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import numpy as np
import safetensors.numpy

from sentilab.backend.errors import UserError
from sentilab.backend.files import atomic
from sentilab.backend.models import base
from sentilab.backend.models.base import Arrays
from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.runs.run import CHECKPOINT, MODEL, SCORES, Run
from sentilab.backend.targets.metrics import Scores


def save_model(run: Run, classifier: Classifier) -> None:
    about = {"labels": classifier.labels, "shares": classifier.shares, "calibration": asdict(classifier.calibration)}
    arrays = classifier.model.to_arrays()
    if not _are_finite(arrays):
        raise UserError("Training ended with weights that are not numbers. Train again with milder settings.")
    write(run, MODEL, arrays, {**about, "label_type": classifier.label_type})


def load_model(run: Run) -> Classifier:
    """On the CPU, wherever it was trained."""
    with run.reading(MODEL):
        arrays, about = read_verified(run, MODEL)
        config = run.spec.config
        model, calibration = base.load(config, arrays), Calibration(**about["calibration"])
        label_type = about.get("label_type", "str")
        return Classifier(about["labels"], config.tokenizer, model, calibration, about["shares"], label_type)


def save_scores(run: Run, scores: Scores) -> None:
    arrays = {"truth": scores.truth, "probabilities": scores.probabilities, "lengths": scores.lengths}
    write(run, SCORES, arrays, {"labels": scores.labels})


def load_scores(run: Run) -> Scores:
    with run.reading(SCORES):
        arrays, about = read_verified(run, SCORES)
        scores = Scores(about["labels"], **arrays)
    if not len(scores):
        raise UserError(f"Run '{run.name}' had too few rows for a test split. Score it on other data with eval.")
    return scores


def save_checkpoint(run: Run, arrays: Arrays, seconds: float) -> None:
    """It is replaced again and again, so it carries its own checksum."""
    write(run, CHECKPOINT, arrays, {"seconds": seconds, "sha256": _digest(arrays)})


def load_checkpoint(run: Run) -> tuple[Arrays, float]:
    """The state and the seconds of work so far; nothing and 0 if there is none."""
    if not (run.folder / CHECKPOINT).exists():
        return {}, 0.0
    try:
        with run.reading(CHECKPOINT):
            arrays, about = read(run, CHECKPOINT)
            if "sha256" in about and about["sha256"] != _digest(arrays):  # format 1 has none
                raise ValueError("it does not match its checksum")
            return arrays, about["seconds"]
    except UserError as error:
        raise UserError(f"{error} Delete that file, and resume to train from the start.") from None


def read_verified(run: Run, file: str) -> tuple[Arrays, dict[str, Any]]:
    """A file of a finished run."""
    run.verify(file, run.finished(), thorough=True)
    arrays, about = read(run, file)
    if not _are_finite(arrays):
        raise ValueError("it holds values that are not numbers")
    return arrays, about


def write(run: Run, file: str, arrays: Arrays, about: dict[str, Any]) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with atomic(run.folder / file) as out:
        out.write(safetensors.numpy.save(contiguous, {"sentilab": json.dumps(about)}))


def read(run: Run, file: str) -> tuple[Arrays, dict[str, Any]]:
    with safetensors.safe_open(run.folder / file, "np") as stored:
        names = stored.keys()
        return {name: stored.get_tensor(name) for name in names}, json.loads(stored.metadata()["sentilab"])


def _are_finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f")


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()
