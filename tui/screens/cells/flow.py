"""The plot of gradient size against steps back in time, with its figures and its lesson."""

from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from sentilab.backend.cells.catalog import KINDS
from sentilab.backend.cells.curve import SHORT_TEXTS, GradientCurve, explanation, figures, shortcuts, warnings
from sentilab.backend.cells.flow import curves_of
from sentilab.backend.cells.lesson import Lesson
from sentilab.backend.errors import describe
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.progress import Cancelled
from sentilab.backend.runs.run import Run
from sentilab.tui.frame.page import Page
from sentilab.tui.screens.cells import lesson as lesson_runs
from sentilab.tui.state.run_info import LogSnapshot
from sentilab.tui.widgets.bars import Bars
from sentilab.tui.widgets.chart import Chart, Series
from sentilab.tui.widgets.dialogs import Pick
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, TableRow
from sentilab.tui.widgets.text import fit, key_hints, muted, safe
from sentilab.tui.widgets.themes import series_colour

FLOOR = 1e-6  # curves leave the plot here, so that the others keep their room
MOST_RUNS = 4
MEASURING = "Measuring gradients"
PAIR_HINT = key_hints(("p", "trains an RNN and an LSTM that must remember, and plots them."))
WAITING = "Both must answer from their last state alone. Their gradients follow when both are done."
SHORTCUTS = {"pooled": "flat by pooling", "two-way": "reads both ways", "hints": "n-gram hints"}


