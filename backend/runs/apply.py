"""A model's answers for a whole file, beside the file's own columns."""

import json
from dataclasses import asdict

import pyarrow as pa
import pyarrow.compute as pc

from backend.analysis.explain import explain
from backend.data import arrays
from backend.models.classifier import Classifier


def with_answers(
    classifier: Classifier, table: pa.Table | None, texts: list[str], nested: bool, explained: bool
) -> pa.Table:
    """`table` plus `label` and the probabilities: one `probabilities` column if `nested`, or else one for each label.

    The user's columns keep their names. One of ours that would clash gets `predicted_` in front.
    """
    table = pa.table([arrays.strings(texts)], names=["text"]) if table is None else table
    answers = classifier.predict(texts)
    labels = arrays.strings(classifier.labels).take(arrays.from_numpy(answers.probabilities.argmax(axis=1)))
    shares = [arrays.from_numpy(column) for column in answers.probabilities.T]
    new = {"label": pc.if_else(arrays.from_numpy(answers.evidence), labels, pa.nulls(len(texts), pa.string()))}
    if nested:
        new["probabilities"] = pa.StructArray.from_arrays(shares, classifier.labels)
    else:
        new |= {f"p_{label}": column for label, column in zip(classifier.labels, shares, strict=True)}
    if explained:
        phrases = ([asdict(phrase) for phrase in explain(classifier, text).phrases] for text in texts)
        new["phrases"] = arrays.strings([json.dumps(found, ensure_ascii=False) for found in phrases])
    for name, column in new.items():
        while name in table.column_names:
            name = f"predicted_{name}"
        table = table.append_column(name, column)
    return table
