"""What a user's wrong numbers reveal about their mistake."""

import math
from collections.abc import Callable

from sentilab.backend.cells.report import CheckReport, TensorComparison

ACTIVATIONS: dict[str, Callable[[float], float]] = {"sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2, "tanh": math.tanh}


def diagnose(report: CheckReport) -> list[str]:
    """If the first wrong value is right for another quantity, or would be right after a sigmoid or tanh."""
    wrong = report.first_failure
    step = next((step for step in report.steps if wrong in step.values), None)
    if wrong is None or step is None:
        return []
    ours = wrong.ours[0]
    swapped = [
        f"Your {wrong.name} equals torch's {other.name}. Check their order."
        for other in step.values
        if other is not wrong and _equals(ours, other)
    ]
    missing_activation = [
        f"Your {wrong.name} would be right after a {name}."
        for name, activation in ACTIVATIONS.items()
        if _equals([*map(activation, ours)], wrong)
    ]
    return swapped + missing_activation


def _equals(values: list[float], theirs: TensorComparison) -> bool:
    return all(abs(a - b) <= theirs.tolerance for a, b in zip(values, theirs.torch[0], strict=True))
