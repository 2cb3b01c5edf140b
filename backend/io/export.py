"""The formats in which tables are written. `sentilab.backend.runs.outputs` decides where they may go."""

import json
import math
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.data.arrays import as_text, cell_text, strings
from sentilab.backend.errors import UserError
from sentilab.backend.io.readers.base import NESTED
from sentilab.backend.wording import counted

SHEET_ROWS, SHEET_COLUMNS = 1 << 20, 1 << 14
_FORMULA = r"^([\t\r]|\s*[-+=@＝＋－＠])"
_NUMBER = r"^ *[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)? *$"


class Writer:
    """Takes tables that share their columns."""

    def __init__(self, file: BinaryIO, raw: bool) -> None:
        self.file, self.raw = file, raw
        self.rows = 0
        self.guarded_cells = 0  # that got a ' in front, so that a spreadsheet does not run them

    @property
    def guard_note(self) -> str:
        cells = counted(self.guarded_cells, "cell")
        return f"Put a ' before {cells} that a spreadsheet would take for a formula."

    def write(self, table: pa.Table) -> None:
        self._write(table)
        self.rows += len(table)

    def close(self) -> None:
        """Finish the format, and leave the file open."""

    def _write(self, table: pa.Table) -> None:
        raise NotImplementedError


class _Delimited(Writer):
    """Quotes only the cells that need it, where Arrow's own writer quotes every string."""

    def __init__(self, file: BinaryIO, raw: bool, delimiter: str) -> None:
        super().__init__(file, raw)
        self.delimiter, self.headed = delimiter, False

    def _write(self, table: pa.Table) -> None:
        if not self.headed:
            self._lines([pa.chunked_array([strings([name])]) for name in table.column_names])
            self.headed = True
        self._lines(table.columns)

    def _lines(self, columns: list[pa.ChunkedArray]) -> None:
        lines = pc.binary_join_element_wise(*map(self._cells, columns), self.delimiter)
        self.file.write("".join((line or '""') + "\n" for line in lines.to_pylist()).encode())

    def _cells(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        text, nothing, quote = as_text(column), "", '"'
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return text
        guard = nothing
        if not self.raw:
            formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
            guard = pc.if_else(formula, "'", nothing)
            self.guarded_cells += pc.sum(formula).as_py() or 0
        # Semicolons and tabs are quoted too: a spreadsheet may split at them, and so start a cell in mid-text.
        special = pc.match_substring_regex(text, f'["\r\n\t;{self.delimiter}]')
        edge = pc.if_else(special, quote, nothing)
        return pc.binary_join_element_wise(edge, guard, pc.replace_substring(text, '"', '""'), edge, nothing)


class _JsonLines(Writer):
    def _write(self, table: pa.Table) -> None:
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

    def _write(self, table: pa.Table) -> None:
        import pyarrow.parquet as pq

        self.parquet = self.parquet or pq.ParquetWriter(self.file, table.schema, use_dictionary=False)
        self.parquet.write_table(table.cast(self.parquet.schema))

    def close(self) -> None:
        if self.parquet is None:
            self.write(pa.table([], names=[]))
        self.parquet.close()


class _Workbook(Writer):
    """Text goes into cells typed as text, so that it needs no guard."""

    def __init__(self, file: BinaryIO, raw: bool) -> None:
        import xlsxwriter

        super().__init__(file, raw)
        self.book = xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True})
        self.sheet, self.text_format = self.book.add_worksheet(), self.book.add_format({"num_format": "@"})
        self.sheet.freeze_panes(1, 0)

    def _write(self, table: pa.Table) -> None:
        if self.rows + len(table) >= SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
            raise UserError(
                f"A sheet holds {SHEET_ROWS - 1:,} rows and {SHEET_COLUMNS:,} columns. Write .csv or .parquet instead."
            )
        if not self.rows:
            self._row(0, table.column_names)
        for number, cells in enumerate(zip(*map(self._values, table.columns), strict=True), self.rows + 1):
            self._row(number, cells)

    def _values(self, column: pa.ChunkedArray) -> list[Any]:
        is_plain = pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or column.type == pa.bool_()
        return (column if is_plain else as_text(column)).to_pylist()

    def _row(self, number: int, cells: Iterable[Any]) -> None:
        for column, cell in enumerate(cells):
            if isinstance(cell, bool):
                self.sheet.write_boolean(number, column, cell)
            elif isinstance(cell, int | float) and abs(cell) < 1e15:  # a spreadsheet keeps 15 digits
                self.sheet.write_number(number, column, cell)
            elif (text := cell_text(cell)) and self.sheet.write_string(number, column, text, self.text_format):
                raise UserError(
                    f"Row {number:,} has a text of {len(text):,} characters, and a cell of a sheet holds 32,767. "
                    "Write .jsonl or .parquet instead."
                )

    def close(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        try:
            self.book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError


FORMATS: dict[str, Callable[[BinaryIO, bool], Writer]] = {
    ".csv": partial(_Delimited, delimiter=","),
    ".tsv": partial(_Delimited, delimiter="\t"),
    ".xlsx": _Workbook,
    ".jsonl": _JsonLines,
    ".ndjson": _JsonLines,
    ".parquet": _Parquet,
}


def format_of(path: Path) -> Callable[[BinaryIO, bool], Writer]:
    if path.suffix.lower() not in FORMATS:
        raise UserError(
            f"Cannot write the format of {path.name}. End its name in .csv, .tsv, .xlsx, .jsonl or .parquet."
        )
    return FORMATS[path.suffix.lower()]
