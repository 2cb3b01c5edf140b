"""Beside the text: the counts, and the learning curve."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from sentilab.backend.wording import counted
from sentilab.tui.widgets.bars import Bar, Bars
from sentilab.tui.widgets.chart import Chart, Series
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.text import muted, safe
from sentilab.tui.widgets.themes import series_colour

if TYPE_CHECKING:
    from sentilab.backend.labelling.curve import Curve


class Side(Vertical):
    DEFAULT_CSS = """
    Side > #counts { height: auto; }
    Side > #verdict { height: auto; padding: 0 1; }
    """

    def compose(self) -> ComposeResult:
        yield Panel("Labels", Bars(), id="counts")
        yield Chart("Learning curve, %", x_label="labels", empty="After about 45 answers")
        yield Static(id="verdict")

    def on_resize(self) -> None:
        self.query_one(Bars).styles.max_height = max(2, self.size.height // 2 - 2)

    def show_counts(self, counts: dict[str, int]) -> None:
        most = max(1, max(counts.values(), default=0))
        bars = [Bar(name, n / most, f"{n:,}", series_colour(at)) for at, (name, n) in enumerate(counts.items())]
        self.query_one(Bars).show(sorted(bars, key=lambda bar: -bar.fraction) if len(bars) > 9 else bars)
        unused = sum(not count for count in counts.values())
        self.query_one("#counts", Panel).retitle(counted(len(counts), "label"), f"{unused:,} unused" if unused else "")

    def show_curve(self, curve: "Curve | None") -> None:
        chart, verdict = self.query_one(Chart), self.query_one("#verdict", Static)
        verdict.display = curve is not None
        if curve is None:
            chart.clear()
            return
        chart.show([Series("", [(size, 100 * accuracy) for size, accuracy in curve.points])], x_range=(0, 0))
        verdict.update(safe(curve.sentence()) + muted(f" On {curve.rows:,} random rows."))
