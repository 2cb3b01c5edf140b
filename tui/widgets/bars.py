"""Horizontal bars: label balance, probabilities, progress."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.text import fit, muted, safe

LEAST_BAR = 8  # columns, for which long labels are cut


def bar(fraction: float, width: int, colour: str = "$primary") -> Content:
    """A fraction from 0 to 1 as a thick line on a thin one, `width` columns in all."""
    whole, half = divmod(round(2 * width * min(1.0, max(0.0, fraction))), 2)
    filled = "━" * whole + ("╸" if half else "")
    return Content.assemble((filled, colour), ("┈" * (width - len(filled)), "$border-blurred"))


class Bar(NamedTuple):
    label: str
    fraction: float  # 0 to 1
    figure: str  # shown at the right
    colour: str = "$primary"  # see `sentilab.tui.themes.series_colour`


def bar_lines(bars: Sequence[Bar], width: int) -> list[Content]:
    figures = max((len(row.figure) for row in bars), default=0)
    labels = min(
        max((safe(row.label).cell_length for row in bars), default=0),
        max((width - figures) // 2, min((width - figures) * 3 // 4, width - figures - 2 - LEAST_BAR)),
    )
    length = max(0, width - labels - figures - 2)
    return [
        Content(" ").join([fit(label, labels), bar(fraction, length, colour), fit(figure, figures, right=True)])
        for label, fraction, figure, colour in bars
    ]


class Bars(Lines):
    """Labelled bars, one a line. Those that a fixed or greatest height leaves out are counted on the last line."""

    bars: Sequence[Bar] = ()

    def show(self, bars: Sequence[Bar]) -> None:
        self.bars = bars
        self.redraw()

    def draw(self, width: int, height: int) -> list[Content]:
        shown = self.bars[: height - 1] if 0 < height < len(self.bars) else self.bars
        lines = bar_lines(shown, width)
        if hidden := len(self.bars) - len(shown):
            lines.append(muted(f"and {hidden:,} more"))
        return lines
