"""What `auto` or a sweep tried. This module is light."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Candidate:
    model: str
    accuracy: float | None = None  # or micro-F1, on held-out rows; None if it was not trained
    rows: int = 0  # held out
    megabytes: float | None = None
    texts_per_second: float | None = None  # in prediction, on this computer's CPU
    seconds: float | None = None  # of training
    chosen: bool = False
    remark: str = ""  # why it was not trained
    settings: dict[str, Any] = field(default_factory=dict)  # this and the rest are for a sweep
    interval: list[float] | None = None  # at 95%
    gap: list[float] | None = None  # to the winner on the same rows, and the bounds of that

    def gap_in_words(self) -> str:
        if self.chosen or not self.gap:
            return ""
        gap, low, high = (100 * value for value in self.gap)
        return f"{gap:+.1f} ({low:+.1f} to {high:+.1f})"
