"""Parquet and Arrow files."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sentilab.backend.cpus import in_parallel
from sentilab.backend.errors import UserError
from sentilab.backend.io.readers.base import BATCH_BYTES, BATCH_ROWS, FileContent, check_width
from sentilab.backend.io.readers.header import column_names
from sentilab.backend.io.readers.unpacking import Unpacked

INDEX_BYTES = 5  # for each row, at most, of a column that is all dictionary-coded


def read_columnar(file: Unpacked) -> FileContent:
    kind, read = ("Parquet", _parquet) if file.magic.startswith(b"PAR1") else ("Arrow", _arrow)

    def batches() -> Iterator[pa.Table]:
        try:
            for table, done in read(file):
                file.options.progress(f"Reading {file.name}", done)
                check_width(file.name, table.num_columns)
                names = column_names(table.column_names, table.num_columns)
                columns = [column.cast(_without_views(column.type)) for column in table.columns]
                yield pa.table(columns, names=names, metadata=table.schema.metadata)
        except MemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"{file.name} is a damaged or incomplete {kind} file ({error}). Copy it again.") from None

    return FileContent(file.name, kind, batches(), holds_strings=lambda column: True)


def _parquet(file: Unpacked) -> Iterator[tuple[pa.Table, float]]:
    data = file.random_access()
    parquet = pq.ParquetFile(data, pre_buffer=False, buffer_size=1 << 20)
    meta, done = parquet.metadata, 0
    sizes = [_group_bytes(data, meta, group) for group in range(meta.num_row_groups)]
    rows = _batch_rows(file, sum(sizes), meta.num_rows)

    def group(number: int) -> list[pa.RecordBatch]:  # with a reader of its own: they are not thread-safe
        return list(pq.ParquetFile(data, metadata=meta).iter_batches(rows, [number], use_threads=False))

    if file.options.streaming and max(sizes, default=0) > BATCH_BYTES:
        batches = parquet.iter_batches(rows, use_threads=False)
    else:
        batches = chain.from_iterable(in_parallel(group, range(len(sizes))))
    for batch in batches:
        done += len(batch)
        yield pa.Table.from_batches([batch]), done / meta.num_rows
    if not done:
        yield pa.Table.from_batches([], parquet.schema_arrow), 1


def _group_bytes(data: pa.Buffer, meta: pq.FileMetaData, number: int) -> int:
    """Once it is decoded. The file's own figure counts a dictionary's strings only once."""
    group = meta.row_group(number)
    coded = [
        chunk.path_in_schema
        for chunk in map(group.column, range(group.num_columns))
        if chunk.physical_type == "BYTE_ARRAY"
        and chunk.has_dictionary_page
        and chunk.dictionary_page_offset + chunk.total_compressed_size - chunk.data_page_offset
        <= INDEX_BYTES * group.num_rows + 100_000
    ]
    columns = pq.ParquetFile(data, metadata=meta, read_dictionary=coded).read_row_group(number, coded).columns
    return group.total_byte_size + sum(map(_decoded_bytes, columns))


def _arrow(file: Unpacked) -> Iterator[tuple[pa.Table, float]]:
    table = (pa.ipc.open_file if file.magic.startswith(b"ARROW1") else pa.ipc.open_stream)(
        file.random_access()
    ).read_all()
    rows = _batch_rows(file, sum(map(_decoded_bytes, table.columns)), len(table))
    for start in range(0, len(table) or 1, rows):
        yield table.slice(start, rows), min((start + rows) / (len(table) or 1), 1)


def _decoded_bytes(column: pa.ChunkedArray) -> int:
    """With each row's own copy of a string that rows share, through a dictionary or a view."""
    kind = column.type
    if pa.types.is_string_view(kind):  # a view has four numbers, of which the first is its length
        views = (np.frombuffer(part.buffers()[1], np.int32, 4 * len(part), 16 * part.offset) for part in column.chunks)
        return sum(int(view[::4].sum()) for view in views)
    if pa.types.is_dictionary(kind) and not pa.types.is_primitive(kind.value_type):
        lengths = (
            pc.binary_length(part.dictionary.cast(pa.large_binary())).take(part.indices) for part in column.chunks
        )
        return sum(pc.sum(part).as_py() or 0 for part in lengths)
    return column.nbytes


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Few of Arrow's functions take them."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(pa.string()) if pa.types.is_string_view(kind.value_type) else kind
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(kind, kind)


def _batch_rows(file: Unpacked, size: int, rows: int) -> int:
    file.options.check_size(file.name, size)
    return max(1, min(BATCH_ROWS, BATCH_BYTES * rows // max(1, size)))
