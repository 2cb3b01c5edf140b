"""JSON Lines and JSON documents.

Python parses them, since Arrow refuses a key whose values mix numbers and strings, and rewrites strings that look like
dates.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.data import arrays
from sentilab.backend.errors import UserError
from sentilab.backend.io.names import SPLITS, key
from sentilab.backend.io.readers.annotations import with_labels
from sentilab.backend.io.readers.base import BATCH_ROWS, NESTED, FileContent
from sentilab.backend.io.readers.header import column_names, named_header
from sentilab.backend.io.readers.textfile import TextFile
from sentilab.backend.wording import listed

MAX_KEYS, MOST_NESTED = 1000, 100  # columns in all, and from one key
MOST_SPARSE = 30  # cells of the table for each value
_decode = json.JSONDecoder(strict=False).decode  # forgives a raw tab inside a string


def looks_like_json(start: str) -> bool:
    """As opposed to a text that opens with a bracket."""
    return bool(re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[\s*["\d]', start))


def read_json(file: TextFile) -> FileContent:
    first, *rest = re.split(r"[\r\n]", file.head.strip(), maxsplit=1)
    typed, of_strings = file.options.streaming or file.options.keep_columns, set[str]()
    if (rest and _is_json(first)) or (file.suffix in (".jsonl", ".ndjson") and not re.match(r"\[\s*(\{|$)|\{$", first)):
        kind, batches = file.described("JSON Lines"), _tables(lambda: _line_batches(file), typed, of_strings)
        return FileContent(file.name, kind, batches, place=file.filled_line, holds_strings=of_strings.__contains__)
    try:
        records = _records(_decode(file.read()), file)
    except json.JSONDecodeError as error:
        raise file.error(error.lineno, _invalid(error)) from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file.name} is not valid JSON ({error}). Export it again.") from None
    parts = [records[start : start + BATCH_ROWS] for start in range(0, len(records), BATCH_ROWS)]
    if not parts:
        raise UserError(f"{file.name} is empty. Choose a file that holds texts.")
    kind, batches = file.described("JSON"), _tables(lambda: parts, typed, of_strings)
    return FileContent(
        file.name, kind, batches, place=lambda row: f"record {row + 1:,}", holds_strings=of_strings.__contains__
    )


def _is_json(text: str) -> bool:
    try:
        _decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _invalid(error: Exception) -> str:
    detail = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else str(error)
    remedy = "Put each record on one line, as `jq -c` does" if detail.startswith("Extra data") else "Mend or remove it"
    return f"this is not valid JSON ({detail}). {remedy}."


def _line_batches(file: TextFile) -> Iterator[list[Any]]:
    offset = 0
    for block in file.blocks(report=True):
        lines = block.splitlines()
        filled = [line for line in lines if line.strip()]
        try:  # One call for the whole block is several times quicker than one a line.
            records = _decode(f"[{b','.join(filled).decode()}]")
        except (ValueError, RecursionError):
            records = []
        if len(records) != len(filled):
            for number, line in enumerate(lines):
                try:
                    _decode(line.decode() if line.strip() else "0")
                except (ValueError, RecursionError) as error:
                    raise file.error(file.line_at(offset) + number, _invalid(error)) from None
        offset += len(block)
        if records:
            yield records


def _records(document: Any, file: TextFile) -> list[Any]:
    """The rows of a document: a list, a list inside an object, a list for each split, or an object of columns."""
    if not isinstance(document, dict | list):
        return [document]
    if isinstance(document, list):
        if document and all(isinstance(row, list) for row in document):
            grid = [[*map(arrays.cell_text, row)] for row in document[:1000]]
            if named_header(grid, file.options.columns) == 0:
                return _records({"columns": document[0], "data": document[1:]}, file)
        return document
    lists = {name: value for name, value in document.items() if isinstance(value, list)}
    if lists.keys() >= {"columns", "data"} and all(isinstance(row, list) for row in lists["data"]):
        names = column_names([*map(str, lists["columns"])], max(map(len, [lists["columns"], *lists["data"]])))
        return [dict(zip(names, row, strict=False)) for row in lists["data"]]
    tables = {name: rows for name, rows in lists.items() if _is_table(rows)}
    wrapped = [inner for inner in document.values() if isinstance(inner, dict) and any(map(_is_table, inner.values()))]
    if not tables and len(wrapped) == 1 and not all(isinstance(value, dict) for value in document.values()):
        return _records(wrapped[0], file)  # the envelope of a web service's answer
    if len(tables) == 1:
        return tables.popitem()[1]
    if tables and all(key(name) in SPLITS for name in tables):
        return [{**_as_object(row), "split": name} for name, rows in tables.items() for row in rows]
    if tables:
        raise UserError(f"{file.name} holds several lists of records: {listed(tables)}. Save the one you want alone.")
    if document and len(lists) == len(document):
        if all(key(name) in SPLITS for name in lists) or len({*map(len, lists.values())}) > 1:
            raise UserError(f"The lists {listed(lists)} of {file.name} are not columns of one table. Save records.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if document and all(isinstance(value, dict) for value in document.values()):
        inner = list(dict.fromkeys(chain.from_iterable(document.values())))
        if all(name.isdigit() for name in inner):  # pandas' default: column -> row number -> value
            return [{name: column.get(row) for name, column in document.items()} for row in inner]
        return [{"id": name, **row} for name, row in document.items()]
    return [document] if document else []


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _as_object(record: Any) -> dict[str, Any]:
    match record:
        case [str(text), {"cats": cats}]:  # as spaCy's examples are written
            return {"text": text, "cats": cats}
    if isinstance(record, list):
        return dict(zip(column_names([], len(record)), record, strict=True))
    return record if isinstance(record, dict) else {"text": record}


def _columns(records: list[Any]) -> dict[str, list[Any]]:
    """The values under each key."""
    if {*map(type, records)} != {dict}:
        records = [*map(_as_object, records)]
    names = dict.fromkeys(chain.from_iterable(records))
    if "cats" in names or "annotations" in names:
        records = [*map(with_labels, records)]
        names = dict.fromkeys(chain.from_iterable(records))
    if len(names) > MAX_KEYS or len(names) * len(records) > MOST_SPARSE * sum(map(len, records)) + 10**6:
        raise _too_many_keys()
    columns: dict[str, list[Any]] = {}
    for name in names:
        values = [record.get(name) for record in records]
        columns |= dict(_flattened(name, values) if _is_record(values) else [(name, values)])
    return columns or {"text": [None] * len(records)}


def _is_record(values: list[Any]) -> bool:
    """Whether nested objects have so few keys in all that each can be a column. With more, they are maps."""
    return dict in map(type, values) and next(islice(_flattened("", values), MOST_NESTED, None), None) is None


def _flattened(name: str, values: list[Any], depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """Nested objects give columns such as `review.text`."""
    are_objects = {*map(type, values)} - {type(None)} == {dict} and depth < 8
    keys = dict.fromkeys(chain.from_iterable(filter(None, values))) if are_objects else {}
    if not 0 < len(keys) <= MOST_NESTED // 2:
        yield name, values
        return
    for inner in keys:
        yield from _flattened(f"{name}.{inner}", [value.get(inner) if value else None for value in values], depth + 1)


def _too_many_keys() -> UserError:
    return UserError(f"The JSON records share too few keys, or have over {MAX_KEYS:,}. Give all the same keys.")


def _tables(batches: Callable[[], Iterable[list[Any]]], typed: bool, of_strings: set[str]) -> Iterator[pa.Table]:
    """Strings will do for a corpus, with a note in `of_strings` of the keys that had any.

    Exports keep the user's values, so a first pass finds each key and its type.
    """
    kinds: dict[str, set[str]] = {}
    for columns in map(_columns, batches()):
        for name, values in columns.items():
            samples = values if typed else dict(zip(map(type, values), values, strict=True)).values()
            kinds.setdefault(name, set()).update(_kind(value) for value in samples if value is not None)
        if len(kinds) > MAX_KEYS:
            raise _too_many_keys()
        of_strings.update(name for name, found in kinds.items() if "str" in found)
        if not typed:
            yield pa.table([*map(_strings, columns.values())], names=list(columns))
    if not typed:
        return
    schema = pa.schema(_field(name, found) for name, found in kinds.items())
    for records in batches():
        columns, missing = _columns(records), [None] * len(records)
        yield pa.Table.from_arrays([_array(columns.get(f.name, missing), f.type) for f in schema], schema=schema)


def _kind(value: Any) -> str:
    if type(value) is int and abs(value) > 2**53:  # too long for a float to hold, and perhaps for Arrow
        return "long" if abs(value) < 2**63 else "str"
    return type(value).__name__


def _field(name: str, kinds: set[str]) -> pa.Field:
    for allowed, arrow_type in [
        ({"bool"}, pa.bool_()),
        ({"int", "long"}, pa.int64()),
        ({"int", "float"}, pa.float64()),
    ]:
        if kinds and kinds <= allowed:
            return pa.field(name, arrow_type)
    return pa.field(name, pa.string(), metadata=NESTED if kinds and kinds <= {"list", "dict"} else None)


def _strings(values: list[Any]) -> pa.Array:
    return arrays.strings(values if {*map(type, values)} == {str} else [*map(arrays.cell_text, values)])


def _array(values: list[Any], arrow_type: pa.DataType) -> pa.Array:
    if arrow_type == pa.string():
        array = _strings(values)
    else:
        dtype = {pa.bool_(): np.bool_, pa.int64(): np.int64, pa.float64(): np.float64}[arrow_type]
        array = pa.array(np.array([value or 0 for value in values], dtype))
    present = np.array([value is not None for value in values])
    return array if present.all() else pc.if_else(pa.array(present), array, pa.nulls(len(array), arrow_type))
