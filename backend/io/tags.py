"""Several labels in a cell, or in a 0/1 column each."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.errors import UserError
from sentilab.backend.io.labels import label_key
from sentilab.backend.wording import quoted

Cell = tuple[str, ...] | None  # its labels; None if it is blank

FLAGS = dict.fromkeys(["1", "true", "yes", "y", "x"], True) | dict.fromkeys(["0", "false", "no", "n"], False)
SIGNS = {"comma": ",", "semicolon": ";", "bar": "|", "pipe": "|", "space": " ", "none": ""}
MANY_COMBINATIONS = 8  # of a few parts, which no list of classes would have
_LIST = re.compile(r"\[.*\]|\{\s*['\"].*\}|\(\s*['\"].*\)|(<[^<>\s]+>){2,}", re.DOTALL)
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|<([^<>\s]+)>|(-?[\d.]+|True|False)""")


def sign_named(name: str) -> str:
    sign = SIGNS.get(name.lower(), name)
    if len(sign) > 3 or sign.isalnum():
        raise UserError(f"--tags cannot be {quoted(name)}. Give the sign between the labels, or space or none.")
    return sign


def items(spelling: str) -> tuple[str, ...] | None:
    """Those of a list as JSON, Python, NumPy or Stack Exchange write it. None for any other cell."""
    if not _LIST.fullmatch(cell := spelling.strip()):
        return None
    if not _ITEM.sub("", cell).strip("[] \n") and "\\" not in cell:  # no commas
        return tuple("".join(groups) for groups in _ITEM.findall(cell))
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if not isinstance(values := parse(cell), dict | str):
                return tuple(map(arrays.cell_text, values))
    return tuple(cell[1:-1].split(",")) if cell[0] == "[" and "," in cell else None


def listed_cells(spellings: Sequence[str]) -> list[Cell] | None:
    """If some cells are lists. Equally long lists of 0 and 1 are flags, which give the numbers of those set."""
    lists = [*map(items, spellings)]
    if not (found := [one for one in lists if one is not None]):
        return None
    values = {label_key(value) for value in {value for one in found for value in one}}
    if len({*map(len, found)}) == 1 and len(found[0]) > 1 and values <= {"0", "1", "true", "false"}:
        lists = [one and tuple(str(at) for at, flag in enumerate(one) if FLAGS[label_key(flag)]) for one in lists]
    bracketed = re.compile(r"\[(.+)\]|<(.+)>") if any(len(one) > 1 for one in found) else re.compile("$^")
    alone = (
        match[match.lastindex or 0] if (match := bracketed.fullmatch(cell.strip())) else cell for cell in spellings
    )
    return [one if one is not None else whole_cell(cell) for one, cell in zip(lists, alone, strict=True)]


def whole_cell(spelling: str) -> Cell:
    return (spelling,) if label_key(spelling) else None


def split_cells(spellings: Sequence[str], sign: str) -> list[Cell]:
    return [
        (*cell.replace("__label__", "").split(sign.strip() or None),) if label_key(cell) else None for cell in spellings
    ]


def likely_sign(spellings: Sequence[str]) -> tuple[str, str, bool] | None:
    """A sign that may part several labels, a cell with it, and whether that reading is beyond doubt.

    It may if the parts of some cells also occur alone, or with other parts.
    """
    spellings = list({label_key(spelling): spelling for spelling in spellings[:5000]}.values())
    if marked := next((cell for cell in spellings if cell.count("__label__") > 1), None):
        return " ", marked, True
    for sign in "|;, ":
        cells = {cell: {*map(label_key, cell.split(sign))} - {""} for cell in spellings if not _is_decimal(cell)}
        joined = {cell: parts for cell, parts in cells.items() if len(parts) > 1}
        uses = Counter(part for parts in cells.values() for part in parts)
        recurring = [cell for cell, parts in joined.items() if all(uses[part] > 1 for part in parts)]
        is_many = len(recurring) >= MANY_COMBINATIONS and 2 * len(recurring) > len(joined)
        if sign == " ":
            alone = {part for parts in cells.values() if len(parts) == 1 for part in parts}
            recurring = (
                recurring if is_many and 2 * sum(parts <= alone for parts in joined.values()) > len(joined) else []
            )
        if recurring:
            varies = len({*map(len, cells.values())} - {0}) > 1  # unlike "topic|mood"
            return sign, recurring[0], varies and (sign == "|" or (is_many and sign != " "))
    return None


def unparted(spellings: Sequence[str]) -> str | None:
    """A cell that has a sign between words, which occur in no other way."""
    return next((cell for cell in spellings if re.search(r"\w\s*[,;|]\s*\w", cell) and not _is_decimal(cell)), None)


def flag_lists(table: pa.Table, columns: Sequence[str], origin: str) -> pa.ChunkedArray:
    """For each row, a JSON list of the columns that are set. It is blank if all of them are."""
    flags, is_filled = np.zeros((len(table), len(columns)), np.bool_), np.zeros(len(table), np.bool_)
    for at, name in enumerate(columns):
        codes, distinct = arrays.factorize(arrays.as_text(table[name]))
        keys = [label_key(value) if value != name else "" for value in distinct[:100].to_pylist()]  # a repeated header
        if strange := [key for key in keys if key and key not in FLAGS] or keys[99:]:
            raise UserError(
                f"The column {quoted(name)} of {origin} holds {quoted(strange[0])}. Where --label is repeated, each "
                "column is one label, and holds 1 or 0."
            )
        flags[:, at] = np.array([FLAGS.get(key, False) for key in keys], np.bool_)[codes]
        is_filled |= np.array([*map(bool, keys)], np.bool_)[codes]
    packed = np.packbits(flags, axis=1)
    _, firsts, codes = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    lists = [json.dumps([*compress(columns, flags[row])]) for row in firsts.tolist()]
    return pa.chunked_array([arrays.strings([*lists, ""]).take(np.where(is_filled, codes, len(lists)))])


def _is_decimal(spelling: str) -> bool:
    return bool(re.fullmatch(r"-?\d+,[05]0?", spelling.strip()))  # half stars, with a decimal comma
