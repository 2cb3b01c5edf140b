"""The one shape that every data source takes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from backend.cpus import in_parallel
from backend.data import arrays
from backend.data.source import Source

UNLABELLED = -1
UNBALANCED = 1.5  # from this imbalance on
SPLITS = ("train", "validation", "test", "unlabelled")


@dataclass(frozen=True)
class Split:
    texts: pa.ChunkedArray  # strings, never null
    labels: np.ndarray  # int32 positions in `Corpus.labels`, or UNLABELLED

    @classmethod
    def empty(cls) -> "Split":
        return cls(pa.chunked_array([], pa.string()), np.empty(0, np.int32))

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: "Split") -> "Split":
        texts = pa.chunked_array(self.texts.chunks + other.texts.chunks, self.texts.type)
        return Split(texts, np.concatenate([self.labels, other.labels]))

    @property
    def imbalance(self) -> float:
        """The rows of the largest label over those of the smallest."""
        counts = np.bincount(self.labels)
        return float(counts.max() / counts[counts > 0].min())

    def take(self, rows: np.ndarray | list[int] | range) -> "Split":
        """The rows with these numbers, in this order, or those that a boolean mask selects."""
        chosen = np.asarray(rows)
        chosen = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen.astype(np.int64)
        return Split(arrays.take(self.texts, chosen), self.labels[chosen])


@dataclass(frozen=True)
class Corpus:
    source: Source
    name: str  # short, for the status bar
    labels: tuple[str, ...]
    splits: dict[str, Split]  # "train", and those of "validation", "test" and "unlabelled" that the source has
    notes: tuple[str, ...] = ()  # how the data was read: format, columns, merged labels
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None

    def fingerprint(self, names: Sequence[str] = ("train", "validation", "test")) -> str:
        """A hash of some splits' texts and labels. It does not depend on the source or on how Arrow chunks them."""
        present = [name for name in names if name in self.splits]
        digests = in_parallel(_digest, [self.splits[name] for name in present])
        return hashlib.sha256(ascii([list(self.labels), present, list(digests)]).encode()).hexdigest()[:32]


def _digest(split: Split) -> str:
    digest = hashlib.sha256(split.labels.astype("<i4").tobytes())
    digest.update(arrays.to_numpy(pc.binary_length(split.texts)).astype("<i4").tobytes())
    for chunk in filter(len, split.texts.chunks):
        digest.update(arrays.utf8(chunk)[0].data)
    return digest.hexdigest()
