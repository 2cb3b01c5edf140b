"""A trained model with all that it needs to answer for raw text."""

from dataclasses import dataclass

import numpy as np

from backend.errors import UserError
from backend.models import base
from backend.models.base import Model, Task, softmax
from backend.models.calibration import Calibration
from backend.models.linear import LinearModel
from backend.models.settings import Config
from backend.progress import Progress, silent
from backend.text.tokenizer import Texts, tokenize
from backend.text.tokens import Tokens, blocks

TOKENS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Predictions:
    probabilities: np.ndarray  # [text, label]
    evidence: np.ndarray  # whether a text has a known token; if not, its probabilities are the labels' shares
    lengths: np.ndarray  # in tokens


@dataclass(frozen=True)
class Classifier:
    labels: list[str]
    tokenizer: str
    model: Model
    calibration: Calibration
    shares: list[float]  # of the labels among the training rows

    def predict(self, texts: Texts, progress: Progress = silent) -> Predictions:
        return self.predict_tokens(tokenize(texts, self.tokenizer, progress), progress)

    def predict_tokens(self, tokens: Tokens, progress: Progress = silent) -> Predictions:
        probabilities, evidence = np.tile(self.shares, (len(tokens), 1)), np.zeros(len(tokens), np.bool_)
        known = self.model.knows(tokens.types)
        for start, stop in blocks(tokens.offsets, TOKENS_AT_ONCE) if len(tokens) else ():
            progress("Scoring", start / len(tokens))
            some = tokens.between(start, stop)
            found = evidence[start:stop] = some.have_any(known)
            probabilities[start:stop][found] = softmax(self.scores(some))[found]
        return Predictions(probabilities, evidence, tokens.lengths)

    def scores(self, tokens: Tokens) -> np.ndarray:
        return self.model.scores(tokens) * self.calibration.factors(tokens.lengths)

    def strongest(self, count: int) -> dict[str, list[tuple[str, float]]]:
        if not isinstance(self.model, LinearModel):
            raise UserError("Only an n-gram model has a weight for each n-gram. Explain single texts instead.")
        return dict(zip(self.labels, self.model.strongest(count), strict=True))

    def verdicts(self, predictions: Predictions) -> list[str | None]:
        """Each text's likeliest label, or None where there is no evidence."""
        best = predictions.probabilities.argmax(axis=1).tolist()
        return [self.labels[i] if found else None for i, found in zip(best, predictions.evidence.tolist(), strict=True)]


@dataclass(frozen=True)
class Trained:
    classifier: Classifier
    validation_accuracy: float | None
    notes: tuple[str, ...]


def train(config: Config, task: Task, labels: list[str]) -> Trained:
    fitted, held = base.fit(config, task), task.validation
    calibration, accuracy = Calibration(), None
    if len(held):
        task.monitor.progress("Calibrating" if config.calibrate else "Validating", None)
        scores = fitted.unseen.scores(held.tokens)
        accuracy = float((scores.argmax(axis=1) == held.labels).mean())
        if config.calibrate:
            calibration = Calibration.fit(scores, held.labels, held.tokens.lengths)
    shares = task.shares() * task.label_weights(config)
    classifier = Classifier(labels, config.tokenizer, fitted.model, calibration, (shares / shares.sum()).tolist())
    return Trained(classifier, accuracy, fitted.notes)
