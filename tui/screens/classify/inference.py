"""The Classify screen's background work. It runs on threads, so that loading a model delays no key press."""

import random
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress
from sentilab.tui.plain import label_list
from sentilab.tui.screens.classify.predictions import RunPrediction
from sentilab.tui.state import run_cache
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.chart import preload_plotext

if TYPE_CHECKING:
    from sentilab.backend.evaluation.explain import Explanation


@dataclass(frozen=True)
class ExplainedText:
    """Which words decided a prediction, and the probabilities after each word."""

    explanation: "Explanation"
    trace: list[tuple[int, dict[str, float]]]
    characters: int  # from the start of the text, that these cover


def predictions(runs: list[RunInfo], text: str, progress: Progress) -> list[RunPrediction]:
    from sentilab.backend.serving.predictor import answers

    found = []
    for info in runs:
        progress(f"Classifying with {info.run.name}", None)
        try:
            classifier = run_cache.model(info)
        except UserError as error:
            found.append(RunPrediction(info.run.name, problem=str(error)))
            continue
        [answer] = answers(classifier, [text])
        probabilities, tags = answer["probabilities"], answer.get("labels")
        likeliest = max(probabilities, key=probabilities.get) if answer["confidence"] else None
        remarks = ["accepted" if answer["accepted"] else "not accepted"] * bool(classifier.threshold)
        remarks += ["unfamiliar"] * answer["unfamiliar"]
        label = answer.get("label", likeliest)
        found.append(
            RunPrediction(
                info.run.name, label, probabilities, bool(text.strip()), "", tags, answer["confidence"], remarks
            )
        )
    return found


def attribution(info: RunInfo, text: str, progress: Progress) -> ExplainedText | None:
    """None for a model that cannot explain itself."""
    from sentilab.backend.evaluation.explain import explain, quick_part, trace
    from sentilab.backend.models.base import Explains

    preload_plotext()
    classifier = run_cache.model(info)
    if not isinstance(classifier.model, Explains):
        return None
    text = quick_part(classifier, text)
    explanation = explain(classifier, text)
    progress("Reading word by word", None)
    return ExplainedText(explanation, trace(classifier, text) if explanation.label else [], len(text))


def random_test_text(info: RunInfo, progress: Progress) -> tuple[str, str]:
    scores, rows = run_cache.scores(info), run_cache.test_rows(info, progress)
    row = random.choice((rows.indices >= 0).nonzero()[0])
    return rows.text(row) or "", label_list(scores.names(scores.truth[row]))
