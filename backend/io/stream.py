"""Reading a source batch by batch, for prediction."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from sentilab.backend.data.source import Source
from sentilab.backend.io.batch import TextBatch
from sentilab.backend.io.columns import choose, find_column, joined_text
from sentilab.backend.io.errors import reading_files
from sentilab.backend.io.locate import locate
from sentilab.backend.io.names import is_positional
from sentilab.backend.io.readers.base import BATCH_BYTES, BATCH_ROWS, ReadOptions
from sentilab.backend.io.tables import common_schema, conformed
from sentilab.backend.progress import Progress, silent
from sentilab.backend.wording import quoted


def stream(
    source: Source,
    prefer_text: Sequence[str] = (),
    progress: Progress = silent,
    note: Callable[[str], None] = lambda line: None,
) -> Iterator[TextBatch]:
    """The user's own columns and the text of each row, in order. All tables share a schema; there is at least one.

    The text columns are those of `source`, or else `prefer_text` if the data has them, or else found as in `load`.
    `note` is told, after each file, how it was read and what was skipped.
    """
    options = ReadOptions(progress, (*source.columns, *prefer_text), source.layout, streaming=True)
    with reading_files():
        found = locate(source.data, source.config, progress)
        parts = found.parts
        schema = common_schema(next(p.read(options).batches).schema for p in parts) if len(parts) > 1 else None
        done = Counter[tuple[str, str]]()
        for part in parts:
            rows = part.read(options)
            columns: Sequence[str] = ()
            for batch in _gathered(rows.batches):
                columns = columns or _text_columns(batch, rows.origin, source, prefer_text)
                for start in range(0, len(batch) or 1, BATCH_ROWS):
                    table = batch.slice(start, BATCH_ROWS).replace_schema_metadata()
                    texts, first_row = joined_text(table, columns).to_pylist(), done[rows.origin, part.split] + 1
                    done[rows.origin, part.split] += len(table)
                    file = rows.origin if len(parts) > 1 else None
                    yield TextBatch(texts, conformed(table, schema or table.schema), first_row, file)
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
