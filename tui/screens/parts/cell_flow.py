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
from tui.plain import percent
from tui.screens.base import Page
from tui.widgets.chart import Chart, Series
from tui.widgets.panel import Panel
from tui.widgets.rows import Column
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
        newest = {cell: run for run, (cell, _) in reversed(trained.items())}
        options = [
            ("Fresh weights", "", []),
            ("The newest run of each cell", "", [newest[c] for c in KINDS if c in newest]),
        ]
        for run, (_, accuracy) in trained.items():
            plotted = run in self.runs
            runs = [other for other in self.runs if other != run] if plotted else [*self.runs, run][-MOST_RUNS:]
            options.append((f"{'Remove' if plotted else 'Add'} {run.name}", f"{run.spec.model}  {accuracy}", runs))

        def chosen(index: int | None) -> None:
            if index is not None:
                self.runs = options[index][2]
                self.measure(self._seed)

        rows = [option[:2] for option in options[: None if trained else 1]]
        self.app.push_screen(Pick("Weights to plot", [Column(), Column(width=22, right=True)], rows), chosen)

    def _trained(self) -> dict[Run, tuple[str, str]]:
        """The finished recurrent runs, newest first, with their cell and accuracy."""
        return {
            info.run: (info.run.spec.config.cell, percent(info.result.test_accuracy))
            for info in self._page.app.runs
            if info.result and isinstance(info.run.spec.config, RecurrentConfig)
        }

    def _show(self, curves: list[Curve]) -> None:
        chart = self.query_one(Chart)
        chart.border_title = safe(f"Gradient size, largest = 1: {'trained' if self.runs else 'fresh'} weights")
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
