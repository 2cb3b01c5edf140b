"""The Classify screen's questions to a run. They are asked on threads, where loading a model holds up no key."""

import random
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress
from sentilab.tui.screens.classify.predictions import Verdict
from sentilab.tui.state import run_cache
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.chart import preload_plotext

if TYPE_CHECKING:
    from sentilab.backend.analysis.explain import Explanation
    from sentilab.backend.models.classifier import Classifier


@dataclass(frozen=True)
class Reasons:
    explanation: "Explanation"
    trace: list[tuple[int, dict[str, float]]]
    characters: int  # from the start of the text, that these cover


def verdicts(runs: list[RunInfo], text: str, progress: Progress) -> list[Verdict]:
    found = []
    for info in runs:
        progress(f"Asking {info.run.name}", None)
        try:
            classifier = _model(info)
        except UserError as error:
            found.append(Verdict(info.run.name, problem=str(error)))
            continue
        answer = classifier.predict([text])
        shares = dict(zip(classifier.labels, answer.probabilities[0].tolist(), strict=True))
        found.append(Verdict(info.run.name, classifier.verdicts(answer)[0], shares, asked=bool(text.strip())))
    return found


def reasons(info: RunInfo, text: str, progress: Progress) -> Reasons:
    from sentilab.backend.analysis.explain import explain, quick_part, trace

    preload_plotext()
    classifier = _model(info)
    text = quick_part(classifier, text)
    explanation = explain(classifier, text)
    progress("Reading word by word", None)
    return Reasons(explanation, trace(classifier, text) if explanation.label else [], len(text))


def random_test_text(info: RunInfo, progress: Progress) -> tuple[str, str]:
    scores, rows = run_cache.scores(info), run_cache.test_rows(info, progress)
    row = random.choice((rows.indices >= 0).nonzero()[0])
    return rows.text(row) or "", scores.labels[scores.truth[row]]


def _model(info: RunInfo) -> "Classifier":
    from sentilab.backend.analysis.explain import prepare_for_typing

    prepare_for_typing(classifier := run_cache.model(info))
    return classifier
