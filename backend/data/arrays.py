"""Columns of text, from values of any type."""

import json
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.errors import UserError

MOST_IN_CHUNK = 1 << 27  # bytes; well below the 2 GB at which its offsets would wrap


def strings(values: Sequence[str]) -> pa.Array:
    """JSON and Python can hold half of a surrogate pair, and Arrow cannot."""
    return pa.array([value.encode(errors="replace") for value in values], pa.string())


def cell_text(value: object) -> str:
    """A cell of any type as a person would write it: a missing value is empty, and 1.0 is 1."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):  # numpy's and torch's values
        return cell_text(value.tolist())
    if value is None or (value != value) is not False:  # NaN, and pandas' NA
        return ""
    if isinstance(value, set | frozenset):
        return cell_text(sorted(value, key=str))
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).removesuffix(".0")


def cell_values(values: object, what: str) -> list[object]:
    """The cells of a list or a column. Going through a string or a table would give its letters or its column names."""
    if not isinstance(values, Iterable) or isinstance(values, str | bytes | Mapping) or getattr(values, "ndim", 1) != 1:
        raise UserError(
            f'Give a list of {what}, such as ["a"], or one column of a table, not a {type(values).__name__}.'
        )
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values.to_pylist()
    return [value.tolist() if hasattr(value, "tolist") else value for value in values]  # numpy's and torch's values


def cell_texts(values: object, what: str) -> list[str]:
    return [*map(cell_text, cell_values(values, what))]


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of any type as strings, never null."""
    try:
        text = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and bytes that are not text
        return pa.chunked_array([strings([*map(cell_text, part.to_pylist())]) for part in column.chunks], pa.string())
    if pa.types.is_floating(column.type):
        text = pc.if_else(pc.is_nan(column), "", text)
    return pc.coalesce(text, "") if text.null_count else text


def is_blank(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.or_(pc.equal(texts, ""), pc.utf8_is_space(texts)), np.bool_)


def take(values: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """The given rows. Unlike Arrow's own `take`, this does not first copy all chunks into one."""
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(values):
        raise IndexError("row out of range")
    if np.any(rows[1:] < rows[:-1]):
        pieces = np.array_split(rows, 1 + values.nbytes * len(rows) // len(values) // MOST_IN_CHUNK)
        taken = [take(values, np.sort(piece)).take(np.argsort(np.argsort(piece))) for piece in pieces]
        return pa.chunked_array([chunk for piece in taken for chunk in piece.chunks], values.type)
    starts = np.cumsum([0, *map(len, values.chunks)])
    parts = zip(values.chunks, np.split(rows, np.searchsorted(rows, starts[1:])), starts, strict=False)
    taken = [chunk.take(part - start) for chunk, part, start in parts if len(part)]
    return pa.chunked_array(taken, values.type)


def utf8(chunk: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of a chunk of strings, without a copy, and the offset in them of each string and of the end."""
    chunk = chunk.cast(pa.large_string())
    _, offsets, data = chunk.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(chunk) + 1, chunk.offset * 8)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def factorize(texts: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """A number for each row, shared by equal rows, and the distinct values in order of first appearance."""
    encoded = (texts if texts.nbytes < 2**31 else texts.cast(pa.large_string())).dictionary_encode()
    codes = np.asarray(pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32()))
    return codes, encoded.chunks[-1].dictionary if encoded.chunks else strings([])
