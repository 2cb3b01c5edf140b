"""The Classify screen."""

from collections.abc import Callable, Sequence
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from sentilab.backend.errors import describe
from sentilab.backend.progress import Cancelled
from sentilab.tui.frame.page import Page
from sentilab.tui.screens.classify import inference
from sentilab.tui.screens.classify.editor import Editor
from sentilab.tui.screens.classify.history import History
from sentilab.tui.screens.classify.importing import ask_for_model
from sentilab.tui.screens.classify.inference import ExplainedText
from sentilab.tui.screens.classify.predictions import (
    LabelTable,
    Probabilities,
    RunPrediction,
    curves,
    legend,
    phrase_rows,
    shades,
)
from sentilab.tui.state import run_cache
from sentilab.tui.state.navigation import ClassifyText, Destination
from sentilab.tui.state.run_info import RunInfo, still_there
from sentilab.tui.widgets.chart import Chart
from sentilab.tui.widgets.dialogs import Pick
from sentilab.tui.widgets.empty import Empty
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList
from sentilab.tui.widgets.text import key_hints, muted, safe

CLASSIFYING, EXPLAINING, SAMPLING = "Classifying", "Explaining the prediction", "Reading the test texts"
RUN_COLUMNS = [Column(width=1), Column("Run"), Column("Model"), Column("Data"), Column("Accuracy", 8, right=True)]