class GradientFlow(Vertical):
    DEFAULT_CSS = (
        "GradientFlow Panel { height: auto; } GradientFlow #figures { text-wrap: nowrap; text-overflow: ellipsis; }"
    )

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self.runs: list[Run] = []  # none: untrained weights
        self._seed = 0
        self._asked: object = None
        self._pair: dict[Run, LogSnapshot | None] = {}  # the runs that the plot waits for, with their latest logs
        self._short_texts = False

    def compose(self) -> ComposeResult:
        yield Chart("Gradient size")
        with Panel("What it shows"):
            yield Bars()
            yield Static(id="figures")
            yield Static(id="lesson")

    def measure(self, seed: int) -> None:
        self._seed, runs = seed, self.runs
        if self._pair or self._asked == (runs or seed):
            return
        self._asked = runs or seed

        self._blank("Measuring…")
        self._page.work(MEASURING, partial(curves_of, runs, seed), self._show, self._failed, serial=True)

    def shows_run(self, run: Run) -> bool:
        return self.display and (run in self._pair or run in self.runs)

    def follow_runs(self) -> None:
        """Drop the runs that were deleted or renamed."""
        if (kept := [run for run in self.runs if run in self._trained()]) != self.runs:
            self._plot(kept)
        self.follow_pair()

    def choose(self) -> None:
        trained, corpus = self._trained(), self._page.app.corpus
        choices: list[tuple[TableRow, Callable[[], None]]] = [
            (("", "Untrained weights", "", "", "", ""), partial(self._plot, [])),
            (("", "Train RNN and LSTM", "", "", "", muted("the lesson: p")), self.train_pair),
        ]
        plain = [run for run, config in trained.items() if not shortcuts(config)]
        on_this_data = [run for run in plain if corpus and run.spec.source == corpus.source.absolute()]
        if newest := {trained[run].cell: run for run in reversed(on_this_data or plain)}:
            each = [newest[cell] for cell in KINDS if cell in newest]
            choices.append(
                (("", "Newest of each cell", "", "", "", muted("last state only")), partial(self._plot, each))
            )
        for info in (info for info in self._page.app.runs if info.run in trained):
            run, plotted, spared = info.run, info.run in self.runs, shortcuts(trained[info.run])
            runs = [other for other in self.runs if other != run] if plotted else [*self.runs, run][-MOST_RUNS:]
            note = safe(SHORTCUTS[spared[0]], "$warning") if spared else muted("last state")
            choices.append(((*info.picker_row(plotted), note), partial(self._plot, runs)))

        def chosen(index: int | None) -> None:
            if index is not None:
                choices[index][1]()

        columns = [Column(width=1), Column(), Column(width=12), Column(width=12), Column(width=6, right=True)]
        pick = Pick("Add or remove weights", [*columns, Column(width=15)], [row for row, _ in choices])
        self.app.push_screen(pick, chosen)

    def train_pair(self) -> None:
        lesson_runs.train(self._page, self._seed, self._started)

    def _started(self, lesson: Lesson, pair: list[Run]) -> None:
        self._page.drop_work(MEASURING)
        self._blank("Waiting for the first scores…")
        self._pair = {run: self._pair.get(run) for run in pair}
        self.runs, self._asked, self._short_texts = [], None, lesson.short_texts
        self._page.app.watcher.rescan()
        self.follow_pair()

    def follow_pair(self) -> None:
        """Show how the pair learns, and plot its gradients once both runs are done."""
        if not self._pair:
            return
        app = self._page.app
        infos = {run: app.info(run) for run in self._pair}
        if all(info and info.result for info in infos.values()):
            self._plot(list(self._pair))
            return
        self._pair = logs = {run: app.logs.get(run, last) for run, last in self._pair.items()}

        chart = self.query_one(Chart)
        chart.retitle("Validation accuracy, while the pair trains")
        chart.x_label = "epochs"
        curves = {run: log.curves.get(("accuracy", "validation"), []) if log else [] for run, log in logs.items()}
        epochs = max((log.epochs for log in logs.values() if log and log.epochs), default=1)
        chart.show([Series(run.name, points) for run, points in curves.items()], x_range=(0, epochs))

        bars = self.query_one(Bars)
        bars.display = True
        bars.show(
            [lesson_runs.progress_bar(run, infos[run], logs[run], series_colour(n)) for n, run in enumerate(logs)]
        )
        lines = [safe(text, "$error") for run, info in infos.items() if (text := lesson_runs.problem(run, info))]
        if not lines:
            lines = [muted(WAITING) + " " + key_hints(("3", "opens Train, where they can be stopped."))]
            if self._short_texts:
                lines.append(safe(SHORT_TEXTS, "$warning"))
        self.query_one("#lesson", Static).update(Content("\n").join(lines))

    def _plot(self, runs: list[Run]) -> None:
        self.runs, self._pair = runs, {}
        self.measure(self._seed)

    def _trained(self) -> dict[Run, RecurrentConfig]:
        """The finished recurrent runs, newest first."""
        return {
            info.run: info.run.spec.config
            for info in self._page.app.runs
            if info.result and isinstance(info.run.spec.config, RecurrentConfig)
        }

    def _show(self, curves: list[GradientCurve]) -> None:
        chart = self.query_one(Chart)
        data = ", ".join(dict.fromkeys(run.spec.source.name for run in self.runs))
        chart.retitle(f"Gradient size, largest = 1: {f'trained on {data}' if data else 'untrained weights'}")
        chart.x_label = "steps back"
        series = [Series(c.name, [(back, size) for back, size in enumerate(c.sizes) if size >= FLOOR]) for c in curves]
        chart.show(series, log_y=True, x_range=(0, max(len(curve.sizes) for curve in curves) - 1), y_range=(0.01, 1))
        table = self.query_one("#figures", Static)
        table.update(_table(curves))
        table.display = True
        lines = [safe(warning, "$warning") for warning in warnings(curves)]
        pooled = any("pooled" in curve.caveats for curve in curves)
        if not pooled:  # else the warnings need the room
            lines.insert(0, muted(explanation(curves)))
        if pooled or not self.runs:
            lines.append(PAIR_HINT)
        self.query_one("#lesson", Static).update(Content("\n").join(lines))

    def _failed(self, error: Exception) -> None:
        self._asked = None
        self._blank("No plot. Press w to choose weights.")
        self.query_one("#lesson", Static).update(
            safe("" if isinstance(error, Cancelled) else describe(error), "$error")
        )

    def _blank(self, message: str) -> None:
        chart = self.query_one(Chart)
        chart.retitle("Gradient size")
        chart.clear(message)
        self.query_one(Bars).display = self.query_one("#figures").display = False
        self.query_one("#lesson", Static).update()


def _table(curves: list[GradientCurve]) -> Content:
    names = min(22, max(safe(curve.name).cell_length for curve in curves))
    widths = (9, 9, 10, 12, 10)
    head, *lines = (
        Content().join([fit(name, names), *(fit(cell, width, True) for cell, width in zip(rest, widths, strict=False))])
        for name, *rest in figures(curves)
    )
    return Content("\n").join([head.stylize("bold $text-muted"), *lines])
