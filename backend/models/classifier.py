"""A trained model with all that it needs to answer for raw text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from sentilab.backend.errors import Damaged, UserError
from sentilab.backend.files import FORMAT
from sentilab.backend.models import storage
from sentilab.backend.models.base import Arrays, HasFeatureWeights, Output, TextModel, Texts
from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.familiarity import UNFAMILIAR_BELOW, Familiarity
from sentilab.backend.models.registry import FAMILIES, family_of
from sentilab.backend.models.settings import Config
from sentilab.backend.models.threshold import Threshold
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.base import NONE, Target, in_slots, stacked
from sentilab.backend.targets.kinds import stored_target
from sentilab.backend.targets.metrics import Scores

MODEL_FILE = "model.safetensors"
CELLS_AT_ONCE = 1 << 22  # texts times labels


@dataclass(frozen=True)
class Predictions:
    probabilities: np.ndarray  # [text, label]
    has_evidence: np.ndarray  # if a text has none, its probabilities are the class priors
    lengths: np.ndarray  # in tokens
    familiarity: np.ndarray  # from 1 down to 0, which is for no evidence

    @property
    def unfamiliar(self) -> np.ndarray:
        return self.familiarity < UNFAMILIAR_BELOW

    def likeliest(self, count: int) -> np.ndarray:
        """[text, rank]; NONE where there is no evidence."""
        return np.where(
            self.has_evidence[:, None], np.argsort(-self.probabilities, axis=1, kind="stable")[:, :count], NONE
        )


@dataclass(frozen=True)
class Decision:
    answers: np.ndarray  # as the target encodes them; NONE where there is no evidence
    confidence: np.ndarray  # the probability of the first label given, or else of none, times the familiarity
    accepted: np.ndarray


@dataclass(frozen=True)
class Classifier:
    config: Config
    target: Target
    model: TextModel
    calibration: Calibration
    class_priors: list[float]
    familiarity: Familiarity = field(default_factory=Familiarity)
    threshold: Threshold | None = None
    offloaded: Callable[[Texts, Progress], Output] | None = None  # in place of the model's `predict`; not stored

    @property
    def labels(self) -> list[str]:
        return self.target.labels

    def predict(self, texts: Texts, progress: Progress = silent) -> Predictions:
        rows = len(texts)
        whole = Predictions(
            np.empty((rows, len(self.labels))), np.empty(rows, np.bool_), np.empty(rows, np.int64), np.empty(rows)
        )
        for block, part in self.predict_in_blocks(texts, progress):
            for column, values in zip(vars(whole).values(), vars(part).values(), strict=True):
                column[block] = values
        return whole

    def predict_in_blocks(self, texts: Texts, progress: Progress = silent) -> Iterator[tuple[slice, Predictions]]:
        """For callers that need not hold every label's probability for every text."""
        blocks = self.blocks(len(texts))

        def report(number: int, stage: str, done: float | None) -> None:
            progress(stage, None if done is None else (number + done) / len(blocks))

        for number, block in enumerate(blocks):
            output = self._output(texts[block], partial(report, number))
            probabilities = self.target.probabilities(self.calibration.logits(output.logits, output.lengths))
            probabilities[~output.has_evidence] = self.class_priors
            if not np.isfinite(probabilities).all():
                raise UserError("The model is damaged: its scores are not numbers. Train it again.")
            familiarity = self.familiarity.of(output.logits, output.unknown_shares) * output.has_evidence
            yield block, Predictions(probabilities, output.has_evidence, output.lengths, familiarity)

    def answers(self, texts: Texts) -> np.ndarray:
        """Encoded as the target does. A text without evidence gets what the priors say."""
        blocks = (
            replace(found, has_evidence=np.ones_like(found.has_evidence)) for _, found in self.predict_in_blocks(texts)
        )
        return stacked([self.decide(found).answers for found in blocks])

    def score(
        self, texts: Texts, y: np.ndarray, unknown_labels: Sequence[str] = (), progress: Progress = silent
    ) -> Scores:
        """Its answers beside the true ones. `y` numbers the labels that it does not know after its own."""
        parts = self.predict_in_blocks(texts, progress)
        return Scores.joined(
            [
                replace(
                    self.target.score(y[at], p.probabilities, p.lengths, unknown_labels),
                    familiarity=p.familiarity.astype(np.float32),
                )
                for at, p in parts
            ]
        )

    def blocks(self, rows: int) -> list[slice]:
        """At least one, each small enough to hold a probability for every label."""
        size = max(1, CELLS_AT_ONCE // len(self.labels))
        return [slice(start, start + size) for start in range(0, max(1, rows), size)]

    def calibrated_output(self, texts: Texts) -> Output:
        """From the model itself, as its explanations are."""
        output = replace(self, offloaded=None)._output(texts, silent)
        return replace(output, logits=self.calibration.logits(output.logits, output.lengths))

    def _output(self, texts: Texts, progress: Progress) -> Output:
        if not len(texts):
            return Output(np.zeros((0, len(self.labels))), np.zeros(0, np.bool_), np.zeros(0, np.int64))
        return (self.offloaded or self.model.predict)(texts, progress)

    def decide(self, predictions: Predictions) -> Decision:
        """Under its threshold. Without one, every answer for which there is evidence is accepted."""
        confidences = predictions.probabilities * predictions.familiarity[:, None]
        answers, accepted = self.target.decide(predictions.probabilities), predictions.has_evidence
        if self.threshold:
            answers, accepted = self.threshold.applied(answers, confidences, self.labels)
        answers[~predictions.has_evidence] = NONE
        first = in_slots(answers)[:, 0]
        confidence = np.where(
            first == NONE,
            (1 - predictions.probabilities.max(axis=1)) * predictions.familiarity,
            confidences[np.arange(len(first)), first],
        )
        return Decision(answers, confidence, accepted & predictions.has_evidence)

    def strongest(self, count: int) -> dict[str, list[tuple[str, float]]]:
        if not isinstance(self.model, HasFeatureWeights):
            raise UserError("Only an n-gram model has a weight for each n-gram. Explain single texts instead.")
        return dict(zip(self.labels, self.model.strongest(count, self.target.exclusive), strict=True))

    def save(self, folder: Path) -> None:
        storage.write(folder / MODEL_FILE, *self.to_stored())

    def to_bytes(self) -> bytes:
        """The content of its file."""
        return storage.to_bytes(*self.to_stored())

    @classmethod
    def load(cls, folder: Path) -> Self:
        """On the CPU, wherever it was trained."""
        return cls.from_stored(*storage.read(folder / MODEL_FILE))

    def to_stored(self) -> tuple[Arrays, dict[str, Any]]:
        """Its arrays, and the rest as JSON."""
        arrays = self.model.to_arrays()
        if not storage.are_finite(arrays):
            raise UserError("Training ended with weights that are not numbers. Train again with milder settings.")
        return arrays, {
            "format": FORMAT,
            "family": family_of(self.config).name,
            "config": self.config.as_dict(),
            **self.target.to_json(),
            "class_priors": self.class_priors,
            "calibration": asdict(self.calibration),
            "familiarity": asdict(self.familiarity),
            "threshold": self.threshold and asdict(self.threshold),
        }

    @classmethod
    def from_stored(cls, arrays: Arrays, metadata: dict[str, Any]) -> Self:
        if metadata["format"] > FORMAT:
            raise UserError(f"This model has format {metadata['format']}. Upgrade sentilab.")
        if not storage.are_finite(arrays):
            raise Damaged("it holds weights that are not numbers")
        family = FAMILIES[metadata["family"]]
        config = family.config_type.stored(metadata["config"])
        target = stored_target(metadata)
        calibration = Calibration(**metadata["calibration"])
        familiarity = Familiarity(**metadata.get("familiarity", {}))
        threshold = Threshold(**metadata["threshold"]) if metadata.get("threshold") else None
        return cls(
            config, target, family.load(config, arrays), calibration, metadata["class_priors"], familiarity, threshold
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what a file would, so it opens in later releases and without a GPU."""
        return self.from_stored, self.to_stored()
