"""The report's charts, as SVG."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from sentilab.backend.ticks import Axis, axis

COLOURS = ("#2f6fd6", "#e07b1a", "#2e9445", "#9356d6", "#d1384a", "#a08400", "#1aa3a3", "#777777")
DASHES = ("", "6 3", "2 3", "9 3 2 3")
WIDTH, MARGIN = 760, 45


def _place(value: float, scale: Axis, start: float, end: float) -> float:
    return round(start + (value - scale.low) / (scale.high - scale.low) * (end - start), 1)


def _text(x: float, y: float, text: str, anchor: str = "middle", most: int = 60) -> str:
    shown = text if len(text) <= most else f"{text[: most - 1]}…"
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" dominant-baseline="middle">{escape(shown)}</text>'


def _line(points: Sequence[tuple[float, float]], colour: str = "#8884", width: float = 1, dashes: str = "") -> str:
    path = " ".join(f"{x},{y}" for x, y in points)
    return (
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"/>'
    )


class Chart(ABC):
    title: str

    @property
    @abstractmethod
    def height(self) -> int: ...

    @abstractmethod
    def shapes(self) -> Iterator[str]: ...

    def svg(self) -> str:
        start = (
            f'<svg role="img" aria-label="{escape(self.title)}" width="{WIDTH}" viewBox="0 0 {WIDTH} {self.height}">'
        )
        return "\n".join([start, _text(0, 10, self.title, "start", 120), *self.shapes(), "</svg>"])


@dataclass(frozen=True)
class Intervals(Chart):
    title: str
    rows: Sequence[tuple[str, float, float, float]]  # a name, a value and its bounds

    @property
    def height(self) -> int:
        return 55 + 22 * len(self.rows)

    def shapes(self) -> Iterator[str]:
        scale = axis(min(row[2] for row in self.rows), max(row[3] for row in self.rows), 8, widen=True)
        for tick, label in zip(scale.ticks, scale.labels, strict=True):
            x = _place(tick, scale, 240, WIDTH - 20)
            yield _line([(x, 25), (x, self.height - 25)]) + _text(x, self.height - 12, label)
        for at, (name, *values) in enumerate(self.rows):
            (middle, low, high), y = (_place(value, scale, 240, WIDTH - 20) for value in values), 38 + 22 * at
            yield _text(230, y, name, "end", 36) + _line([(low, y), (high, y)], COLOURS[0], 2)
            yield f'<circle cx="{middle}" cy="{y}" r="4" fill="{COLOURS[0]}"/>'


@dataclass(frozen=True)
class Curves(Chart):
    title: str
    x_label: str
    curves: dict[str, Sequence[tuple[float, float]]]

    @property
    def height(self) -> int:
        return max(290, 50 + 20 * len(self.curves))

    def shapes(self) -> Iterator[str]:
        xs, ys = zip(*(point for curve in self.curves.values() for point in curve), strict=True)
        across, up = axis(min(xs), max(xs), 8, widen=True), axis(min(ys), max(ys), 6, widen=True)
        right, bottom = WIDTH - 200, self.height - MARGIN

        def at(x: float, y: float) -> tuple[float, float]:
            return _place(x, across, MARGIN, right), _place(y, up, bottom, 30)

        for tick, label in zip(up.ticks, up.labels, strict=True):
            yield _line([at(across.low, tick), at(across.high, tick)]) + _text(MARGIN - 6, at(0, tick)[1], label, "end")
        yield from (
            _text(at(tick, 0)[0], bottom + 14, label) for tick, label in zip(across.ticks, across.labels, strict=True)
        )
        yield _text((MARGIN + right) / 2, bottom + 33, self.x_label)
        for number, (name, curve) in enumerate(self.curves.items()):
            style, y = (COLOURS[number % len(COLOURS)], 2, DASHES[number % len(DASHES)]), 36 + 20 * number
            yield _line([at(*point) for point in curve], *style)
            yield _line([(right + 15, y), (right + 40, y)], *style) + _text(right + 46, y, name, "start", 24)
