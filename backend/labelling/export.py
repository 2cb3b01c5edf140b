"""The user's rows and columns, with their present labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.data.corpus import SPLITS, UNLABELLED, Corpus, Split
from sentilab.backend.data.edits import Entry
from sentilab.backend.data.source import Source
from sentilab.backend.io import names
from sentilab.backend.io.journal import NEW_COLUMN
from sentilab.backend.io.load import load
from sentilab.backend.io.tables import own_columns, with_column
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.base import LABEL_TYPES


def labelled_table(corpus: Corpus, entries: Sequence[Entry], progress: Progress = silent) -> pa.Table:
    """In the source's order, without the dropped rows. Where its files are several splits, a column names those."""
    corpus = load(_as_read(corpus), progress, labels_optional=True, keep_columns=True, entries=entries)
    rows = sum(corpus.splits.values(), Split.empty())
    order = np.argsort(rows.positions)
    table, codes = own_columns(corpus, rows.positions[order]), rows.labels[order]
    values = [*map(LABEL_TYPES[corpus.label_type], corpus.labels)]
    column = arrays.strings(corpus.labels) if corpus.label_type == "str" or not values else pa.array(values)
    column = column.take(pa.array(codes, mask=codes == UNLABELLED))
    if corpus.label_column in table.column_names:
        table = table.set_column(table.column_names.index(corpus.label_column), corpus.label_column, column)
    else:
        table = with_column(table, NEW_COLUMN, column, "new")
    homes = corpus.homes[rows.positions[order]] % SPLITS.index("unlabelled")
    if homes.any() and not names.SPLIT_COLUMN & {*map(names.key, table.column_names)}:
        table = table.append_column("split", arrays.strings(SPLITS).take(homes))
    return table


def _as_read(corpus: Corpus) -> Source:
    return replace(corpus.source, text=corpus.text_columns, label=corpus.source.label or corpus.label_column or "")