class ClassifyScreen(Page):
    """Type or paste a text, and see its label as you type. A word is shaded by the label that it pushes towards:
    underlined for the prediction, in italics for the runner-up, bold where it pushes hardest, and struck out if the
    model does not know it. Press Esc before a number key."""

    DEFAULT_CSS = """
    ClassifyScreen #bench { display: none; }
    ClassifyScreen #side { width: 33; }
    ClassifyScreen.-wide #side { width: 30%; }
    ClassifyScreen Editor { height: 3fr; }
    ClassifyScreen Chart { height: 2fr; }
    ClassifyScreen #prediction, ClassifyScreen #beside { height: auto; }
    ClassifyScreen #problem { color: $error; display: none; }
    ClassifyScreen #phrases LabelTable { height: 1fr; }
    ClassifyScreen History { display: none; }
    ClassifyScreen.-tall History { display: block; }
    ClassifyScreen.-tall #phrases { max-height: 14; }
    """
    AUTO_FOCUS = ""  # the box takes the keys on arrival, but not again after each dialog
    BINDINGS = [
        Binding("escape", "leave", "Leave box", tooltip="Leave the text box, so that 1 to 7, ? and q work"),
        Binding("escape", "back", show=False),
        Binding("enter,i", "type", "Type", tooltip="Go back into the text box"),
        Binding("ctrl+r,r", "random", "Random", tooltip="Take a random text from the run's test split"),
        Binding("ctrl+n,n", "new", "New", tooltip="Start a new text; the old one goes to the history"),
        Binding("ctrl+o,o", "choose_run", "Run", tooltip="Choose the run that classifies"),
        Binding("ctrl+s,s", "beside", "Side by side", tooltip="Add or remove a run to compare with"),
        Binding("m", "import", "Import", tooltip="Make a run of a ready classifier, from the hub or a folder"),
        Binding("ctrl+l,h", "history", "History", tooltip="Bring back an earlier text"),
    ]

    info: RunInfo | None = None  # the run that is explained
    others: Sequence[RunInfo] = ()  # those that answer beside it
    predictions: Sequence[RunPrediction] = ()  # for `classified_text`, in that order
    classified_text = ""
    attribution: ExplainedText | None = None
    _away = False
    _labelled: tuple[str, str | None] = ("", None)  # a text from the data, and its label there

    def compose_body(self) -> ComposeResult:
        self.editor, self.history = Editor("Type or paste a text here."), History()
        yield Empty(id="no-run")
        with Horizontal(id="bench"):
            with Vertical():
                yield self.editor
                yield Chart("Word by word, %", x_label="words", empty="The prediction after each word")
            with Vertical(id="side"):
                yield Panel("", Probabilities(), Static(id="problem"), id="prediction")
                yield Panel("Side by side", LabelTable(), id="beside")
                yield Panel("Strongest phrases", LabelTable(), id="phrases")
                yield self.history

    def on_mount(self) -> None:
        self.watch(self.app, "theme", self.on_resize, init=False)

    def on_screen_suspend(self) -> None:
        self._away = self.app.current_mode != self.name

    def on_screen_resume(self) -> None:
        if self._away:
            self.action_type()
            self._classify()  # the threshold may have changed

    def on_resize(self) -> None:
        self.call_later(self._show_predictions)
        self.call_later(lambda: self._show_attribution(self.attribution))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {
            "leave": self.typing,
            "type": bool(self.info) and not self.typing,
            "history": bool(self.info and self.history.entries),
            "new": bool(self.info),
            "random": bool(self.info and self.info.result and self.info.result.rows["test"]),
            "import": not self.typing,
            **dict.fromkeys(("choose_run", "beside"), len(self._usable) > 1),
        }.get(action, True)

    def receive(self, destination: Destination) -> None:
        if isinstance(destination, ClassifyText):
            self.app.choose_run(destination.run)
            self.runs_changed()
            self.action_type()
            if destination.text is not None:
                self._put(destination.text, destination.truth)

    # The runs that answer

    @property
    def _usable(self) -> list[RunInfo]:
        return [info for info in self.app.runs if info.can_classify]

    def corpus_changed(self) -> None:
        self._show_predictions()

    def chosen_run_changed(self) -> None:
        self.runs_changed()

    def runs_changed(self) -> None:
        before = self.info, self.others
        self.info = next((info for info in self._usable if info.run == self.app.chosen_run), None)
        self.others = [info for info in still_there(self.others, self._usable) if info != self.info]
        advice = self.query_one("#no-run", Empty)
        advice.display, self.query_one("#bench").display = not self.info, bool(self.info)
        self.editor.disabled = not self.info  # or it would take the keys although it is hidden
        if not self.info:
            self.set_focus(None)
            if live := next((info for info in self.app.runs if info.live), None):
                advice.say(f"{live.run.name} is {live.state.status}", "You can type here as soon as it is done.")
            else:
                hints = ("3", "opens the Train screen, where t trains one"), ("m", "imports a ready model")
                advice.say("No finished run yet", key_hints(*hints, between="\n"))
        elif not before[0]:
            self.action_type()
        if self.info != before[0]:
            self.drop_work(SAMPLING)
            self.predictions = ()
            self._show_attribution(None)
        if (self.info, self.others) != before:
            self._show_predictions()
            self._classify()
        self.refresh_bindings()

    def action_choose_run(self) -> None:
        def chosen(info: RunInfo) -> None:
            if self.info and info in self.others:  # they change places
                self.others = [*self.others, self.info]
            self.app.choose_run(info.run)

        self._pick("The run that classifies", self._usable, [self.info], chosen)

    def action_import(self) -> None:
        ask_for_model(self)

    def action_beside(self) -> None:
        def toggle(info: RunInfo) -> None:
            others = [other for other in self.others if other != info]
            self.others = others if info in self.others else [*others, info][1 - run_cache.MOST_MODELS :]
            self._classify()

        self._pick("Add or remove a run", [info for info in self._usable if info != self.info], self.others, toggle)

    def _pick(
        self, title: str, runs: list[RunInfo], marked: Sequence[RunInfo | None], then: Callable[[RunInfo], None]
    ) -> None:
        rows = [info.picker_row(info in marked) for info in runs]
        cursor = runs.index(self.info) if self.info in runs else 0
        self.app.push_screen(Pick(title, RUN_COLUMNS, rows, cursor), lambda at: None if at is None else then(runs[at]))

    # The text

    def action_leave(self) -> None:
        self.set_focus(None)

    def action_type(self) -> None:
        self.set_focus(self.editor)

    def action_new(self) -> None:
        self._put("", None)

    def action_random(self) -> None:
        if self.info:
            self.work(
                SAMPLING, partial(inference.random_test_text, self.info), lambda drawn: self._put(*drawn), serial=True
            )

    def action_history(self) -> None:
        self.history.offer(self._put)

    @on(RowList.Selected, "History RowList")
    def _recall(self, event: RowList.Selected) -> None:
        entry = self.history.entries[event.index]
        self._put(entry.text, entry.truth)

    @on(Editor.Replaced)
    def _replaced(self, event: Editor.Replaced) -> None:
        self._remember(event.text)

    def _remember(self, text: str) -> None:
        prediction = self.predictions[0] if self.predictions and text == self.classified_text else RunPrediction("")
        self.history.add(text, prediction, self._truth(text))
        self.refresh_bindings()

    def _put(self, text: str, truth: str | None) -> None:
        self.drop_work(SAMPLING)
        self._remember(self.editor.text)
        with self.editor.prevent(Editor.Replaced):
            self.editor.put(text)
        self._labelled = self.editor.text, truth
        self.action_type()

    def _truth(self, text: str) -> str | None:
        return self._labelled[1] if text == self._labelled[0] else None

    # The answers: first every run's prediction, which is quick, and then one run's attribution

    @on(Editor.Changed)
    def _classify(self) -> None:
        self.drop_work(EXPLAINING)
        if not self.info:
            self.drop_work(CLASSIFYING)
            return
        runs, text = [self.info, *self.others], self.editor.text

        def answered(predictions: list[RunPrediction]) -> None:
            self.predictions, self.classified_text = predictions, text
            self._show_predictions()
            if text.strip() and not predictions[0].problem:
                self.call_after_refresh(explain)  # the prediction is painted first
            else:
                self._show_attribution(None)

        def explain() -> None:
            if text == self.editor.text and runs[0] == self.info:
                self.work(
                    EXPLAINING, partial(inference.attribution, runs[0], text), explained, unexplained, serial=True
                )

        def explained(attribution: ExplainedText | None) -> None:
            if text == self.editor.text:  # a key may be on its way here
                self._show_attribution(attribution)

        def unexplained(error: Exception) -> None:
            self._show_attribution(None)
            self.show_error(error)

        def failed(error: Exception) -> None:
            problem = "Cancelled. Type to try again." if isinstance(error, Cancelled) else describe(error)
            answered([RunPrediction(info.run.name, problem=problem) for info in runs])

        self.work(CLASSIFYING, partial(inference.predictions, runs, text), answered, failed, serial=True)

    def _show_predictions(self) -> None:
        if not self.info:
            return
        predictions = self.predictions or [RunPrediction(self.info.run.name)]
        spec, first = self.info.run.spec, predictions[0]
        about = safe(f"{spec.model} on {spec.source.name}")
        if not spec.config.is_trainable:
            about = safe(spec.source.name.rpartition("/")[2])
        elif self.info.interim_model:
            about = safe("its best model so far", "$warning")
        elif self.app.corpus and not self.info.is_on(self.app.corpus):
            about = safe(f"trained on {self.info.data}", "$warning")
        self.query_one("#prediction", Panel).retitle(self.info.run.name, about)
        self.query_one(Probabilities).show(
            first, self._truth(self.classified_text), 8 if self.has_class("-tall") else 3
        )
        problem = self.query_one("#problem", Static)
        if problem.display or first.problem:
            problem.update(safe(first.problem))
            problem.display = bool(first.problem)
        self.query_one("#beside").display = len(predictions) > 1
        self.query_one("#beside LabelTable", LabelTable).show(
            [(prediction.run, *prediction.cells) for prediction in predictions]
        )

    def _show_attribution(self, attribution: ExplainedText | None) -> None:
        self.attribution, editor, chart = attribution, self.editor, self.query_one(Chart)
        phrases, title, key = self.query_one("#phrases LabelTable", LabelTable), safe("Text"), Content()
        if attribution and self.predictions:
            found, tinted = attribution.explanation, not self.app.current_theme.ansi
            prediction = RunPrediction(
                "", found.label, found.probabilities, tags=self.predictions[0].tags and found.labels
            )
            editor.shade(shades(found, prediction, tinted))
            phrases.show(phrase_rows(found, prediction), "None")
            chart.show(curves(attribution.trace, prediction) if found.label else [], y_range=(0, 100))
            key = legend(found, prediction, tinted, editor.size.width - 2)
            if attribution.characters < len(self.classified_text):
                title += muted(f" · explained for the first {attribution.characters:,} characters")
        else:
            editor.shade(())
            phrases.show((), "The words that decide it")
            chart.clear()
        editor.retitle(title, key)
