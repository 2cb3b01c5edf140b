"""Writing tables as CSV, TSV, JSON Lines or Parquet."""

import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from backend.data.arrays import as_text, string, strings
from backend.data.readers.rows import NESTED
from backend.data.source import Source
from backend.errors import UserError
from backend.files import atomic

_FORMULA = r"^([\t\r]|\s*[-+=@＝＋－＠])"
_NUMBER = r"^ *[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)? *$"


class Writer:
    """Takes tables that share their columns."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def write(self, table: pa.Table) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Finish the format, and leave the file open."""


class _Delimited(Writer):
    """Quotes only the cells that need it, where Arrow's own writer quotes every string."""

    def __init__(self, file: BinaryIO, delimiter: str) -> None:
        super().__init__(file)
        self.delimiter, self.headed = delimiter, False

    def write(self, table: pa.Table) -> None:
        if not self.headed:
            self._lines([pa.chunked_array([strings([name])]) for name in table.column_names])
            self.headed = True
        self._lines(table.columns)

    def _lines(self, columns: list[pa.ChunkedArray]) -> None:
        lines = pc.binary_join_element_wise(*map(self._cells, columns), string(self.delimiter))
        self.file.write("".join((line or '""') + "\n" for line in lines.to_pylist()).encode())

    def _cells(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        text, nothing, quote = as_text(column), string(""), string('"')
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return text
        formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
        # Semicolons and tabs are quoted too: a spreadsheet may split at them, and so start a cell in mid-text.
        special = pc.match_substring_regex(text, f'["\r\n\t;{self.delimiter}]')
        edge, guard = pc.if_else(special, quote, nothing), pc.if_else(formula, string("'"), nothing)
        return pc.binary_join_element_wise(edge, guard, pc.replace_substring(text, '"', '""'), edge, nothing)


class _JsonLines(Writer):
    def write(self, table: pa.Table) -> None:
        encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
        names, columns = table.column_names, map(self._values, table.schema, table.columns)
        lines = "".join(encode(dict(zip(names, row, strict=True))) + "\n" for row in zip(*columns, strict=True))
        for separator in "\x85\u2028\u2029":  # which some programs take for line ends
            lines = lines.replace(separator, f"\\u{ord(separator):04x}")
        self.file.write(lines.encode(errors="replace"))

    def _values(self, field: pa.Field, column: pa.ChunkedArray) -> list[Any]:
        if pa.types.is_temporal(field.type):
            column = column.cast(pa.string())
        values = column.to_pylist()
        if field.metadata == NESTED:
            return [value and json.loads(value) for value in values]
        return [*map(_finite, values)] if pa.types.is_floating(field.type) or field.type.num_fields else values


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return [*map(_finite, value)]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class _Parquet(Writer):
    parquet: Any = None

    def write(self, table: pa.Table) -> None:
        import pyarrow.parquet as pq

        self.parquet = self.parquet or pq.ParquetWriter(self.file, table.schema, use_dictionary=False)
        self.parquet.write_table(table.cast(self.parquet.schema))

    def close(self) -> None:
        if self.parquet is None:
            self.write(pa.table([], names=[]))
        self.parquet.close()


FORMATS: dict[str, Callable[[BinaryIO], Writer]] = {
    ".csv": partial(_Delimited, delimiter=","),
    ".tsv": partial(_Delimited, delimiter="\t"),
    ".jsonl": _JsonLines,
    ".ndjson": _JsonLines,
    ".parquet": _Parquet,
}


@contextmanager
def writer(path: str | Path) -> Iterator[Writer]:
    """Write a file in the format of its suffix. It appears whole, or else whatever was there stays as it was."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"Cannot write the format of {path.name}. End its name in .csv, .tsv, .jsonl or .parquet.")
    target = path.resolve()
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise UserError(f"Cannot write {path}: it is read-only, or not a file. Choose another name.")
    if not os.access(target.parent, os.W_OK):
        raise UserError(f"Cannot write {path}. Choose a folder that exists and is yours.")
    with atomic(target) as file:
        opened = FORMATS[path.suffix.lower()](file)
        try:
            yield opened
        finally:
            opened.close()


def refuse_overwriting(path: str | Path, *sources: Source) -> None:
    """An output must be no input, under any name, nor lie in a folder that is read as one."""
    target = Path(path).expanduser().resolve()
    for name in filter(None, (name for source in sources for name in (source.data, source.test))):
        given = Path(name).expanduser()
        if given.exists() and target.exists() and (target.samefile(given) or given.resolve() in target.parents):
            raise UserError(f"{path} is input data, and would be overwritten. Choose another name.")
