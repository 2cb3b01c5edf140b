"""The Runs screen."""

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical

from sentilab.backend.runs.run import RESUMABLE, Run
from sentilab.backend.training import launch
from sentilab.tui.frame.page import Page
from sentilab.tui.screens.runs import files as run_files
from sentilab.tui.screens.runs.compare import CompareView
from sentilab.tui.screens.runs.confusion import ConfusionGrid, ConfusionView
from sentilab.tui.screens.runs.curves import CurvesView
from sentilab.tui.screens.runs.mistakes import MistakesView
from sentilab.tui.screens.runs.model import ModelView
from sentilab.tui.screens.runs.reliability import ReliabilityView
from sentilab.tui.screens.runs.scores import ScoresView
from sentilab.tui.screens.runs.table import RunTable
from sentilab.tui.screens.runs.text_list import TextList
from sentilab.tui.screens.runs.threshold import ThresholdView
from sentilab.tui.screens.runs.view import RunSelection, RunView, ViewTabs
from sentilab.tui.state.navigation import ClassifyText, TrainAgain, WatchRun
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.empty import Empty
from sentilab.tui.widgets.rows import RowList
from sentilab.tui.widgets.text import key_hints

PAIRED_FROM = 44  # lines: a screen this high shows two views at once


class RunsScreen(Page):
    """Every run, and below it how well the one under the cursor did on its test split. Left and right change the
    view, Enter goes into it and Esc comes back. Mark runs with Space to overlay their curves or to compare."""

    DEFAULT_CSS = """
    RunsScreen #browser { display: none; }
    RunsScreen #runs { max-height: 6; }
    RunsScreen.-tall #runs { max-height: 11; }
    RunsScreen.-crowded #runs { max-height: 4; }
    RunsScreen.-short.-inside #runs { max-height: 2; }
    RunsScreen RunView { display: none; }
    RunsScreen.-paired ScoresView.-few { height: 13; }
    RunsScreen.-paired ConfusionView.-few { height: 12; }
    """
    AUTO_FOCUS = "#runs"
    BINDINGS = [
        Binding("escape", "leave", "Back", tooltip="Go back to the table of runs"),
        Binding("escape", "back", show=False),
        Binding("v,right", "step(1)", "View", tooltip="Show the next view of the run"),
        Binding("V,left", "step(-1)", "Previous view", tooltip="Show the view before", show=False),
        Binding("r", "resume", "Resume", tooltip="Continue a stopped or interrupted run"),
        Binding("w", "watch", "Watch", tooltip="Watch a live run on the Train screen"),
        Binding("x", "all_mistakes", "All mistakes", tooltip="List all mistakes, not one cell's rows"),
        Binding("f", "fix", "Fix", tooltip="Fix, confirm or drop the mistakes on the Label screen"),
        Binding("e", "export", "Export", tooltip="Write the run's mistakes to a file"),
        Binding("space", "mark", "Mark", tooltip="Mark the run, to overlay its curves or compare with it"),
        Binding("m", "curves('smoothing')", "Smooth", tooltip="Curves: change the smoothing"),
        Binding("l", "curves('log_scale')", "Log", tooltip="Curves: put the loss on a log scale, or back"),
        Binding("p", "curves('split')", "Split", tooltip="Overlaid curves: validation or training"),
        Binding("a", "curves('metric')", "Loss/accuracy", tooltip="Curves on a narrow screen: loss or accuracy"),
        Binding("s", "sort", "Sort", tooltip="Sort the table by a column"),
        Binding("c", "classify", "Classify", tooltip="Type a text for this run"),
        Binding("d", "delete", "Delete", tooltip="Delete the run, after confirming"),
        Binding("n", "rename", "Rename", tooltip="Give the run another name"),
        Binding("t", "train_again", "Train again", tooltip="Fill the Train screen with this run's settings"),
    ]

    _view = 0
    _selection: RunSelection | None = None
    _left_with: Run | None = None  # the chosen run when the screen was last seen

    def compose_body(self) -> ComposeResult:
        self.table, self.mistakes, self.curves = RunTable(), MistakesView(), CurvesView()
        self.views: list[RunView] = [
            *(ScoresView(), ReliabilityView()),
            *(ConfusionView(), self.mistakes),
            *(self.curves, ModelView()),
            *(ThresholdView(), CompareView()),
        ]
        yield Empty("No run yet", key_hints(("3", "opens the Train screen, where t trains one")), id="no-run")
        with Vertical(id="browser"):
            yield self.table
            yield ViewTabs()
            yield from self.views

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "leave":
            return self._inside
        if not (info := self.table.current):
            return action.startswith("app.") or action in ("search", "back")
        if action == "curves":
            useful = {"split": len(self.curves.logs) > 1, "metric": self.has_class("-narrow")}
            return self.curves.filled and useful.get(str(parameters[0]), True)
        return {
            "resume": info.state.status in RESUMABLE,
            "watch": info.live,
            "all_mistakes": self.mistakes.filled and bool(self.mistakes.cell),
            **dict.fromkeys(("export", "fix"), self.mistakes.filled),
            "mark": info.state.status != "damaged" and len(self.table.runs) > 1,
            "sort": len(self.table.runs) > 1,
            "classify": info.can_classify,
            "delete": not info.live,
            "rename": not info.live,
            "train_again": info.state.status != "damaged" and info.run.spec.config.is_trainable,
        }.get(action, True)

    def shows_run(self, run: Run) -> bool:
        return self.table.current is not None and self.table.current.run == run

    # The table

    def runs_changed(self) -> None:
        runs, first = self.app.runs, not self.table.runs
        self.query_one("#no-run").display, self.query_one("#browser").display = not runs, bool(runs)
        self.table.show(runs, self.app.info(self.app.chosen_run) if first else None)
        if runs and first:
            self.set_focus(self.table.rows)
        self.refresh_bindings()

    def logs_changed(self) -> None:
        if self.curves.filled:
            self.curves.plot()

    def on_screen_resume(self) -> None:
        if self.app.chosen_run != self._left_with:
            self.table.show(self.app.runs if self.table.runs else (), self.app.info(self.app.chosen_run))

    def on_screen_suspend(self) -> None:
        self._left_with = self.app.chosen_run

    def on_resize(self) -> None:
        self.set_class(self._at_once > 1, "-paired")
        self.call_later(self.runs_changed)
        self.call_later(self.logs_changed)

    @on(RowList.Highlighted, "#runs")
    def _highlighted(self) -> None:
        info = self._info
        if info.result and self._selection and self._selection.info.run != info.run:  # moved to, and so chosen
            self.app.choose_run(info.run)
        self._show()

    def action_mark(self) -> None:
        self.table.toggle_mark()

    def action_sort(self) -> None:
        self.table.ask_order()

    # The run under the cursor

    @property
    def _info(self) -> RunInfo:
        assert self.table.current
        return self.table.current

    def action_rename(self) -> None:
        run_files.rename(self, self._info)

    def action_delete(self) -> None:
        run_files.delete(self, self._info)

    def action_fix(self) -> None:
        self.mistakes.query_one(TextList).fix()

    def action_export(self) -> None:
        run_files.export_mistakes(self, self._info)

    def action_classify(self) -> None:
        self.app.navigate(ClassifyText(self._info.run))

    def action_train_again(self) -> None:
        self.app.navigate(TrainAgain(self._info.run.spec))

    def action_watch(self) -> None:
        self.app.navigate(WatchRun(self._info.run))

    def action_resume(self) -> None:
        run = self._info.run
        self.work(
            "Resuming",
            lambda progress: launch.resume(run, progress).in_background(),
            lambda _: self.app.watcher.rescan(),
        )

    # Its views

    @property
    def _inside(self) -> bool:
        return self.focused not in (None, self.table.rows)

    @property
    def _at_once(self) -> int:
        return 2 if self.size.height >= PAIRED_FROM else 1

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.set_class(self._inside, "-inside")

    def action_leave(self) -> None:
        self.set_focus(self.table.rows)

    def action_step(self, by: int) -> None:
        pages = range(0, len(self.views), self._at_once)
        self.action_view(pages[(self._view // self._at_once + by) % len(pages)])

    def action_view(self, position: int) -> None:
        self._view = position
        self.set_focus(self.table.rows)
        self._show()

    def action_curves(self, option: str) -> None:
        self.curves.change(option)

    def action_all_mistakes(self) -> None:
        if self._selection:
            self.mistakes.narrow(None, self._selection)

    @on(RowList.Selected, "#runs")
    def _enter(self) -> None:
        self.views[self._view].enter()

    @on(ConfusionGrid.Opened)
    def _open_cell(self, event: ConfusionGrid.Opened) -> None:
        if self._selection:
            self.mistakes.narrow(event.cell, self._selection)
            self.action_view(self.views.index(self.mistakes))
            self.mistakes.enter()

    def _show(self) -> None:
        if not (info := self.table.current):
            return
        self._selection = RunSelection(info, tuple(self.table.marked))
        for position, view in enumerate(self.views):
            view.display = position // self._at_once == self._view // self._at_once
            if view.display:
                view.present(self._selection)
        self.set_class(self._at_once == 1 and self.views[self._view].NEEDS_ROOM, "-crowded")
        self.query_one(ViewTabs).show(self.views)
        self.refresh_bindings()
