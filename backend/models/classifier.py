"""A trained model with all that it needs to answer for raw text."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.models import base
from sentilab.backend.models.base import Model, Task, softmax
from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.linear import LinearModel
from sentilab.backend.models.settings import Config
from sentilab.backend.progress import Progress, silent
from sentilab.backend.text.tokenizer import Texts, tokenize
from sentilab.backend.text.tokens import Tokens, blocks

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
    label_type: str = "str"  # what the labels are in Python; see `sentilab.backend.io.labels`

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
        if not np.isfinite(probabilities).all():
            raise UserError("The model is damaged: its scores are not numbers. Train it again.")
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
    validation_hits: np.ndarray  # for each validation row, whether a model that had not seen it was right
    refitted: bool  # whether the classifier learnt those rows too
    notes: tuple[str, ...]


def train(config: Config, task: Task, labels: list[str], label_type: str = "str") -> Trained:
    fitted, held = base.fit(config, task), task.validation
    calibration, hits = Calibration(), np.zeros(0, np.bool_)
    if len(held):
        task.monitor.progress("Calibrating" if config.calibrate else "Validating", None)
        scores = fitted.unseen.scores(held.tokens)
        hits = scores.argmax(axis=1) == held.labels
        if config.calibrate:
            calibration = Calibration.fit(scores, held.labels, held.tokens.lengths)
    shares = task.shares() * task.label_weights(config)
    priors = (shares / shares.sum()).tolist()
    classifier = Classifier(labels, config.tokenizer, fitted.model, calibration, priors, label_type)
    return Trained(classifier, hits, fitted.model is not fitted.unseen, fitted.notes)
