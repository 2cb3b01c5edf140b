"""How far a score rests on rows that the model has as good as seen. This module is light."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

USUAL_OVERLAP = 0.05  # Published test sets share a few texts with their training rows, and must stay comparable.


@dataclass(frozen=True)
class Overlap:
    """Scored rows that have a copy, a near-copy or their group among the training rows."""

    rows: int
    scored: int
    accuracy_of_others: float | None  # None if there are none

    @classmethod
    def of(cls, overlaps: "np.ndarray", right: "np.ndarray") -> "Overlap":
        return cls(int(overlaps.sum()), len(right), None if overlaps.all() else float(right[~overlaps].mean()))

    @property
    def is_large(self) -> bool:
        return self.rows > USUAL_OVERLAP * self.scored

    def sentence(self, kind: str = "test row") -> str:
        if self.accuracy_of_others is None:
            return f"All {self.rows:,} {kind}s overlap the training rows, so the score says nothing about new texts."
        verb = "overlaps" if self.rows == 1 else "overlap"
        return (
            f"{self.rows:,} of {self.scored:,} {kind}s ({self.rows / self.scored:.1%}) {verb} the training rows. "
            f"The accuracy on the other {self.scored - self.rows:,} is {self.accuracy_of_others:.2%}."
        )
