"""A run's mistakes, as rows of the user's own data."""

import pyarrow as pa

from sentilab.backend.data import arrays
from sentilab.backend.io.tables import source_rows, with_column
from sentilab.backend.runs.rows import ScoredRows
from sentilab.backend.targets.metrics import Scores


def mistakes_table(scores: Scores, scored: ScoredRows) -> pa.Table:
    """Those that are still in the data, the most confident first. The corpus must have kept its columns."""
    wrong = scores.mistakes()
    wrong = wrong[scored.indices[wrong] >= 0]
    table = source_rows(scored.corpus, scored.rows.positions[scored.indices[wrong]])
    truth, predicted = ([scores.labels[code] for code in codes[wrong]] for codes in (scores.truth, scores.predicted))
    if "label" not in table.column_names or arrays.as_text(table["label"]).to_pylist() != truth:
        table = with_column(table, "label", arrays.strings(truth), "scored")
    table = with_column(table, "predicted", arrays.strings(predicted), "model")
    return with_column(table, "confidence", pa.array(scores.confidence[wrong]), "model")
