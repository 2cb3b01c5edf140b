"""Choosing between the target types."""

from typing import Any

import numpy as np

from sentilab.backend.targets.base import Target
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.targets.multi_label import MultiLabel
from sentilab.backend.targets.single_label import SingleLabel
from sentilab.backend.targets.tag_scores import TagScores


def target_for(y: np.ndarray, labels: list[str], label_type: str = "str") -> Target:
    return SingleLabel(labels, label_type) if y.ndim == 1 else MultiLabel(labels, label_type)


def stored_target(stored: dict[str, Any]) -> Target:
    if "thresholds" in stored:
        return MultiLabel(stored["labels"], stored["label_type"], stored["thresholds"], stored["at_least_one"])
    return SingleLabel(stored["labels"], stored["label_type"])


def stored_scores(labels: list[str], known: int, arrays: dict[str, np.ndarray]) -> Scores:
    arrays = {"familiarity": np.ones(len(arrays["truth"]), np.float32), **arrays}
    return (TagScores if "answers" in arrays else Scores)(labels, known, **arrays)
