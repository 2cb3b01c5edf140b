"""What a check found, in plain numbers."""

import math
from dataclasses import dataclass, field

from sentilab.backend.cells.case import Case

CORNER = (4, 8)  # the rows and columns that are kept of each tensor, to be shown


@dataclass(frozen=True)
class TensorComparison:
    """One tensor of ours against torch's."""

    name: str
    where: str  # in words, such as "step 2, c (cell state)"
    shape: tuple[int, ...]
    ours: list[list[float]]  # its CORNER
    torch: list[list[float]]
    difference: float  # the largest over all values; infinite if one is NaN
    tolerance: float

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def passed(self) -> bool:
        return self.difference <= self.tolerance


@dataclass(frozen=True)
class TimeStep:
    x: list[float]
    values: list[TensorComparison]  # gates, then states


@dataclass(frozen=True)
class CheckReport:
    case: Case
    steps: list[TimeStep]
    results: list[TensorComparison]  # all outputs, and the final states
    gradients: list[TensorComparison]
    batching: dict[str, list[TensorComparison]] = field(default_factory=dict)  # by layout; none for a user's cell
    source: str = ""  # the cell's code, without any planted mistake
    hints: list[str] = field(default_factory=list)  # lines of a user's file that may explain a failure

    def groups(self) -> dict[str, list[TensorComparison]]:
        groups = {
            "steps": [value for step in self.steps for value in step.values],
            "results": self.results,
            "gradients": self.gradients,
            "batching": [comparison for layout in self.batching.values() for comparison in layout],
        }
        return {name: group for name, group in groups.items() if group}

    @property
    def comparisons(self) -> list[TensorComparison]:
        return [comparison for group in self.groups().values() for comparison in group]

    @property
    def first_failure(self) -> TensorComparison | None:
        return next((comparison for comparison in self.comparisons if not comparison.passed), None)

    @property
    def passed(self) -> bool:
        return self.first_failure is None

    def verdict(self) -> str:
        if (failure := self.first_failure) is None:
            largest = worst(self.comparisons).difference
            return f"All {len(self.comparisons):,} tensors equal torch's; largest difference {largest:.1e}."
        if math.isinf(failure.difference):
            return f"First differs at {failure.where}: not a finite number."
        return f"First differs at {failure.where}: off by {failure.difference:.2g} (limit {failure.tolerance:.2g})."


def worst(comparisons: list[TensorComparison]) -> TensorComparison:
    """The largest difference, among the failures if there are any."""
    return max(comparisons, key=lambda comparison: (not comparison.passed, comparison.difference))
