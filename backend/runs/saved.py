"""The arrays in a run's folder: its model, its test scores and its checkpoint."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import safetensors.numpy

from backend.analysis.metrics import Scores
from backend.errors import UserError
from backend.files import atomic
from backend.models import base
from backend.models.base import Arrays
from backend.models.calibration import Calibration
from backend.models.classifier import Classifier
from backend.runs.run import Run

MODEL, SCORES, CHECKPOINT = "model.safetensors", "scores.safetensors", "checkpoint.safetensors"


def save_model(run: Run, classifier: Classifier) -> None:
    about = {"labels": classifier.labels, "shares": classifier.shares, "calibration": asdict(classifier.calibration)}
    write(run, MODEL, classifier.model.to_arrays(), about)


def load_model(run: Run) -> Classifier:
    """On the CPU, wherever it was trained."""
    run.finished()
    config = run.spec.config
    with run.reading(MODEL):
        arrays, about = read(run, MODEL)
        model, calibration = base.load(config, arrays), Calibration(**about["calibration"])
        return Classifier(about["labels"], config.tokenizer, model, calibration, about["shares"])


def save_scores(run: Run, scores: Scores) -> None:
    arrays = {"truth": scores.truth, "probabilities": scores.probabilities, "lengths": scores.lengths}
    write(run, SCORES, arrays, {"labels": scores.labels})


def load_scores(run: Run) -> Scores:
    run.finished()
    with run.reading(SCORES):
        arrays, about = read(run, SCORES)
        scores = Scores(about["labels"], **arrays)
    if not len(scores):
        raise UserError(f"Run '{run.name}' had too few rows for a test split. Score it on other data with eval.")
    return scores


def write(run: Run, file: str, arrays: Arrays, about: dict[str, Any]) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with atomic(run.folder / file) as out:
        out.write(safetensors.numpy.save(contiguous, {"sentilab": json.dumps(about)}))


def read(run: Run, file: str) -> tuple[Arrays, dict[str, Any]]:
    with safetensors.safe_open(run.folder / file, "np") as stored:
        names = stored.keys()
        return {name: stored.get_tensor(name) for name in names}, json.loads(stored.metadata()["sentilab"])
