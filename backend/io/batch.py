"""Texts on their way to a prediction. Light to import."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class TextBatch:
    texts: list[str]
    columns: "pa.Table | None" = None  # the user's own
    first_row: int = 1  # its number in its file
    file: str | None = None  # if the source has several

    def part(self, rows: slice) -> "TextBatch":
        columns = None if self.columns is None else self.columns[rows]
        return TextBatch(self.texts[rows], columns, self.first_row + rows.start, self.file)
