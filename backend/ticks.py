"""Round ticks for the axis of a chart, in the terminal or in a report."""

import math
from typing import NamedTuple


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[float]
    labels: list[str]


def axis(low: float, high: float, most: int, log: bool = False, widen: bool = False, whole: bool = False) -> Axis:
    """At most `most` round ticks (or three). With `log`, the values are exponents of ten.

    `widen` moves the ends out to ticks, so that a growing curve rarely moves its axis. `whole` ticks are integers.
    """
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-200):
        margin = abs(low) / 10 or 1.0
        low, high = (low - margin if low else low), high + margin
    if log and high - low < 1:  # too narrow for powers of ten
        plain = axis(10**low, 10**high, most)
        ticks = [math.log10(tick) for tick in plain.ticks]
        return Axis(low, high, ticks, plain.labels)
    first, last = (math.floor, math.ceil) if widen else (math.ceil, math.floor)
    unit = 10.0 ** math.floor(math.log10((high - low) / max(2, most)))
    for step in (max(unit, 1.0 if log or whole else 0.0) * factor for factor in (1, 2, 5, 10, 20, 50)):
        counts = range(first(round(low / step, 9)), last(round(high / step, 9)) + 1)
        if len(counts) <= max(3, most):
            break
    ticks = [count * step for count in counts]
    labels = (
        [_short(10**tick) if abs(tick) < 100 else f"1e{tick:.0f}" for tick in ticks] if log else _labels(ticks, step)
    )
    return Axis(min([low, *ticks]), max([high, *ticks]), ticks, labels)


def _labels(ticks: list[float], step: float) -> list[str]:
    if 1e-4 <= step < 1:
        return [f"{tick:.{-math.floor(math.log10(step) + 1e-9)}f}" for tick in ticks]
    return [_short(tick) for tick in ticks]


def _short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
