"""What the screens share."""

from typing import TYPE_CHECKING, Any

from textual.app import App
from textual.reactive import var

from backend.data.source import Source
from backend.runs.run import Run
from tui.jobs import Jobs
from tui.plain import printable
from tui.watcher import Reading, RunInfo, Watcher

if TYPE_CHECKING:
    from backend.data.corpus import Corpus


class SharedState(App[None]):
    """Any screen may set `device` and `chosen_run`. `tui.screens.base.Page` turns changes into method calls."""

    corpus: "var[Corpus | None]" = var(None, always_update=True)  # None until loaded
    opening: var[Source | None] = var(None)  # the source that is being loaded
    device: var[str] = var("auto")  # for `backend.training.devices.choose`
    runs: var[tuple[RunInfo, ...]] = var(())  # newest first; call `watcher.look()` after changing one
    logs: var[dict[Run, Reading]] = var(dict)  # of the live runs, and the one given to `watcher.follow`
    chosen_run: var[Run | None] = var(None)  # the finished run that was last finished or chosen
    ascii_only: var[bool] = var(False)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.jobs = Jobs()
        self.watcher = Watcher(
            on_runs=lambda runs: self.call_later(self._take_runs, runs),
            on_logs=lambda logs: self.call_later(setattr, self, "logs", logs),
        )

    def on_ready(self) -> None:
        self.watcher.look()
        self.watcher.start()

    def on_unmount(self) -> None:
        self.watcher.close()
        self.jobs.drop_all()

    def notify(self, message: str, *, title: str = "", **options: Any) -> None:
        """Message and title are always shown as plain text."""
        options["markup"] = False
        super().notify(printable(message, multiline=True), title=printable(title), **options)

    def info(self, run: Run | None) -> RunInfo | None:
        return next((info for info in self.runs if info.run == run), None)

    def _take_runs(self, runs: tuple[RunInfo, ...]) -> None:
        finished_before = {info.created for info in self.runs if info.result}  # a new name makes no new run
        finished = [info for info in runs if info.result]
        fresh = [info.run for info in finished if info.created not in finished_before]
        chosen = self.info(self.chosen_run)
        kept = [
            info.run for info in finished if info.run == self.chosen_run or info.created == (chosen and chosen.created)
        ]
        self.runs = runs
        self.chosen_run = next(iter([*fresh, *kept, *(info.run for info in finished)]), None)
