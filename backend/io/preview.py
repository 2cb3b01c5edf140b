"""A first look at a source, for choosing its columns before it is opened."""

from dataclasses import dataclass

from sentilab.backend.data.arrays import as_text
from sentilab.backend.data.source import Source
from sentilab.backend.io.columns import choose
from sentilab.backend.io.errors import reading_files
from sentilab.backend.io.locate import SplitChoice, locate
from sentilab.backend.io.readers.base import ReadOptions
from sentilab.backend.progress import Progress, silent


@dataclass(frozen=True)
class Preview:
    format: str
    header: bool | None  # None where there can be no doubt
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    text: tuple[str, ...]  # the chosen columns; empty if the user must choose
    label: str | None  # likewise
    text_candidates: tuple[str, ...]
    label_candidates: tuple[str, ...]


def preview(source: Source, rows: int = 8, progress: Progress = silent) -> Preview:
    """The first rows of the training data. The columns are judged on its first batch, where `load` sees all of it."""
    with reading_files():
        part = locate(source.data, source.config, progress, SplitChoice(source.chosen_splits)).parts[0]
        file = part.read(ReadOptions(progress, source.columns, source.layout))
        table = next(file.batches)
    found = choose(table, file.origin, source.text, source.label, source.group)
    cells = list(zip(*(as_text(column[:rows]).to_pylist() for column in table.columns), strict=True))
    candidates = found.text_candidates, found.label_candidates
    return Preview(file.format, file.header, found.names, cells, found.text, found.label, *candidates)
