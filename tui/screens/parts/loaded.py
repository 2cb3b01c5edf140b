"""What Classify and Runs read from finished runs, kept for the next time. Only threads may load anything."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from backend.progress import Progress
from backend.runs.origin import origin
from backend.runs.run import Run
from tui.watcher import RunInfo

if TYPE_CHECKING:
    from backend.analysis.metrics import Scores
    from backend.data.corpus import Split
    from backend.models.classifier import Classifier

MOST_MODELS = 5
_rows: "dict[object, Split]" = {}  # of one data set, by its fingerprint: all runs on it share their test rows


def still_there(wanted: Iterable[RunInfo | None], runs: Sequence[RunInfo]) -> list[RunInfo]:
    """These runs as they are now, under whichever name. A new run that took over a name is another run."""
    found: list[RunInfo] = []
    for old in filter(None, wanted):
        twins = [info for info in runs if info.created == old.created and (info.created or info.run == old.run)]
        twins.sort(key=lambda info: info.run != old.run)
        found += [info for info in twins[:1] if info not in found]
    return found


def model(info: RunInfo) -> "Classifier":
    return _model(info.run, info.created)


def scores(info: RunInfo) -> "Scores":
    return _scores(info.run, info.created)


def test_rows(info: RunInfo, progress: Progress) -> "Split":
    from backend.runs import evaluate

    known = origin(info.run)
    key = known.fingerprint if known else (info.run, info.created)
    if (rows := _rows.get(key)) is None:
        rows = evaluate.test_rows(info.run, progress)
        _rows.clear()
        _rows[key] = rows
    return rows


@lru_cache(MOST_MODELS)
def _model(run: Run, created: float) -> "Classifier":
    from backend.runs.saved import load_model

    return load_model(run)


@lru_cache(4)
def _scores(run: Run, created: float) -> "Scores":
    from backend.runs.saved import load_scores

    return load_scores(run)
