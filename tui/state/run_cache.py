"""What Classify and Runs read from finished runs, kept for the next time. Only threads may load anything."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from sentilab.backend.progress import Progress
from sentilab.backend.runs.origin import origin
from sentilab.backend.runs.run import Run
from sentilab.tui.state.run_info import RunInfo

if TYPE_CHECKING:
    from sentilab.backend.models.classifier import Classifier
    from sentilab.backend.runs.rows import ScoredRows
    from sentilab.backend.targets.metrics import Scores

MOST_MODELS = 5
_rows: "dict[object, ScoredRows]" = {}  # of one data set: runs with the same one share their test rows


def model(info: RunInfo) -> "Classifier":
    """With the threshold as it is now."""
    from sentilab.backend.runs.saved import load_threshold

    return replace(_model(info.run, info.created, info.interim_model), threshold=load_threshold(info.run))


def scores(info: RunInfo) -> "Scores":
    return _scores(info.run, info.created)


def test_rows(info: RunInfo, progress: Progress) -> "ScoredRows":
    from sentilab.backend.runs import rows

    known, spec = origin(info.run), info.run.spec
    key = (known.fingerprint, known.groups, spec.split_method, spec.source) if known else (info.run, info.created)
    if (found := _rows.get(key)) is None:
        found = rows.test_rows(info.run, progress)
        _rows.clear()
        _rows[key] = found
    return found


@lru_cache(MOST_MODELS)
def _model(run: Run, created: float, interim_model: int | None) -> "Classifier":
    from sentilab.backend.runs.saved import load_model

    return load_model(run)


@lru_cache(4)
def _scores(run: Run, created: float) -> "Scores":
    from sentilab.backend.runs.saved import load_scores

    return load_scores(run)
