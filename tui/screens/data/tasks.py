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


def find_rows(corpus: "Corpus", split: str, query: str, label: int | None, subset: ShowRows | None) -> Sequence[int]:
    import numpy as np

    from sentilab.backend.data.search import find

    chosen = np.asarray(subset.rows, np.int64) if subset else np.arange(len(corpus.splits[split]))
    rows = corpus.splits[split].take(chosen) if subset else corpus.splits[split]
    return chosen[find(rows, query, None if label is None else corpus.having(rows, [label]))]
