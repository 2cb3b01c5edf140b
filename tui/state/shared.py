"""All that a screen knows of the app."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from textual.app import App
from textual.message import Message
from textual.reactive import var

from sentilab.backend.data.source import Source
from sentilab.backend.runs.run import Run
from sentilab.tui.plain import printable
from sentilab.tui.state.jobs import BackgroundJobs
from sentilab.tui.state.labelling import LabellingOptions
from sentilab.tui.state.navigation import Destination
from sentilab.tui.state.run_info import LogSnapshot, RunInfo, still_there
from sentilab.tui.state.watcher import Watcher

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus


class SharedState(App[None]):
    """Any screen may set `device`, and call `choose_run`. `Page` turns changes into method calls."""

    @dataclass
    class NavigationRequested(Message):
        destination: Destination

    requested_source: var[Source | None] = var(None, always_update=True)  # the Data screen opens it
    corpus: "var[Corpus | None]" = var(None, always_update=True)  # None until loaded
    opening: var[Source | None] = var(None)  # the source that is being loaded
    device: var[str] = var("auto")  # for `sentilab.backend.training.placement.place`
    runs: var[tuple[RunInfo, ...]] = var(())  # newest first; call `watcher.rescan()` after changing one
    logs: var[dict[Run, LogSnapshot]] = var(dict)  # of the live runs, and the one given to `watcher.follow`
    chosen_run: var[Run | None] = var(None)  # the run that Classify asks
    ascii_only: var[bool] = var(False)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.jobs, self.labelling = BackgroundJobs(), LabellingOptions()
        self._wanted: RunInfo | Run | None = None  # a Run until the watcher has seen it
        self.watcher = Watcher(
            on_runs=lambda runs: self.call_later(self._take_runs, runs),
            on_logs=lambda logs: self.call_later(setattr, self, "logs", logs),
        )

    def on_ready(self) -> None:
        self.watcher.rescan()
        self.watcher.start()

    def on_unmount(self) -> None:
        self.watcher.close()
        self.jobs.drop_all()

    def notify(self, message: str, *, title: str = "", **options: Any) -> None:
        """Message and title are always shown as plain text."""
        options["markup"] = False
        super().notify(printable(message, multiline=True), title=printable(title), **options)

    def navigate(self, destination: Destination) -> None:
        """Switch to another screen, and tell it what to show."""
        self.post_message(self.NavigationRequested(destination))

    def open_source(self, source: Source) -> None:
        """Have the Data screen open a data set, without going there."""
        self.requested_source = source

    def info(self, run: Run | None) -> RunInfo | None:
        return next((info for info in self.runs if info.run == run), None)

    def choose_run(self, run: Run) -> None:
        """The user's choice, which may still be in training. It holds until they open other data."""
        self._wanted = self.info(run) or run
        self._settle_choice()

    def watch_corpus(self, before: "Corpus | None", after: "Corpus | None") -> None:
        if before is not None:
            self._wanted = None
        self._settle_choice()

    def _take_runs(self, runs: tuple[RunInfo, ...]) -> None:
        self.runs = runs
        self._settle_choice()

    def _settle_choice(self) -> None:
        """The user's choice; or else the open data's best run on validation; or else the newest."""
        finished = [info for info in self.runs if info.can_classify]
        if isinstance(self._wanted, Run):
            self._wanted = self.info(self._wanted) or self._wanted
        wanted = still_there([self._wanted], finished) if isinstance(self._wanted, RunInfo) else []
        on_this_data = sorted((info for info in finished if info.is_on(self.corpus)), key=_validation, reverse=True)
        self.chosen_run = next((info.run for info in (*wanted, *on_this_data, *finished)), None)


def _validation(info: RunInfo) -> float:
    if info.result is None or info.result.validation_score is None:
        return 0.0
    return info.result.validation_score
