"""A chart's arithmetic: smoothing, and reducing to the width."""

from collections.abc import Sequence

Point = tuple[float, float]


def smoothed(points: Sequence[Point], weight: float) -> list[Point]:
    """An exponential moving average, corrected so that its start is not pulled towards zero."""
    result, total, total_weight = [], 0.0, 0.0
    for x, y in points:
        total, total_weight = total * weight + y, total_weight * weight + 1
        result.append((x, total / total_weight))
    return result


def reduced(points: Sequence[Point], column: float) -> list[Point]:
    """The ends, and the lowest and highest point in each `column` of x, so that no spike is lost. Keeps the order."""
    groups: dict[float, list[int]] = {}
    for at, (x, _) in enumerate(points):
        groups.setdefault(x // column, []).append(at)
    kept = {pick(group, key=lambda at: points[at][1]) for group in groups.values() for pick in (min, max)}
    return [points[at] for at in sorted(kept | {0, len(points) - 1})] if points else []
