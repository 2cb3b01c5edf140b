"""A model's answers for a whole file, beside the file's own columns."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.analysis.explain import explain
from sentilab.backend.cpus import ahead
from sentilab.backend.data import arrays
from sentilab.backend.io.batch import TextBatch
from sentilab.backend.io.tables import with_column, with_places
from sentilab.backend.models.classifier import Classifier, Predictions
from sentilab.backend.text.tokenizer import tokenize


def with_answers(
    classifier: Classifier, batches: Iterable[TextBatch], nested: bool, explained: bool
) -> Iterator[pa.Table]:
    """Each table plus `label`, the probabilities and `row`. If `nested`, all probabilities are in one column."""
    tokenised = ahead((batch, tokenize(batch.texts, classifier.tokenizer)) for batch in batches)
    for batch, answers in ahead((batch, classifier.predict_tokens(tokens)) for batch, tokens in tokenised):
        texts = batch.texts
        table = pa.table([arrays.strings(texts)], names=["text"]) if batch.columns is None else batch.columns
        new = _columns(classifier.labels, answers, nested)
        if explained:
            phrases = ([asdict(phrase) for phrase in explain(classifier, text).phrases] for text in texts)
            new["phrases"] = arrays.strings([json.dumps(found, ensure_ascii=False) for found in phrases])
        for name, column in new.items():
            table = with_column(table, name, column, "predicted")
        files = None if batch.file is None else [batch.file] * len(texts)
        yield with_places(table, batch.first_row + np.arange(len(texts)), files)


def _columns(labels: list[str], answers: Predictions, nested: bool) -> dict[str, pa.Array]:
    best = arrays.strings(labels).take(arrays.from_numpy(answers.probabilities.argmax(axis=1)))
    columns = {"label": pc.if_else(arrays.from_numpy(answers.evidence), best, pa.nulls(len(best), pa.string()))}
    shares = [arrays.from_numpy(column) for column in answers.probabilities.T]
    if nested:
        return columns | {"probabilities": pa.StructArray.from_arrays(shares, labels)}
    return columns | {f"p_{label}": column for label, column in zip(labels, shares, strict=True)}
