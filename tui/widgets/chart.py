"""Line charts."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import zip_longest

from textual.content import Content
from textual.geometry import clamp

from sentilab.backend.ticks import axis
from sentilab.tui.widgets.axes import Point, reduced, smoothed
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.text import fit, muted, safe
from sentilab.tui.widgets.themes import series_colour

# Curves differ by these marks as well as by colour.
MARKS = {False: " ●×◆+▲■○◇△□▼", True: ".ox*+^#@%=~v"}  # by whether only ASCII is allowed
MARKS_PER_CURVE = 12
MOST_IN_FRAME = 3  # names of curves; more are listed beside the plot
FIRST_CODE = 100  # plotext paints curve n in colour FIRST_CODE + n, which is then swapped for the theme's
ESCAPE = re.compile(r"\x1b\[(?:38;5;(\d+)|[\d;]*)m")


def preload_plotext() -> None:
    """Call this from background work that ends in a chart, so that the first drawing does not wait for the import."""
    import_module("plotext")


@dataclass(frozen=True)
class Series:
    name: str  # for the legend; "" for none
    points: Sequence[Point]  # in order of x; those that cannot be drawn (NaN, or not above 0 on a log axis) are skipped
    smoothing: float = 0.0  # from 0 to below 1: the weight of the past in a moving average
    filled: bool = False  # down to zero, as for a histogram


@dataclass(frozen=True)
class _Picture:
    series: tuple[Series, ...] = ()
    log_x: bool = False
    log_y: bool = False
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None


class Chart(Lines):
    """A titled panel of curves, with the legend and `x_label` in its frame. It says `empty` until it has points."""

    DEFAULT_CSS = "Chart { width: 1fr; height: 1fr; padding: 0 1; }"
    DEFAULT_CLASSES = "panel"

    def __init__(self, title: str = "", *, x_label: str = "", empty: str = "No data", id: str | None = None) -> None:
        super().__init__(id=id)
        self._title, self.border_title = title, safe(title)
        self.x_label, self.empty = x_label, empty
        self._picture, self._caption = _Picture(), Content()

    @property
    def series(self) -> tuple[Series, ...]:
        return self._picture.series

    def show(
        self,
        series: Sequence[Series],
        *,
        log_x: bool = False,
        log_y: bool = False,
        x_range: tuple[float, float] | None = None,
        y_range: tuple[float, float] | None = None,
    ) -> None:
        """Draws only if something differs from the last call. A range is the least that its axis covers."""
        picture = _Picture(tuple(series), log_x, log_y, x_range, y_range)
        if picture != self._picture:
            self._picture = picture
            self._update()

    def retitle(self, title: str) -> None:
        if title != self._title:  # setting it repaints the whole panel
            self._title, self.border_title = title, safe(title)

    def clear(self, empty: str | None = None) -> None:
        self._picture, self.empty = _Picture(), self.empty if empty is None else empty
        self._update()

    def on_mount(self) -> None:
        self.watch(self.app, "ascii_only", self._update)

    @property
    def _ascii(self) -> bool:
        return getattr(self.app, "ascii_only", False)

    def _mark(self, position: int) -> str:
        marks = MARKS[self._ascii]
        return marks[position % len(marks)].strip()

    @property
    def _legend(self) -> list[Content]:
        return [
            Content.assemble((self._mark(n) or "──", series_colour(n)), " ", safe(series.name))
            for n, series in enumerate(self.series)
            if series.name and len(series.points)
        ]

    def _update(self) -> None:
        parts = legend if len(legend := self._legend) <= MOST_IN_FRAME else []
        if self.x_label and self.series:
            parts.append(muted(f"→ {self.x_label}"))
        caption = Content("  ").join(parts)
        if not caption.is_same(self._caption):  # setting it repaints the whole panel
            self._caption, self.border_subtitle = caption, caption or None
        self.redraw()

    def draw(self, width: int, height: int) -> list[Content]:
        if len(legend := self._legend) <= MOST_IN_FRAME:
            return self._plot(width, height)
        room = min(width // 3, max(entry.cell_length for entry in legend))
        beside = zip_longest(self._plot(width - room - 1, height), legend[:height], fillvalue=Content())
        return [Content.assemble(fit(line, width - room), fit(entry, room)) for line, entry in beside]

    def _plot(self, width: int, height: int) -> list[Content]:
        picture = self._picture
        curves = [self._prepared(series) for series in picture.series]
        if not any(curves) or width < 12 or height < 3:
            message = "" if any(curves) else self.empty
            return [Content()] * ((height - 1) // 2) + [fit(muted(message.center(width)), width)]

        import plotext

        xs, ys = zip(*(point for curve in curves for point in curve), strict=True)
        floor = (0.0,) if any(series.filled for series in picture.series) else ()
        xs += _scaled(picture.x_range or (), picture.log_x)
        ys += _scaled(picture.y_range or (), picture.log_y) + floor
        counts = all(x.is_integer() for x in map(float, xs))  # there is no word 1.5
        across = axis(min(xs), max(xs), width // 9, picture.log_x, whole=counts)
        up = axis(min(ys), max(ys), min(height - 1, clamp(height // 2, 5, 8)), picture.log_y, widen=True)
        plotext.clear_figure()  # there is one figure for all charts, so only the event loop's thread may draw
        plotext.limit_size(False, False)  # or it keeps within the size that it finds for the terminal
        plotext.plotsize(width, height)
        plotext.theme("clear")
        plotext.frame(False)
        plotext.xlim(across.low, across.high)
        plotext.ylim(up.low, up.high)
        plotext.xticks(across.ticks, across.labels)
        plotext.yticks(up.ticks, [f"{label} " for label in up.labels])
        for n, (series, curve) in enumerate(zip(picture.series, curves, strict=True)):
            if not curve:
                continue
            curve = reduced(curve, (across.high - across.low) / width / 2)
            mark, colour = self._mark(n), FIRST_CODE + n
            line = "hd" if series.filled else mark if self._ascii else "braille"
            plotext.plot(*zip(*curve, strict=True), marker=line, color=colour, fillx=series.filled)
            if mark and not self._ascii and not series.filled:
                spaced = _spaced(curve, (across.high - across.low) / MARKS_PER_CURVE)
                plotext.scatter(*zip(*spaced, strict=True), marker=mark, color=colour)
        return [_themed(line) for line in plotext.build().split("\n")[:height]]

    def _prepared(self, series: Series) -> Sequence[Point]:
        log_x, log_y = self._picture.log_x, self._picture.log_y
        points = [
            (float(x), float(y))
            for x, y in series.points
            if abs(x) < 1e100 and abs(y) < 1e100 and (x > 0 or not log_x) and (y > 0 or not log_y)
        ]
        points = smoothed(points, series.smoothing) if series.smoothing else points
        return [(math.log10(x) if log_x else x, math.log10(y) if log_y else y) for x, y in points]


def _scaled(values: Sequence[float], log: bool) -> tuple[float, ...]:
    return tuple(math.log10(value) for value in values if value > 0) if log else tuple(values)


def _spaced(curve: Sequence[Point], gap: float) -> list[Point]:
    """The first point of each stretch of x: marks stay where they are as the curve grows."""
    return list({int(x // gap): (x, y) for x, y in reversed(curve)}.values())


def _themed(line: str) -> Content:
    """Spaces join the run before them, since each change of colour costs some 40 bytes."""
    parts = ESCAPE.split(line)
    runs: list[tuple[str, str]] = []
    for code, text in zip([None, *parts[1::2]], parts[::2], strict=True):
        colour = series_colour(int(code) - FIRST_CODE) if code else "$text-muted"
        if runs and (colour == runs[-1][1] or not text.strip()):
            runs[-1] = runs[-1][0] + text, runs[-1][1]
        else:
            runs.append((text, colour))
    return Content.assemble(*runs)
