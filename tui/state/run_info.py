"""Immutable snapshots of a run and its log, which the watcher thread hands to the screens."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.runs.events import Follower, Stage
from sentilab.backend.runs.run import LIVE, Result, Run, State
from sentilab.backend.wording import percent

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus


@dataclass(frozen=True)
class RunInfo:
    """A run as last seen. Its `run.spec` is already read, unless the status is "damaged"."""

    run: Run
    state: State
    result: Result | None
    label_column: str | None = None
    interim_model: int | None = None  # when an unfinished run last saved its best model so far

    @property
    def live(self) -> bool:
        return self.state.status in LIVE

    @property
    def can_classify(self) -> bool:
        return bool(self.result or self.interim_model)

    @property
    def created(self) -> float:
        return 0.0 if self.state.status == "damaged" else self.run.spec.created

    @property
    def data(self) -> str:
        """Its data and label column, in a few words."""
        name = self.run.spec.source.name
        return f"{name}: {self.label_column}" if self.label_column else name

    def is_on(self, corpus: "Corpus | None") -> bool:
        """Whether it was trained on this data, and for the same label."""
        if corpus is None or self.state.status == "damaged":
            return False
        ours, theirs = self.run.spec.source, corpus.source
        same_label = self.label_column in (None, corpus.label_column)
        return same_label and (ours.data, ours.config) == (theirs.data, theirs.config)

    def picker_row(self, ticked: bool) -> tuple[str, ...]:
        """Its row in a list to choose from: a tick, name, model, data and accuracy."""
        spec, accuracy = self.run.spec, self.result.test_score if self.result else None
        return "✓" if ticked else "", self.run.name, spec.model, self.data, percent(accuracy)


def still_there(wanted: Iterable[RunInfo | None], runs: Sequence[RunInfo]) -> list[RunInfo]:
    """These runs as they are now, under whichever name. A new run that took over a name is another run."""
    found: list[RunInfo] = []
    for old in filter(None, wanted):
        matches = [info for info in runs if info.created == old.created and (info.created or info.run == old.run)]
        matches.sort(key=lambda info: info.run != old.run)
        found += [info for info in matches[:1] if info not in found]
    return found


@dataclass(frozen=True)
class LogSnapshot:
    """A copy of what a `Follower` knows, which the interface can read while the thread goes on."""

    stages: tuple[Stage, ...]
    stage: str
    done: float | None
    rate: float | None
    seconds_left: float | None
    memory: int | None
    device: str | None
    epochs: float | None
    curves: dict[tuple[str, str], list[tuple[float, float]]]
    leaderboard: tuple[Candidate, ...]
    metric: str

    @classmethod
    def of(cls, log: Follower) -> "LogSnapshot":
        stages = tuple(replace(stage) for stage in log.stages)
        curves = {key: curve.points() for key, curve in log.curves.items()}
        pace = log.done, log.rate, log.seconds_left
        return cls(stages, log.stage, *pace, log.memory, log.device, log.epochs, curves, log.leaderboard, log.metric)
