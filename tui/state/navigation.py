"""How one screen opens another without importing it.

`app.navigate(ClassifyText(run, text))` switches to Classify, and passes the destination to its `receive`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from sentilab.backend.data.source import Source
from sentilab.backend.labelling.suggestion import Suggestion
from sentilab.backend.runs.run import Run, Spec

if TYPE_CHECKING:
    import numpy as np

    from sentilab.backend.data.corpus import Corpus

SCREENS = ("data", "vocab", "train", "cells", "classify", "runs", "label")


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
class ReviewRows(Destination):
    """Queue some rows, to fix, confirm or drop. Their data is opened if need be."""

    screen = "label"
    title: str
    source: Source
    positions: "Sequence[int] | np.ndarray"
    start: int = 0
    hashes: "np.ndarray | None" = None  # of their texts, unless the positions are those of the open corpus
    suggestion: Callable[[int], Suggestion] = field(default=lambda at: Suggestion())

    def is_of(self, corpus: "Corpus") -> bool:
        ours, theirs = self.source, corpus.source
        same_label = ours.label is None or (ours.label or None) in (theirs.label, corpus.label_column)
        return same_label and (ours.data, ours.config, ours.test) == (theirs.data, theirs.config, theirs.test)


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
