"""A model's answers for a whole file, beside the file's own columns."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np
import pyarrow as pa

from sentilab.backend.cpus import ahead
from sentilab.backend.data import arrays
from sentilab.backend.evaluation.explain import explain
from sentilab.backend.io.batch import TextBatch
from sentilab.backend.io.tables import label_column, with_column, with_places
from sentilab.backend.models.classifier import Classifier, Predictions


def with_answers(
    classifier: Classifier, batches: Iterable[TextBatch], nested: bool, explained: bool, top: int | None = None
) -> Iterator[pa.Table]:
    """Each table plus its answers, probabilities and `row`. `nested` puts the probabilities in one column."""
    parts = (
        (batch.part(rows), found) for batch in batches for rows, found in classifier.predict_in_blocks(batch.texts)
    )
    for batch, answers in ahead(parts):
        texts = batch.texts
        table = pa.table([arrays.strings(texts)], names=["text"]) if batch.columns is None else batch.columns
        new = _columns(classifier, answers, nested, top)
        if explained:
            phrases = ([asdict(phrase) for phrase in explain(classifier, text).phrases] for text in texts)
            new["phrases"] = arrays.strings([json.dumps(found, ensure_ascii=False) for found in phrases])
        for name, column in new.items():
            table = with_column(table, name, column, "predicted")
        files = None if batch.file is None else [batch.file] * len(texts)
        yield with_places(table, batch.first_row + np.arange(len(texts)), files)


def _columns(classifier: Classifier, answers: Predictions, nested: bool, top: int | None) -> dict[str, pa.Array]:
    labels, decision = classifier.labels, classifier.decide(answers)
    columns = {"label" if classifier.target.exclusive else "labels": label_column(decision.answers, labels)}
    if top:
        columns["labels"] = label_column(answers.likeliest(top), labels)
    probabilities = [*map(pa.array, answers.probabilities.T)]
    if nested:
        columns["probabilities"] = pa.StructArray.from_arrays(probabilities, labels)
    else:
        columns |= {f"p_{label}": column for label, column in zip(labels, probabilities, strict=True)}
    verdicts = {
        "confidence": decision.confidence,
        "accepted": decision.accepted,
        "unfamiliar": answers.unfamiliar,
    }
    return columns | {name: pa.array(values) for name, values in verdicts.items()}
