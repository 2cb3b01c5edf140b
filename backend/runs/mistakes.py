"""A run's mistakes, as rows of the user's own data."""

import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.io.tables import label_column, source_rows, with_column
from sentilab.backend.runs.rows import ScoredRows
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.targets.tag_scores import TagScores


def mistakes_table(scores: Scores, scored: ScoredRows) -> pa.Table:
    """Those that are still in the data, the most confident first. The corpus must have kept its columns."""
    wrong = scores.mistakes()
    wrong = wrong[scored.indices[wrong] >= 0]
    table = source_rows(scored.corpus, scored.rows.positions[scored.indices[wrong]])
    truth, predicted = (label_column(codes[wrong], scores.labels) for codes in (scores.truth, scores.predicted))
    if "label" not in table.column_names or arrays.as_text(table["label"]) != arrays.as_text(pa.chunked_array([truth])):
        table = with_column(table, "label", truth, "scored")
    table = with_column(table, "predicted", predicted, "model")
    if isinstance(scores, TagScores):
        for name, codes in {"missed": scores.missed, "extra": scores.extra}.items():
            table = with_column(table, name, label_column(codes[wrong], scores.labels), "model")
    return with_column(table, "confidence", pa.array(scores.surety[wrong]), "model")
