"""Between Arrow, numpy and Python by way of buffers.

pyarrow's own conversions (`pa.array`, `pa.scalar`, `to_numpy`, Python values as kernel arguments) import pandas where
it is installed, which takes longer than reading a small data set and training on it.
"""

import json
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.errors import UserError

_MAY_BEGIN_SPACE = np.array([byte <= 0x20 or byte in b"\xc2\xe1\xe2\xe3" for byte in range(256)])  # in UTF-8


def to_numpy(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Numbers or booleans without nulls. The result may be read-only."""
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8())).view(np.bool_)
    if isinstance(values, pa.ChunkedArray):
        values = pa.concat_arrays(values.chunks or [pa.nulls(0, values.type)])
    return np.from_dlpack(values)


def from_numpy(values: np.ndarray) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def strings(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode(errors="replace") for value in values]  # JSON can hold half of a surrogate pair
    offsets = np.cumsum([0, *map(len, encoded)]).astype(np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def string(value: str) -> pa.Scalar:
    return strings([value])[0]


def cell_text(value: object) -> str:
    """A cell of any type as a person would write it: a missing value is empty, and 1.0 is 1."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):  # numpy's and torch's values
        return cell_text(value.tolist())
    if value is None or (value != value) is not False:  # NaN, and pandas' NA
        return ""
    if isinstance(value, bool | list | dict):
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
        text = pc.if_else(pc.is_nan(column), string(""), text)
    return pc.coalesce(text, string("")) if text.null_count else text


def is_blank(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Arrow decodes every character to tell, so it gets only the texts whose first byte could begin a space."""
    if isinstance(texts, pa.ChunkedArray):
        return np.concatenate([np.empty(0, np.bool_), *map(is_blank, filter(len, texts.chunks))])
    data, bounds = utf8(texts)
    blank = bounds[1:] == bounds[:-1]
    if len(data) and len(doubtful := np.flatnonzero(_MAY_BEGIN_SPACE.take(data.take(bounds[:-1], mode="clip")))):
        blank[doubtful] |= to_numpy(pc.utf8_is_space(texts.take(from_numpy(doubtful))))
    return blank


def take(values: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """The given rows. Unlike Arrow's own `take`, this does not first copy all chunks into one."""
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(values):
        raise IndexError("row out of range")
    if np.any(rows[1:] < rows[:-1]):
        order = np.argsort(rows)
        return take(values, rows[order]).take(from_numpy(np.argsort(order)))
    starts = np.cumsum([0, *map(len, values.chunks)])
    parts = zip(values.chunks, np.split(rows, np.searchsorted(rows, starts[1:])), starts, strict=False)
    taken = [chunk.take(from_numpy(part - start)) for chunk, part, start in parts if len(part)]
    return pa.chunked_array(taken, values.type)


def utf8(chunk: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of a chunk of strings, without a copy, and the offset in them of each string and of the end."""
    chunk = chunk.cast(pa.large_string())
    _, offsets, data = chunk.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(chunk) + 1, chunk.offset * 8)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def first_occurrences(texts: pa.ChunkedArray) -> np.ndarray:
    """For each row, the number of the first row with the same text.

    Hashing all of every text is slow. A sketch tells most texts apart, and only the rest are compared in full.
    """
    sketches = np.concatenate([np.empty(0, np.int64), *map(_sketch, filter(len, texts.chunks))])
    order = np.argsort(sketches)
    same = sketches[order[1:]] == sketches[order[:-1]]
    doubtful = np.zeros(len(texts), np.bool_)
    doubtful[order[1:][same]] = doubtful[order[:-1][same]] = True
    rows = np.flatnonzero(doubtful)
    codes, _ = factorize(take(texts, rows))
    firsts = np.arange(len(texts))
    firsts[rows] = rows[np.diff(np.maximum.accumulate(codes), prepend=-1) > 0][codes]
    return firsts


def _sketch(chunk: pa.Array) -> np.ndarray:
    """A hash of each text's length and of its first, middle and last eight bytes."""
    data, bounds = utf8(chunk)
    sketch = np.diff(bounds)
    long = np.flatnonzero(sketch >= 8)
    if len(long):
        eights = np.ndarray(len(data) - 7, np.int64, data, strides=(1,))
        first, last = bounds[long], bounds[long + 1] - 8
        for place in (first, (first + last) // 2, last):
            sketch[long] = sketch[long] * 0x5851F42D4C957F2D + eights[place]
    return sketch


def factorize(texts: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """A number for each row, shared by equal rows, and the distinct values in order of first appearance."""
    encoded = (texts if texts.nbytes < 2**31 else texts.cast(pa.large_string())).dictionary_encode()
    codes = to_numpy(pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32()))
    return codes, encoded.chunks[-1].dictionary if encoded.chunks else strings([])
