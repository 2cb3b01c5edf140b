"""The user's own columns, on their way to an output."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.data.corpus import Corpus
from sentilab.backend.targets.base import NONE, Label


def with_column(table: pa.Table, name: str, column: pa.Array, prefix: str, at: int | None = None) -> pa.Table:
    """The user's columns keep their names, so ours takes the prefix if it must."""
    while name in table.column_names:
        name = f"{prefix}_{name}"
    return table.add_column(table.num_columns if at is None else at, name, column)


def label_column(y: np.ndarray, labels: Sequence[Label], is_missing: np.ndarray | None = None) -> pa.Array:
    """Each row's label, or a list of them."""
    values = (
        arrays.strings(cast(list[str], labels)) if all(isinstance(label, str) for label in labels) else pa.array(labels)
    )
    if y.ndim == 1:
        return values.take(pa.array(y, mask=(y == NONE) if is_missing is None else is_missing))
    offsets = np.append(0, np.cumsum((y != NONE).sum(axis=1))).astype(np.int32)
    return pa.ListArray.from_arrays(
        offsets, values.take(y[y != NONE]), mask=None if is_missing is None else pa.array(is_missing)
    )


def with_places(table: pa.Table, rows: np.ndarray, files: list[str] | None, at: int | None = None) -> pa.Table:
    """Add each row's number in its file and, for a source of several, the file's name."""
    at = table.num_columns if at is None else at
    if files is not None:
        table = with_column(table, "file", arrays.strings(files), "source", at)
    return with_column(table, "row", pa.array(rows), "source", at)


def source_rows(corpus: Corpus, positions: np.ndarray) -> pa.Table:
    """`own_columns`, after the rows' places."""
    files, rows = corpus.places(positions)
    return with_places(own_columns(corpus, positions), rows, files if len(corpus.files) > 1 else None, at=0)


def own_columns(corpus: Corpus, positions: np.ndarray) -> pa.Table:
    """The rows at these positions with all their columns. The corpus must have kept those."""
    tables, order = [], []
    for file in corpus.files:
        assert file.columns is not None
        inside = np.flatnonzero((positions >= file.positions.start) & (positions < file.positions.stop))
        if len(inside) or (file is corpus.files[0] and not len(positions)):
            rows = positions[inside] - file.positions.start
            columns = [arrays.take(column, rows) for column in file.columns.columns]
            tables.append(pa.Table.from_arrays(columns, schema=file.columns.schema.remove_metadata()))
            order.append(inside)
    schema = common_schema(table.schema for table in tables)
    table = pa.concat_tables([conformed(table, schema) for table in tables])
    places = np.argsort(np.concatenate(order))
    return pa.Table.from_arrays([arrays.take(column, places) for column in table.columns], schema=schema)


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """The columns of all files. One whose type differs between them becomes text."""
    fields: dict[str, pa.Field] = {}
    for schema in schemas:
        for field in schema:
            if fields.setdefault(field.name, field.with_nullable(True)).type != field.type:
                fields[field.name] = pa.field(field.name, pa.string())
    return pa.schema(fields.values())


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> pa.ChunkedArray:
        if field.name not in table.column_names:
            return pa.nulls(len(table), field.type)
        return table[field.name] if table[field.name].type == field.type else arrays.as_text(table[field.name])

    return pa.Table.from_arrays([*map(column, schema)], schema=schema)
