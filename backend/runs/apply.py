"""A model's answers for a whole file, beside the file's own columns."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import pyarrow as pa
import pyarrow.compute as pc

from backend.analysis.explain import explain
from backend.cpus import ahead
from backend.data import arrays
from backend.models.classifier import Classifier, Predictions
from backend.text.tokenizer import tokenize


def with_answers(
    classifier: Classifier, batches: Iterable[tuple[pa.Table | None, list[str]]], nested: bool, explained: bool
) -> Iterator[pa.Table]:
    """Each table plus `label` and the probabilities: one column of them if `nested`, or else one for each label.

    The user's columns keep their names. One of ours that would clash gets `predicted_` in front.
    """
    tokenised = ahead((table, texts, tokenize(texts, classifier.tokenizer)) for table, texts in batches)
    answered = ahead((table, texts, classifier.predict_tokens(tokens)) for table, texts, tokens in tokenised)
    for table, texts, answers in answered:
        table = pa.table([arrays.strings(texts)], names=["text"]) if table is None else table
        new = _columns(classifier.labels, answers, nested)
        if explained:
            phrases = ([asdict(phrase) for phrase in explain(classifier, text).phrases] for text in texts)
            new["phrases"] = arrays.strings([json.dumps(found, ensure_ascii=False) for found in phrases])
        for name, column in new.items():
            while name in table.column_names:
                name = f"predicted_{name}"
            table = table.append_column(name, column)
        yield table


def _columns(labels: list[str], answers: Predictions, nested: bool) -> dict[str, pa.Array]:
    best = arrays.strings(labels).take(arrays.from_numpy(answers.probabilities.argmax(axis=1)))
    columns = {"label": pc.if_else(arrays.from_numpy(answers.evidence), best, pa.nulls(len(best), pa.string()))}
    shares = [arrays.from_numpy(column) for column in answers.probabilities.T]
    if nested:
        return columns | {"probabilities": pa.StructArray.from_arrays(shares, labels)}
    return columns | {f"p_{label}": column for label, column in zip(labels, shares, strict=True)}
