"""What a reader is asked for, and what it gives back."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from sentilab.backend.data.arrays import strings
from sentilab.backend.data.layout import Layout
from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress, silent

BATCH_ROWS, BATCH_BYTES = 16_384, 16 * 10**6
MAX_COLUMNS = 20_000
MAX_BYTES = 8 * 10**9  # of a file that is opened as a corpus, unpacked
MAX_DOCUMENT_BYTES = 10**9  # of a JSON document or workbook, which can only be parsed whole
NESTED = {b"holds": b"json"}  # the metadata of a column whose strings are JSON lists or objects


@dataclass(frozen=True)
class ReadOptions:
    progress: Progress = silent
    columns: tuple[str, ...] = ()  # names that the user expects, which help to recognise a header
    layout: Layout = field(default_factory=Layout)
    is_further: bool = False  # than a source's first file, so that the layout holds only where it fits
    streaming: bool = False  # for prediction: labels are optional, size has no limit, and all batches share a schema
    keep_columns: bool = False  # for an export: every column is kept, with the types of its values

    def check_size(self, origin: str, size: int, whole: bool = False) -> None:
        if whole and size > MAX_DOCUMENT_BYTES:
            raise UserError(
                f"{origin} unpacks to more than {MAX_DOCUMENT_BYTES / 1e9:g} GB, the limit for its format. "
                "Save it as CSV, JSON Lines or Parquet."
            )
        if not self.streaming and size > MAX_BYTES:
            raise UserError(f"{origin} unpacks to over the limit of {MAX_BYTES / 1e9:g} GB. Open a sample of it.")


@dataclass
class FileContent:
    origin: str  # the file's name, for messages
    format: str
    batches: Iterator[pa.Table]  # at least one, though it may be empty
    notes: list[str] = field(default_factory=list)  # complete once the batches are used up
    place: Callable[[int], str] = lambda row: f"row {row + 1:,}"  # where a person finds the row with this index
    header: bool | None = None  # whether it has one; None for formats that always name their columns
    holds_strings: Callable[[str], bool] = lambda column: False  # whether the format says so, as of "1" in JSON
    blank_is_unlabelled: bool = False  # whether the source sets its rows without a label apart by name
    path: str = ""


def check_width(origin: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"{origin} has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. Save fewer of them.")


def text_table(names: Sequence[str], records: Sequence[Sequence[str]]) -> pa.Table:
    columns = zip(*records, strict=True) if records else [()] * len(names)
    return pa.table([strings(column) for column in columns], names=list(names))


def declared_labels(table: pa.Table, column: str) -> list[str]:
    """The names of a ClassLabel column's numbers, which `datasets` keeps in the schema."""
    try:
        feature = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"][column]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)  # a list of them
        return [str(name) for name in feature["names"]]
    except (TypeError, LookupError, ValueError, AttributeError):
        return []
