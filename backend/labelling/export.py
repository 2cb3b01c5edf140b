"""The user's rows and columns, with their present labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.data.corpus import SPLITS, UNLABELLED, Corpus, Split
from sentilab.backend.data.edits import Entry
from sentilab.backend.data.source import FLAG_JOINER, Source
from sentilab.backend.io import names
from sentilab.backend.io.journal import NEW_COLUMN
from sentilab.backend.io.load import load
from sentilab.backend.io.tables import label_column, own_columns, with_column
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.base import LABEL_TYPES, marked


def labelled_table(corpus: Corpus, entries: Sequence[Entry], progress: Progress = silent) -> pa.Table:
    """In the source's order, without the dropped rows. Where its files are several splits, a column names those."""
    corpus = load(_as_read(corpus), progress, labels_optional=True, keep_columns=True, entries=entries)
    rows = sum(corpus.splits.values(), Split.empty())
    order = np.argsort(rows.positions)
    table, y, is_unlabelled = (
        own_columns(corpus, rows.positions[order]),
        corpus.y(rows)[order],
        rows.labels[order] == UNLABELLED,
    )
    column, name = (
        label_column(y, [*map(LABEL_TYPES[corpus.label_type], corpus.labels)], is_unlabelled),
        corpus.label_column,
    )
    if name and name in table.column_names:
        table = _with(table, name, column)
    elif name:  # a 0/1 column for each label
        present = corpus.edits.present_name if corpus.edits else str
        table = table.drop_columns([old for old in name.split(FLAG_JOINER) if present(old) != old])
        for label, flags in zip(corpus.labels, marked(y, len(corpus.labels)).T, strict=True):
            flag_column = pa.array(flags.astype(np.int8), mask=is_unlabelled)
            table = (
                _with(table, label, flag_column)
                if label in name.split(FLAG_JOINER)
                else with_column(table, label, flag_column, "new")
            )
        for emptied in {*name.split(FLAG_JOINER)} & {*table.column_names} - {*corpus.labels}:
            table = _with(table, emptied, pa.array(np.zeros(len(y), np.int8), mask=is_unlabelled))
    else:
        table = table.rename_columns(["text"]) if table.column_names == ["column 1"] else table
        table = with_column(table, NEW_COLUMN, column, "new")
    homes = corpus.homes[rows.positions[order]] % SPLITS.index("unlabelled")
    if homes.any() and not names.SPLIT_COLUMN & {*map(names.key, table.column_names)}:
        table = table.append_column("split", arrays.strings(SPLITS).take(homes))
    return table


def _with(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)


def _as_read(corpus: Corpus) -> Source:
    return replace(corpus.source, text=corpus.text_columns, label=corpus.source.label or corpus.label_column or "")
