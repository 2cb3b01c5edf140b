"""The Train screen."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical

from sentilab.backend.devices import survey
from sentilab.backend.models.registry import CLASSICS, PRESETS
from sentilab.backend.runs.run import LIVE, RESUMABLE, Instruction, Run, Spec
from sentilab.backend.training import launch, reproduce
from sentilab.backend.wording import percent
from sentilab.tui.frame.page import Page
from sentilab.tui.screens.train.dashboard import CURVES, RECIPES, STAGES, RunDashboard
from sentilab.tui.screens.train.devices import pick_device
from sentilab.tui.screens.train.form import SettingsForm
from sentilab.tui.state.navigation import Destination, TrainAgain, WatchRun
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.dialogs import Confirm, Pick
from sentilab.tui.widgets.empty import Empty
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.run_format import status_label
from sentilab.tui.widgets.text import key_hints

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus

RUN_COLUMNS = [Column(), Column(width=11, right=True)]


class TrainScreen(Page):
    """Train a model on the open data and watch it learn. A run has a process of its own, so it continues if you
    quit or the SSH connection drops. Runs from other terminals show here too. Training curves are smoothed."""

    DEFAULT_CSS = """
    TrainScreen #side { width: 31; }
    TrainScreen.-wide #side { width: 38; }
    TrainScreen #runs { height: 12; padding: 0; }
    TrainScreen.-short #runs { display: none; }
    TrainScreen RunDashboard { width: 1fr; display: none; }
    TrainScreen.-wide #curves { layout: horizontal; }
    """
    AUTO_FOCUS = "#settings"
    BINDINGS = [
        Binding("t", "start", "Train", tooltip="Start a run with these settings"),
        Binding("p", "request('pause')", "Pause", tooltip="Pause the run"),
        Binding("p", "request('go')", "Continue", tooltip="Continue a paused run"),
        Binding("s", "request('stop')", "Stop", tooltip="Stop the run, and keep its checkpoint"),
        Binding("S", "stop_all", "Stop all", tooltip="Stop every run that is training or queued"),
        Binding("r", "resume", "Resume", tooltip="Continue a stopped or interrupted run"),
        Binding("m", "model", "Model", tooltip="Choose the model"),
        Binding("d", "device", "Device", tooltip="Choose the device, by free memory and load"),
        Binding("w", "choose_run", "Watch", tooltip="Choose the run to watch, also from other terminals"),
        Binding("v", "next_view", "View", tooltip="On a small screen: curves, stages or the recipes' table"),
        Binding("c", "reproduce", "Classics", tooltip="Reproduce the ten classic recipes on this data"),
    ]

    watched: Run | None = None
    _view = ""  # the one that a small screen shows, if the run has it; or else its first
    _recipes: Sequence[reproduce.RecipeResult] = ()
    _was_live: frozenset[Run] = frozenset()

    def compose_body(self) -> ComposeResult:
        self.form = SettingsForm()
        with Horizontal():
            with Vertical(id="side"):
                yield self.form
                yield Panel("Runs", RowList(RUN_COLUMNS, empty="None yet", click_selects=True), id="runs")
            yield Empty(classes="panel", id="no-run")
            yield RunDashboard()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        info = self.app.info(self.watched)
        state = info.state.status if info else None
        if action == "request":
            return state in {"pause": ("running",), "go": ("paused",)}.get(str(parameters[0]), LIVE)
        return {
            "resume": state in RESUMABLE,
            "choose_run": len(self.app.runs) > 1,
            "next_view": not self._large and len(self._views()) > 1,
            "stop_all": sum(info.live for info in self.app.runs) > 1,
        }.get(action, True)

    def shows_run(self, run: Run) -> bool:
        return True

    def receive(self, destination: Destination) -> None:
        if isinstance(destination, WatchRun):
            self._watch(destination.run)
        elif isinstance(destination, TrainAgain):
            self.form.fill(destination.spec)
            if not self.app.corpus or self.app.corpus.source.absolute() != destination.spec.source:
                self.app.open_source(destination.spec.source)

    # Starting and steering

    @on(SettingsForm.Start)
    def action_start(self) -> None:
        if corpus := self._corpus():
            form = self.form
            spec, name = Spec(form.model, form.config, corpus.source, form.seed, self.app.device), form.run_name or None
            self.work("Starting", lambda _: launch.start([spec], name, corpus).in_background()[0], self._started)

    def _started(self, run: Run) -> None:
        self.form.run_name = ""  # it is taken now
        self.form.show()
        self.app.choose_run(run)
        self._watch(run)

    def action_resume(self) -> None:
        if run := self.watched:
            self.app.choose_run(run)
            device = None if self.app.device == "auto" else self.app.device
            self.work(
                "Resuming",
                lambda progress: launch.resume(run, progress, device).in_background(),
                lambda _: self.app.watcher.rescan(),
            )

    def action_reproduce(self) -> None:
        def queue(corpus: "Corpus", device: str, yes: str | None) -> None:
            if yes:
                specs, watch = reproduce.recipes(corpus.source, device), partial(self._watch, view=RECIPES)
                self.work("Starting", lambda _: launch.start(specs, corpus=corpus).in_background()[0], watch)

        if corpus := self._corpus():
            question = f"Train all {len(CLASSICS)} classic recipes on this data? On IMDB that takes some minutes."
            self.app.push_screen(Confirm("Reproduce", question, "Train them"), partial(queue, corpus, self.app.device))

    def action_request(self, instruction: Instruction) -> None:
        self._request([self.watched] if self.watched else [], instruction)

    def action_stop_all(self) -> None:
        self._request([info.run for info in self.app.runs if info.live], "stop")

    def action_model(self) -> None:
        self.form.choose_model()

    @on(SettingsForm.ChooseDevice)
    def action_device(self) -> None:
        self.work("Looking at the devices", lambda _: survey(), partial(pick_device, self.app))

    def _corpus(self) -> "Corpus | None":
        if self.app.opening:
            self.app.notify("The data is still being read. Try again when it is open.", severity="warning")
        elif self.app.corpus:
            return self.app.corpus
        else:
            self.app.notify("No data is open. Press 1 to choose some.", severity="warning")
        return None

    def _request(self, runs: list[Run], instruction: Instruction) -> None:
        try:
            for run in runs:
                run.request(instruction)
        except OSError as error:
            self.show_error(error)
        self.app.watcher.rescan()

    # Watching

    def corpus_changed(self) -> None:
        self._show()

    def device_changed(self) -> None:
        self.form.device = self.app.device
        self.form.show()

    def runs_changed(self) -> None:
        """Keep to a live run. From any other, move on to one that has come alive since, if there is one."""
        runs, current = self.app.runs, self.app.info(self.watched)
        active = [info.run for info in runs if info.state.status in ("running", "paused")]
        newly_active = [run for run in active if run not in self._was_live]
        self._was_live = frozenset(active)
        table = self.query_one("#runs RowList", RowList)
        table.set_rows([_run_row(info) for info in runs], table.cursor)
        if newly_active and not (current and current.live):
            self._watch(newly_active[0], self._view)
        elif runs and not (self.watched and self.watched.folder.exists()):
            self._watch(runs[0].run)
        else:
            self._watch(self.watched, self._view)

    def logs_changed(self) -> None:
        self._show()

    def on_resize(self) -> None:
        self.call_later(self._show)

    def action_choose_run(self) -> None:
        runs = sorted(self.app.runs, key=lambda info: not info.live)
        cursor = next((at for at, info in enumerate(runs) if info.run == self.watched), 0)
        pick = Pick("Watch a run", RUN_COLUMNS, [_run_row(info) for info in runs], cursor)
        self.app.push_screen(pick, lambda at: None if at is None else self._choose(runs[at]))

    @on(RowList.Selected, "#runs RowList")
    def _run_selected(self, event: RowList.Selected) -> None:
        if event.index < len(self.app.runs):
            self._choose(self.app.runs[event.index])

    def action_next_view(self) -> None:
        views = self._views()
        self._view = views[(views.index(self._small_view(views)) + 1) % len(views)]
        self._show()

    def _choose(self, info: RunInfo) -> None:
        if info.result:
            self.app.choose_run(info.run)
        self._watch(info.run)

    def _watch(self, run: Run | None, view: str = "") -> None:
        if (info := self.app.info(run)) and not (table := self.query_one("#runs RowList", RowList)).has_focus:
            table.move_to(self.app.runs.index(info))
        self.watched, self._view = run, view
        self.app.watcher.follow(run)
        self._tabulate()
        self._show()

    @property
    def _large(self) -> bool:
        return self.has_class("-wide", "-tall")

    def _views(self) -> list[str]:
        """What there is to see of the watched run. Until it has a curve, that is its stages."""
        log = self.app.logs.get(self.watched) if self.watched else None
        views = [CURVES, STAGES] if log and any(log.curves.values()) else [STAGES]
        if log and log.leaderboard:
            views.reverse()  # it comes with the stages
        if len(self._recipes) > 1:
            views.append(RECIPES)
        return views

    def _small_view(self, views: list[str]) -> str:
        return self._view if self._view in views else views[0]

    def _tabulate(self) -> None:
        """If the watched run is a classic recipe, list the newest run of each recipe and seed on its data."""

        def show(rows: list[reproduce.RecipeResult]) -> None:
            self._recipes = rows
            self._show()

        classic = [info.run for info in self.app.runs if info.state.status != "damaged" and _is_classic(info.run.spec)]
        source = next((run.spec.source for run in classic if run == self.watched), None)
        newest = {(run.spec.model, run.spec.seed): run for run in reversed(classic) if run.spec.source == source}
        runs = sorted(newest.values(), key=lambda run: run.spec.created)
        self.work("Reading the recipes' results", lambda _: reproduce.rows(runs), show)

    def _show(self) -> None:
        info, dashboard, advice = (
            self.app.info(self.watched),
            self.query_one(RunDashboard),
            self.query_one("#no-run", Empty),
        )
        if info:
            views = self._views()
            views = views if self._large else [self._small_view(views)]
            dashboard.show(info, self.app.logs.get(info.run), self._recipes, views)
        elif self.watched and self.watched.folder.exists():
            return  # just started, and about to be seen
        elif self.app.corpus:
            advice.say(
                "No run yet", key_hints(("t", "train with these settings"), ("m", "choose a model"), between="\n")
            )
        else:
            advice.say("No run yet", key_hints(("1", "opens the Data screen, where you choose data")))
        dashboard.display, advice.display = bool(info), not info
        self.refresh_bindings()


def _is_classic(spec: Spec) -> bool:
    return spec.model in CLASSICS and spec.config == PRESETS[spec.model].config


def _run_row(info: RunInfo) -> TableRow:
    return info.run.name, percent(info.result.test_score) if info.result else status_label(info)
