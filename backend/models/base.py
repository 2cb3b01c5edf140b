"""What a trained model is, whatever its family. This is all that prediction needs of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

import numpy as np

from sentilab.backend.progress import Progress

if TYPE_CHECKING:
    import pyarrow as pa

Texts: TypeAlias = "Sequence[str] | pa.ChunkedArray"
Arrays = dict[str, np.ndarray]
CHARACTERS_PER_TOKEN = 4.5  # in English prose, for estimates


@dataclass(frozen=True)
class Output:
    logits: np.ndarray  # [text, label]
    has_evidence: np.ndarray  # whether the model knows anything in a text
    lengths: np.ndarray  # of the texts, in the model's own tokens
    unknown: np.ndarray | None = None  # the share of those that it does not know, if it can tell

    @property
    def unknown_shares(self) -> np.ndarray:
        return np.zeros(len(self.lengths)) if self.unknown is None else self.unknown


class TextModel(Protocol):
    def predict(self, texts: Texts, progress: Progress) -> Output:
        """A text's logits do not depend on the other texts."""

    def to_arrays(self) -> Arrays:
        """All that its family's `load` needs beside the config."""


@dataclass(frozen=True)
class Token:
    start: int  # its place in the text as it was given
    end: int
    token: str
    known: bool


@dataclass(frozen=True)
class Attribution:
    """Runs of a text's tokens, and how far each pushes its logits in each direction."""

    first: np.ndarray
    length: np.ndarray
    pushes: np.ndarray  # [run, direction]


@runtime_checkable
class Explains(Protocol):
    """A model that can say why."""

    @property
    def quick_characters(self) -> int | None:
        """How much of a text it explains in a second or two, if that is limited."""

    def tokens(self, text: str) -> list[Token]: ...

    def attribute(self, text: str, directions: np.ndarray) -> Attribution:
        """What makes up the text's `logits @ directions`."""


@runtime_checkable
class HasFeatureWeights(Protocol):
    def strongest(self, count: int, relative: bool) -> list[list[tuple[str, float]]]:
        """For each label, the features that weigh most towards it: by themselves, or against the other labels."""


@runtime_checkable
class GainsFromGpu(Protocol):
    """A model that its family's `on_gpu` can move."""

    def multiplications(self, characters: np.ndarray) -> float:
        """About how many it needs for texts of these lengths."""


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
