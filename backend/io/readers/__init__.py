"""One reader for each file format. All give `FileContent`: the file's own columns, in batches."""

from sentilab.backend.io.readers import unpacking
from sentilab.backend.io.readers.base import FileContent, ReadOptions
from sentilab.backend.io.readers.textfile import TextFile

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
TABLES = (
    ".csv",
    ".tsv",
    ".tab",
    ".psv",
    ".parquet",
    ".pq",
    ".arrow",
    ".feather",
    *JSON,
    *WORKBOOKS,
    *unpacking.SUFFIXES,
)
SUFFIXES = (*TABLES, ".txt")


def read_file(entry: unpacking.Entry, options: ReadOptions) -> FileContent:
    """Read a file by what it holds; the suffix only settles doubts. Each reader is imported when it is needed."""
    content = unpacking.Unpacked(entry, options)
    if content.magic.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        from sentilab.backend.io.readers.columnar import read_columnar

        return read_columnar(content)
    if content.magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from sentilab.backend.io.readers.workbook import read_workbook

        return read_workbook(content)

    text = TextFile(content)
    start = text.head.lstrip() if options.layout.delimiter is None else ""
    if start and (text.suffix in JSON or start.startswith(("{", "["))):
        from sentilab.backend.io.readers.jsonfile import looks_like_json, read_json

        if text.suffix in JSON or looks_like_json(start):
            return read_json(text)
    if "__label__" in start:
        from sentilab.backend.io.readers.fasttext import looks_like_fasttext, read_fasttext

        if looks_like_fasttext(text):
            return read_fasttext(text)
    from sentilab.backend.io.readers.delimited import read_delimited

    return read_delimited(text)
