"""One reader for each file format. All give `FileContent`: the file's own columns, in batches."""

from pathlib import Path

from sentilab.backend.io.readers.base import FileContent, ReadOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", ".tab", ".psv", ".parquet", ".pq", ".arrow", ".feather", ".gz", *JSON, *WORKBOOKS)
SUFFIXES = (*TABLES, ".txt")


def read_file(path: Path, options: ReadOptions) -> FileContent:
    """Read a file by what it holds; the suffix only settles doubts. Each reader is imported when it is needed."""
    from sentilab.backend.io.readers.textfile import TextFile

    with path.open("rb") as file:
        magic = file.read(8)
    if magic.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        from sentilab.backend.io.readers.columnar import read_columnar

        return read_columnar(path, options, parquet=magic.startswith(b"PAR1"))
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from sentilab.backend.io.readers.workbook import read_workbook

        return read_workbook(path, options)

    text = TextFile(path, options, gzipped=magic.startswith(b"\x1f\x8b"))
    start = text.head.lstrip()
    if text.suffix in JSON or start.startswith(("{", "[")):
        from sentilab.backend.io.readers.jsonfile import looks_like_json, read_json

        if text.suffix in JSON or looks_like_json(start):
            return read_json(text)
    if "__label__" in start:
        from sentilab.backend.io.readers.fasttext import looks_like_fasttext, read_fasttext

        if looks_like_fasttext(text):
            return read_fasttext(text)
    from sentilab.backend.io.readers.delimited import read_delimited

    return read_delimited(text)
