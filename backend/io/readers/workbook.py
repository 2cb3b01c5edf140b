"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sentilab.backend.data.arrays import cell_text, strings
from sentilab.backend.errors import UserError
from sentilab.backend.io.names import SPLITS, key
from sentilab.backend.io.readers.base import FileContent, text_table
from sentilab.backend.io.readers.header import column_names, heading_of, is_filled
from sentilab.backend.io.readers.unpacking import Unpacked
from sentilab.backend.io.readers.xlsx import tamed
from sentilab.backend.wording import listed, quoted

Sheet = list[tuple[int, list[str]]]  # the rows that are not blank, each with its number


def read_workbook(file: Unpacked) -> FileContent:
    """The sheets that are named after splits or, if there is no `train`, the sheet with the most rows."""
    notes: list[str] = []
    sheets = _sheets(file, notes)
    if not sheets:
        raise UserError(f"{file.name} is empty. Choose a file that holds texts.")
    chosen = [name for name in sheets if key(name) in SPLITS]
    if "train" not in {SPLITS[key(name)] for name in chosen}:
        chosen = [max(sheets, key=lambda name: len(sheets[name]))]

    tables: list[pa.Table] = []
    places: list[tuple[str, int]] = []
    for name in chosen:
        numbers, grid = zip(*sheets[name], strict=True)
        heading = heading_of(grid[:1000], file.options, file.name)
        notes += heading.notes
        table = text_table(column_names(heading.cells, len(grid[0])), grid[heading.rows :])
        if len(chosen) > 1 and "split" not in table.column_names:
            table = table.append_column("split", strings([name] * len(table)))
        tables.append(table)
        places += [(name, number) for number in numbers[heading.rows :]]
    if others := [name for name in sheets if name not in chosen]:
        notes.append(f"Other sheets of {file.name} were not read: {listed(others)}.")
    return FileContent(
        file.name,
        f"workbook, sheet {listed(chosen)}" + ("" if heading.cells else ", no header"),
        iter([pa.concat_tables(tables, promote_options="default")]),
        notes,
        lambda row: f"row {places[row][1]:,} of sheet {quoted(places[row][0])}",
        header=bool(heading.cells),
    )


def _sheets(file: Unpacked, notes: list[str]) -> dict[str, Sheet]:
    data, sheets = file.whole(), {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(tamed(data, file, notes) if data[:2] == b"PK" else data))
        for meta in book.sheets_metadata:
            if meta.typ == SheetTypeEnum.WorkSheet and meta.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(meta.name, load_merged_cells=False)
                rows = enumerate(([*map(cell_text, row)] for row in sheet.to_python()), (sheet.start or (0,))[0] + 1)
                sheets[meta.name] = [(number, row) for number, row in rows if is_filled(row)]
    except (CalamineError, OverflowError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(
            f"{file.name} cannot be read as a workbook or an archive ({error}). "
            "Save its table again as xlsx or CSV, without a password."
        ) from None
    return {name: rows for name, rows in sheets.items() if rows}
