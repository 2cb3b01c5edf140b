"""Reading a source batch by batch, for prediction."""

from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from backend.data.arrays import as_text
from backend.data.columns import choose, find_column, joined_text
from backend.data.errors import quoted, reading_files
from backend.data.locate import Part, locate
from backend.data.names import is_positional
from backend.data.readers.rows import BATCH_ROWS, Request
from backend.data.source import Source
from backend.progress import Progress, silent

BATCH_BYTES = 16 * 10**6


def stream(
    source: Source,
    prefer_text: Sequence[str] = (),
    progress: Progress = silent,
    note: Callable[[str], None] = lambda line: None,
) -> Iterator[tuple[pa.Table, list[str]]]:
    """The user's own columns and the text of each row, in order. All tables share a schema; there is at least one.

    The text columns are those of `source`, or else `prefer_text` if the data has them, or else found as in `load`.
    `note` is told, after each file, how it was read and what was skipped.
    """
    request = Request(progress, (*source.columns, *prefer_text), source.header, streaming=True)
    with reading_files():
        found = locate(source.data, source.config, progress)
        parts = found.parts
        schema = _common_schema(parts, request) if len(parts) > 1 else None
        for _, read in parts:
            rows = read(request)
            columns: Sequence[str] = ()
            for batch in _gathered(rows.batches):
                columns = columns or _text_columns(batch, rows.origin, source, prefer_text)
                for start in range(0, len(batch) or 1, BATCH_ROWS):
                    table = batch.slice(start, BATCH_ROWS).replace_schema_metadata()
                    yield _conformed(table, schema or table.schema), joined_text(table, columns).to_pylist()
            for line in (
                f"Read {rows.origin}: {rows.format}; text from {' + '.join(map(quoted, columns))}.",
                *rows.notes,
            ):
                note(line)
        for line in found.notes:
            note(line)


def _gathered(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Small batches joined: a model looks up each distinct token once a batch."""
    pending: list[pa.Table] = []
    for batch in batches:
        pending.append(batch)
        if sum(map(len, pending)) >= BATCH_ROWS or sum(table.nbytes for table in pending) >= BATCH_BYTES:
            yield pa.concat_tables(pending)
            pending = []
    if pending:
        yield pa.concat_tables(pending)


def _text_columns(table: pa.Table, origin: str, source: Source, preferred: Sequence[str]) -> Sequence[str]:
    present = [name for name in preferred if find_column(name, table.column_names)]
    if source.text or not present:
        return choose(table, origin, source.text).settled(origin, labelled=False).text
    if any(map(is_positional, present)) and (found := choose(table, origin).text):
        return found  # Without a header, content says more than the position in another file does.
    return choose(table, origin, present).text


def _common_schema(parts: list[Part], request: Request) -> pa.Schema:
    """The columns of all files. One whose type differs between them becomes text."""
    fields: dict[str, pa.Field] = {}
    for _, read in parts:
        for field in next(read(request).batches).schema:
            if fields.setdefault(field.name, field.with_nullable(True)).type != field.type:
                fields[field.name] = pa.field(field.name, pa.string())
    return pa.schema(fields.values())


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> pa.ChunkedArray:
        if field.name not in table.column_names:
            return pa.nulls(len(table), field.type)
        return table[field.name] if table[field.name].type == field.type else as_text(table[field.name])

    return pa.Table.from_arrays([*map(column, schema)], schema=schema)
