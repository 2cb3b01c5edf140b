"""Data from a Python program: lists, data frames and `datasets` objects."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.data.corpus import Corpus
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.builder import CorpusBuilder
from sentilab.backend.io.load import check_learnable, to_corpus
from sentilab.backend.io.names import SPLITS, key
from sentilab.backend.io.readers.base import FileContent
from sentilab.backend.io.readers.header import column_names
from sentilab.backend.targets.base import label_type_of
from sentilab.backend.wording import counted, listed

LISTS, TABLE = "lists", "data frame"  # in place of a source's name


def from_lists(texts: Iterable[object], labels: Iterable[object]) -> Corpus:
    """A label of None, NaN or "" leaves its text unlabelled. A list gives it several, or none."""
    values = arrays.cell_values(np.asarray(labels).tolist() if getattr(labels, "ndim", 1) == 2 else labels, "labels")
    columns = [arrays.strings(arrays.cell_texts(*given)) for given in ((texts, "texts"), (values, "labels"))]
    if len(columns[0]) != len(columns[1]):
        counts = f"{counted(len(columns[0]), 'text')} but {counted(len(columns[1]), 'label')}"
        raise UserError(f"Got {counts}. Give one label for each text.")
    has_lists = any(isinstance(value, list | tuple | set | frozenset) for value in values)
    builder = CorpusBuilder(LISTS, Source(LISTS, tags=None if has_lists else "none"), keep_columns=True)
    table = pa.table(columns, names=["text", "label"])
    builder.add("train", FileContent("the given data", "Python lists", iter([table])), training=True)
    builder.label_types = {label_type_of(one for value in values for one in _each(value) if arrays.cell_text(one))}
    return replace(_corpus(builder), text_columns=(), label_column=None)


def _each(value: object) -> Iterable[object]:
    return value if isinstance(value, list | tuple | set | frozenset) else [value]


def from_tables(tables: Mapping[str, pa.Table], source: Source) -> Corpus:
    """From a table for each split."""
    builder = CorpusBuilder(TABLE, source, keep_columns=True)
    for split in (split for split in dict.fromkeys(SPLITS.values()) if split in tables):
        origin = f"the {TABLE}" if split == "train" else f"the {split} {TABLE}"
        content = FileContent(origin, "in memory", iter([tables[split]]), holds_strings=lambda column: True)
        builder.add(split, content, training=split == "train", by_column=len(tables) == 1)
    return _corpus(builder)


def is_table(data: object) -> bool:
    """Of pandas, Polars, Arrow or `datasets`, or a mapping from splits to such tables."""
    if isinstance(data, Mapping):
        return bool(data) and all(map(is_table, data.values()))
    return hasattr(data, "columns") or hasattr(data, "column_names")


def to_tables(data: Any, test: Any = None) -> dict[str, pa.Table]:
    given = data if isinstance(data, Mapping) else {"train": data}
    if unknown := [str(name) for name in given if key(str(name)) not in SPLITS]:
        raise UserError(f"There is no split called {listed(unknown)}. Name them train, validation, test or unlabelled.")
    if test is not None and (isinstance(test, Mapping) or not is_table(test)):
        raise UserError("With a data frame, give another data frame as the test split.")
    by_split = {SPLITS[key(str(name))]: table for name, table in given.items()} | (
        {} if test is None else {"test": test}
    )
    return {split: _to_arrow(table) for split, table in by_split.items()}


def _to_arrow(data: Any) -> pa.Table:
    if hasattr(data, "with_format"):  # a Dataset, whose schema keeps the names of a ClassLabel's numbers
        return data.with_format("arrow")[:].replace_schema_metadata(data.features.arrow_schema.metadata)
    if hasattr(data, "iloc"):  # pandas, whose columns may mix types and whose index is no column
        names = column_names([*map(str, data.columns)], len(data.columns))
        return pa.table([_pandas_column(data.iloc[:, at]) for at in range(len(names))], names=names)
    return data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)


def _pandas_column(column: Any) -> pa.Array:
    try:
        return pa.array(column)
    except (pa.ArrowException, UnicodeError, OverflowError):
        return arrays.strings(arrays.cell_texts(column, "cells"))


def _corpus(builder: CorpusBuilder) -> Corpus:
    """A program compares our answers with its own labels, so their spelling is not tidied."""
    corpus = replace(to_corpus(builder, tidy_labels=not builder.label_types <= {"str"}), in_memory=True)
    check_learnable(corpus)
    return corpus
