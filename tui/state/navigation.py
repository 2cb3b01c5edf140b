"""How one screen opens another without importing it.

`app.navigate(ClassifyText(run, text))` switches to Classify, and passes the destination to its `receive`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sentilab.backend.runs.run import Run, Spec

SCREENS = ("data", "vocab", "train", "cells", "classify", "runs")


class Destination:
    """A screen, and what it is to show there."""

    screen: ClassVar[str]


@dataclass(frozen=True)
class ShowRows(Destination):
    """List some rows of one split of the open corpus."""

    screen = "data"
    title: str  # what the rows have in common, such as: hold "not worth"
    split: str
    rows: Sequence[int]  # positions in the split; a NumPy array will do


@dataclass(frozen=True)
class TraceRow(Destination):
    """Follow one row of the open corpus from raw text through a network."""

    screen = "vocab"
    split: str
    row: int


@dataclass(frozen=True)
class TrainAgain(Destination):
    """Fill the form with a run's model, settings and seed, and open its data."""

    screen = "train"
    spec: Spec


@dataclass(frozen=True)
class WatchRun(Destination):
    screen = "train"
    run: Run


@dataclass(frozen=True)
class ClassifyText(Destination):
    screen = "classify"
    run: Run
    text: str | None = None  # None keeps what is typed there
    truth: str | None = None  # the text's label in the data
