"""What a check found, in plain numbers."""

import math
from dataclasses import dataclass, field

from sentilab.backend.cells.case import Case

CORNER = (4, 8)  # the rows and columns that are kept of each tensor, to be shown


@dataclass(frozen=True)
class Comparison:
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
class Step:
    x: list[float]
    values: list[Comparison]  # gates, then states


@dataclass(frozen=True)
class Report:
    case: Case
    steps: list[Step]
    results: list[Comparison]  # all outputs, and the final states
    gradients: list[Comparison]
    batching: dict[str, list[Comparison]] = field(default_factory=dict)  # by layout; none for a learner's cell
    source: str = ""  # the cell's code, without any planted mistake
    hints: list[str] = field(default_factory=list)  # lines of a learner's file that may explain a failure

    def groups(self) -> dict[str, list[Comparison]]:
        groups = {
            "steps": [value for step in self.steps for value in step.values],
            "results": self.results,
            "gradients": self.gradients,
            "batching": [comparison for layout in self.batching.values() for comparison in layout],
        }
        return {name: group for name, group in groups.items() if group}

    @property
    def comparisons(self) -> list[Comparison]:
        return [comparison for group in self.groups().values() for comparison in group]

    @property
    def first_failure(self) -> Comparison | None:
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


def worst(comparisons: list[Comparison]) -> Comparison:
    """The largest difference, among the failures if there are any."""
    return max(comparisons, key=lambda comparison: (not comparison.passed, comparison.difference))
