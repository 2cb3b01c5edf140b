"""What a Python program gets of a trained model, in sentilab and in an exported package alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.evaluation.explain import Explanation, explain
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.targets.base import values_of

EXPLANATION = ("scores", "base", "words", "phrases")


def answers(
    classifier: Classifier,
    texts: Sequence[str],
    top: int | None = None,
    explained: bool = False,
    by_value: bool = False,
) -> Iterator[dict[str, Any]]:
    """As `predict --json` prints them: with `label` if a text has one, and `labels` if it can have several or `top`."""
    names, is_exclusive = classifier.target.values if by_value else classifier.labels, classifier.target.exclusive
    for block, found in classifier.predict_in_blocks(texts):
        decision = classifier.decide(found)
        columns = {"label" if is_exclusive else "labels": values_of(decision.answers, names)}
        columns |= {"labels": values_of(found.likeliest(top), names)} if top else {}
        columns["probabilities"] = [dict(zip(names, row, strict=True)) for row in found.probabilities.tolist()]
        columns |= {"confidence": decision.confidence.tolist(), "accepted": decision.accepted.tolist()}
        columns["unfamiliar"] = found.unfamiliar.tolist()
        for text, *values in zip(texts[block], *columns.values(), strict=True):
            answer = dict(zip(columns, values, strict=True))
            if top:
                answer["probabilities"] = {label: answer["probabilities"][label] for label in answer["labels"]}
            if explained:
                answer |= {k: v for k, v in asdict(explain(classifier, text, by_value)).items() if k in EXPLANATION}
            yield answer


class Answering:
    """The methods that a predictor and the estimator share."""

    def _trained(self) -> Classifier:
        raise NotImplementedError

    def _texts(self, texts: Iterable[str]) -> list[str]:
        listed = list(texts)
        if isinstance(texts, str) or not all(isinstance(text, str) for text in listed):
            raise UserError('Give a list of strings, such as ["a"].')
        return listed

    def classify(self, texts: Iterable[str], top: int | None = None) -> list[dict[str, Any]]:
        """For each text: `label` or `labels`, `probabilities`, `confidence`, `accepted` and `unfamiliar`."""
        return list(answers(self._trained(), self._texts(texts), top, by_value=True))

    def explain(self, text: str) -> Explanation:
        """How far each word and phrase of one text pushes towards the likeliest labels."""
        if not isinstance(text, str):
            raise UserError("explain takes one text, as a string.")
        return explain(self._trained(), text, by_value=True)

    def strongest(self, count: int = 10) -> dict[Any, list[tuple[str, float]]]:
        """For an n-gram model: the n-grams that weigh most towards each label, with their weights."""
        classifier = self._trained()
        return dict(zip(classifier.target.values, classifier.strongest(count).values(), strict=True))


class Predictor(Answering):
    """`labels` orders the columns of `predict_proba`."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.labels: list[Any] = [*classifier.target.values]

    @property
    def threshold(self) -> float | None:
        """The confidence from which an answer is accepted, if one has been chosen."""
        return self._classifier.threshold.value if self._classifier.threshold else None

    def predict(self, texts: Iterable[str]) -> list[Any]:
        """Each text's label, or None if the model knows none of its tokens. With several labels, a list of them."""
        blocks = self._classifier.predict_in_blocks(self._texts(texts))
        return [
            value for _, found in blocks for value in values_of(self._classifier.decide(found).answers, self.labels)
        ]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """A row for each text, and a column for each label."""
        return self._classifier.predict(self._texts(texts)).probabilities

    def _trained(self) -> Classifier:
        return self._classifier
