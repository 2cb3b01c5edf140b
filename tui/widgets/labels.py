"""A row's labels, each in its colour."""

from typing import TYPE_CHECKING

from textual.content import Content

from sentilab.tui.plain import label_list
from sentilab.tui.widgets.text import muted, safe
from sentilab.tui.widgets.themes import series_colour

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus


def row_labels(corpus: "Corpus", code: int) -> Content:
    names = [safe(corpus.labels[label], series_colour(label)) for label in corpus.labels_of(code)]
    return muted(", ").join(names) or muted(label_list(()) if code >= 0 else "no label")
