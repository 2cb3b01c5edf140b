"""Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sentilab.backend.data.arrays import cell_text, strings
from sentilab.backend.errors import UserError
from sentilab.backend.io.names import SPLITS, key
from sentilab.backend.io.readers.base import FileContent, ReadOptions, text_table
from sentilab.backend.io.readers.header import column_names, heading_of, is_filled
from sentilab.backend.wording import listed, quoted

Sheet = list[tuple[int, list[str]]]  # the rows that are not blank, each with its number


def read_workbook(path: Path, options: ReadOptions) -> FileContent:
    """The sheets that are named after splits or, if there is no `train`, the sheet with the most rows."""
    options.progress(f"Reading {path.name}", None)
    sheets = _sheets(path, options)
    if not sheets:
        raise UserError(f"{path.name} is empty. Choose a file that holds texts.")
    chosen = [name for name in sheets if key(name) in SPLITS]
    if "train" not in {SPLITS[key(name)] for name in chosen}:
        chosen = [max(sheets, key=lambda name: len(sheets[name]))]

    notes: list[str] = []
    tables: list[pa.Table] = []
    places: list[tuple[str, int]] = []
    for name in chosen:
        numbers, grid = zip(*sheets[name], strict=True)
        heading = heading_of(grid[:1000], options, path.name)
        notes += heading.notes
        table = text_table(column_names(heading.cells, len(grid[0])), grid[heading.rows :])
        if len(chosen) > 1 and "split" not in table.column_names:
            table = table.append_column("split", strings([name] * len(table)))
        tables.append(table)
        places += [(name, number) for number in numbers[heading.rows :]]
    if others := [name for name in sheets if name not in chosen]:
        notes.append(f"Other sheets of {path.name} were not read: {listed(others)}.")
    return FileContent(
        path.name,
        f"workbook, sheet {listed(chosen)}" + ("" if heading.cells else ", no header"),
        iter([pa.concat_tables(tables, promote_options="default")]),
        notes,
        lambda row: f"row {places[row][1]:,} of sheet {quoted(places[row][0])}",
        header=bool(heading.cells),
    )


def _sheets(path: Path, options: ReadOptions) -> dict[str, Sheet]:
    sheets = {}
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                options.check_size(path.name, sum(member.file_size for member in archive.infolist()), whole=True)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        for meta in book.sheets_metadata:
            if meta.typ == SheetTypeEnum.WorkSheet and meta.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(meta.name, load_merged_cells=False)
                rows = enumerate(([*map(cell_text, row)] for row in sheet.to_python()), (sheet.start or (0,))[0] + 1)
                sheets[meta.name] = [(number, row) for number, row in rows if is_filled(row)]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{path.name} is a binary file that cannot be read as a workbook ({error}). "
            "If it is an archive, unpack it; otherwise save it again as xlsx or CSV, without a password."
        ) from None
    return {name: rows for name, rows in sheets.items() if rows}
