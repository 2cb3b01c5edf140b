"""What a model says of one row. This module is light."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sentilab.backend.targets.metrics import Scores


@dataclass(frozen=True)
class Suggestion:
    ranked: Sequence[str] = ()  # the likeliest labels; none if it has no opinion
    given: Sequence[str] = ()  # its answer

    @classmethod
    def of(cls, scores: "Scores", row: int) -> "Suggestion":
        return cls(scores.names(scores.likeliest[row]), scores.names(scores.predicted[row]))
