"""The Data screen's background work. It runs on threads, so that importing Arrow delays no key press."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sentilab.backend.data.source import Source
from sentilab.backend.progress import Progress
from sentilab.tui.state.navigation import ShowRows
from sentilab.tui.widgets.chart import preload_plotext

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus, Split
    from sentilab.backend.data.health import Health, Histogram
    from sentilab.backend.io.preview import Preview


def load_corpus(source: Source, labels: Sequence[str], progress: Progress) -> "Corpus":
    from sentilab.backend.io.load import load_for_labelling

    return load_for_labelling(source.absolute(), labels, progress)


def preview_source(source: Source, progress: Progress) -> "Preview":
    from sentilab.backend.io.preview import preview

    return preview(source, progress=progress)


def check_health(corpus: "Corpus") -> "Health":
    from sentilab.backend.data.health import health

    return health(corpus)


def measure_lengths(split: "Split") -> "Histogram":
    from sentilab.backend.data.health import length_histogram

    preload_plotext()
    return length_histogram(split)


def find_rows(split: "Split", query: str, label: int | None, subset: ShowRows | None) -> Sequence[int]:
    import numpy as np

    from sentilab.backend.data.search import find

    if subset is None:
        return find(split, query, label)  # type: ignore[return-value]
    rows = np.asarray(subset.rows, np.int64)
    return rows[find(split.take(rows), query, label)]
