"""fastText's lines: `__label__x` before or after each text."""

import json
import re
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from sentilab.backend.io.readers.base import BATCH_ROWS, FileContent, text_table
from sentilab.backend.io.readers.textfile import TextFile

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_DBPEDIA_COMMA = re.compile(r"^, ")  # fastText's own scripts write `__label__3 , text`


def looks_like_fasttext(file: TextFile) -> bool:
    lines = [line for line in re.split(r"[\r\n]+", file.head, maxsplit=50)[:50] if line.strip()]
    labels = [match[1] for line in lines if (match := _LABEL.search(line))]
    cells = sum("," in label.rstrip(",") or ";" in label for label in labels)  # a CSV whose labels have the prefix
    headed = re.fullmatch(r"\w+(\t\w+)+", lines[0].strip()) and "__label__" not in lines[0]
    return 2 * (len(labels) - cells) >= len(lines) and not headed


def read_fasttext(file: TextFile) -> FileContent:
    def records() -> Iterator[tuple[str, str]]:
        for line in file.lines(report=True):
            if line.isspace():
                continue
            segments = _LABEL.split(line)
            labels = list(dict.fromkeys(label.rstrip(",") for label in segments[1::2]))
            cell = (
                json.dumps(labels, ensure_ascii=False)
                if len(labels) > 1 and not file.options.streaming
                else " ".join(labels)
            )
            yield _DBPEDIA_COMMA.sub("", "".join(segments[::2]).strip()), cell

    def batches() -> Iterator[pa.Table]:
        remaining = records()
        while batch := list(islice(remaining, BATCH_ROWS)):
            yield text_table(["text", "label"], batch)

    kind = file.described("fastText lines")
    return FileContent(file.name, kind, batches(), place=file.filled_line, holds_strings=lambda column: True)
