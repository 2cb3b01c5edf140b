"""The one shape that every data source takes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from backend.data.source import Source

UNLABELLED = -1


@dataclass(frozen=True)
class Split:
    texts: pa.ChunkedArray  # strings, never null
    labels: np.ndarray  # int32 positions in `Corpus.labels`, or UNLABELLED

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Corpus:
    source: Source
    name: str  # short, for the status bar
    labels: tuple[str, ...]
    splits: dict[str, Split]  # "train", and those of "validation", "test" and "unlabelled" that the source has
    notes: tuple[str, ...] = ()  # how the data was read: format, columns, merged labels
