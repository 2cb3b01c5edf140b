"""The Reliability view: accuracy by confidence and by text length."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult

from sentilab.backend.progress import Progress
from sentilab.backend.wording import percent
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.state import run_cache
from sentilab.tui.widgets.bars import Bar, Bars
from sentilab.tui.widgets.chart import Chart, Series, preload_plotext
from sentilab.tui.widgets.panel import Panel

if TYPE_CHECKING:
    from sentilab.backend.targets.metrics import Bin


class ReliabilityView(RunView):
    """Whether a confidence means what it says, and whether length matters."""

    TITLE = "Reliability"

    def compose_view(self) -> ComposeResult:
        yield Chart("Accuracy by confidence, %", x_label="confidence")
        yield Panel("Accuracy by length in tokens", Bars())

    def read(self, selection: RunSelection, progress: Progress) -> "tuple[list[Bin], list[Bin]]":
        preload_plotext()
        scores = run_cache.scores(selection.info)
        return scores.reliability, scores.by_length

    def fill(self, found: "tuple[list[Bin], list[Bin]]") -> None:
        reliability, by_length = found
        least = 100 * reliability[0].low
        measured = [(100 * group.confidence, 100 * group.accuracy) for group in reliability]
        self.query_one(Chart).show([Series("ideal", [(least, least), (100, 100)]), Series("run", measured)])
        self.query_one(Bars).show(
            [Bar(_lengths(group), group.accuracy, percent(group.accuracy)) for group in by_length]
        )
        sizes = sum(group.rows for group in by_length) // len(by_length)
        self.query_one(Panel).retitle("Accuracy by length in tokens", f"about {sizes:,} rows each")


def _lengths(group: "Bin") -> str:
    longest = group.high - 1
    return f"{group.low:,}–{longest:,}" if longest > group.low else f"{group.low:,}"
