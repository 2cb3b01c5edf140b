"""Parquet and Arrow files."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa

from sentilab.backend.cpus import in_parallel
from sentilab.backend.errors import UserError
from sentilab.backend.io.readers.base import BATCH_ROWS, FileContent, ReadOptions
from sentilab.backend.io.readers.header import column_names

SMALL_GROUP = 16 * 10**6  # bytes; such row groups may be read whole, several at a time, even when streaming


def read_columnar(path: Path, options: ReadOptions, parquet: bool) -> FileContent:
    kind = "Parquet" if parquet else "Arrow"

    def batches() -> Iterator[pa.Table]:
        try:
            for table, done in (_parquet if parquet else _arrow)(path, options):
                options.progress(f"Reading {path.name}", done)
                names = column_names(table.column_names, table.num_columns)
                yield table.rename_columns(names).replace_schema_metadata(table.schema.metadata)
        except (pa.ArrowException, OSError) as error:
            raise UserError(f"{path.name} is a damaged or incomplete {kind} file ({error}). Copy it again.") from None

    return FileContent(path.name, kind, batches(), holds_strings=lambda column: True)


def _parquet(path: Path, options: ReadOptions) -> Iterator[tuple[pa.Table, float]]:
    import pyarrow.parquet as pq

    with path.open("rb") as file, pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20) as parquet:
        meta = parquet.metadata
        options.check_size(path.name, sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups)))

        def group(number: int) -> list[pa.RecordBatch]:  # a reader of its reader: they are not thread-safe
            with pq.ParquetFile(path, metadata=meta) as reader:
                return list(reader.iter_batches(BATCH_ROWS, [number], use_threads=False))

        done, groups = 0, range(meta.num_row_groups)
        if options.streaming and any(meta.row_group(i).total_byte_size > SMALL_GROUP for i in groups):
            batches = parquet.iter_batches(BATCH_ROWS, use_threads=False)
        else:
            batches = chain.from_iterable(in_parallel(group, groups))
        for batch in batches:
            done += len(batch)
            yield pa.Table.from_batches([batch]), done / meta.num_rows
        if not done:
            yield pa.Table.from_batches([], parquet.schema_arrow), 1


def _arrow(path: Path, options: ReadOptions) -> Iterator[tuple[pa.Table, float]]:
    options.check_size(path.name, path.stat().st_size)
    with pa.memory_map(str(path)) as file:
        open_arrow = pa.ipc.open_file if file.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
        table = open_arrow(file).read_all()
    for start in range(0, len(table) or 1, BATCH_ROWS):
        yield table.slice(start, BATCH_ROWS), min((start + BATCH_ROWS) / (len(table) or 1), 1)
