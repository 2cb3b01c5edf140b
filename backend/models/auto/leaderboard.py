"""What `auto` tried. This module is light."""

from dataclasses import dataclass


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
