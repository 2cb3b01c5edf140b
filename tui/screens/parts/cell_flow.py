"""The plot of gradient size against steps back in time, with its figures and its lesson."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from backend.cells.catalog import KINDS
from backend.cells.curve import FRESH_LESSON, TRAINED_LESSON, Curve, figures
from backend.cells.flow import curves_of
from backend.errors import describe
from backend.models.configs import RecurrentConfig
from backend.progress import Cancelled
from backend.runs.run import Run
from tui.dialogs import Pick
from tui.screens.base import Page
from tui.widgets.chart import Chart, Series
from tui.widgets.panel import Panel
from tui.widgets.rows import Column, Row
from tui.widgets.text import fit, muted, safe

FLOOR = 1e-6  # curves leave the plot here, so that the others keep their room
MOST_RUNS = 4


class Flow(Vertical):
    DEFAULT_CSS = "Flow Panel { height: auto; } Flow #figures { text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self.runs: list[Run] = []  # none: fresh weights
        self._seed = 0
        self._asked: object = None

    def compose(self) -> ComposeResult:
        yield Chart("Gradient size", x_label="steps back")
        with Panel("What it shows"):
            yield Static(id="figures")
            yield Static(id="lesson")

    def measure(self, seed: int) -> None:
        self._seed, runs = seed, self.runs
        if self._asked == (runs or seed):
            return
        self._asked = runs or seed

        self._blank("Measuring…")
        self._page.work("Measuring gradients", partial(curves_of, runs, seed), self._show, self._failed, serial=True)

    def follow_runs(self) -> None:
        """Drop the runs that were deleted or renamed."""
        if (kept := [run for run in self.runs if run in self._trained()]) != self.runs:
            self.runs = kept
            self.measure(self._seed)

    def choose(self) -> None:
        trained = self._trained()
        if not trained:
            self.app.notify("There is no finished rnn, lstm or gru run yet. Train one on screen 3.")
        corpus = self._page.app.corpus
        on_this_data = [run for run in trained if corpus and run.spec.source == corpus.source.absolute()]
        newest = {trained[run]: run for run in reversed(on_this_data or list(trained))}
        choices = [[], [newest[cell] for cell in KINDS if cell in newest]]
        rows: list[Row] = [("", "Fresh weights", "", "", ""), ("", "The newest run of each cell", "", "", "")]
        for info in (info for info in self._page.app.runs if info.run in trained):
            run, plotted = info.run, info.run in self.runs
            choices.append(
                [other for other in self.runs if other != run] if plotted else [*self.runs, run][-MOST_RUNS:]
            )
            rows.append(info.choice(plotted))

        def chosen(index: int | None) -> None:
            if index is not None:
                self.runs = choices[index]
                self.measure(self._seed)

        columns = [Column(width=1), Column(), Column(width=12), Column(width=16), Column(width=6, right=True)]
        self.app.push_screen(Pick("Add or remove weights", columns, rows[: None if trained else 1]), chosen)

    def _trained(self) -> dict[Run, str]:
        """The finished recurrent runs, newest first, with their cell."""
        return {
            info.run: info.run.spec.config.cell
            for info in self._page.app.runs
            if info.result and isinstance(info.run.spec.config, RecurrentConfig)
        }

    def _show(self, curves: list[Curve]) -> None:
        chart = self.query_one(Chart)
        data = ", ".join(dict.fromkeys(run.spec.source.name for run in self.runs))
        chart.retitle(f"Gradient size, largest = 1: {f'trained on {data}' if data else 'fresh weights'}")
        series = [Series(c.name, [(back, size) for back, size in enumerate(c.sizes) if size >= FLOOR]) for c in curves]
        chart.show(series, log_y=True, x_range=(0, max(len(curve.sizes) for curve in curves) - 1), y_range=(0.01, 1))
        self.query_one("#figures", Static).update(_table(curves))
        self.query_one("#lesson", Static).update(muted(TRAINED_LESSON if self.runs else FRESH_LESSON))

    def _failed(self, error: Exception) -> None:
        self._asked = None
        self._blank("No plot. Press w to choose weights.")
        self.query_one("#lesson", Static).update(
            safe("" if isinstance(error, Cancelled) else describe(error), "$error")
        )

    def _blank(self, message: str) -> None:
        self.query_one(Chart).clear(message)
        for text in self.query(Static):
            text.update()


def _table(curves: list[Curve]) -> Content:
    names = min(22, max(safe(curve.name).cell_length for curve in curves))
    widths = (9, 9, 10, 12, 10)
    head, *lines = (
        Content().join([fit(name, names), *(fit(cell, width, True) for cell, width in zip(rest, widths, strict=False))])
        for name, *rest in figures(curves)
    )
    return Content("\n").join([head.stylize("bold $text-muted"), *lines])
