"""From a family's validated fit to a calibrated classifier."""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.models.base import TextModel, Texts
from sentilab.backend.models.calibration import MOST_CELLS, Calibration
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.familiarity import Familiarity
from sentilab.backend.models.platt import calibration_for
from sentilab.backend.models.settings import Config
from sentilab.backend.models.task import Fit, Task
from sentilab.backend.progress import silent
from sentilab.backend.targets.metrics import Scores


@dataclass(frozen=True)
class Trained:
    classifier: Classifier
    held_out_rows: np.ndarray  # rising positions among the examples, so the validation rows come last
    held_out: Scores  # of those rows, each by a model that had not seen it
    training_rows: int  # that the classifier learnt from
    notes: tuple[str, ...]
    leaderboard: tuple[Candidate, ...]

    @property
    def validation_accuracy(self) -> float | None:
        return self.held_out.accuracy if len(self.held_out) else None


def finished(config: Config, task: Task[Texts], fit: Fit[TextModel]) -> Trained:
    held, config, calibration = fit.held_out, fit.config or config, Calibration()
    assert held
    y, class_priors = task.examples.y[held.rows], (task.on_all_rows() if task.refit else task).class_priors(config)
    if config.calibrate and len(y):
        weights = task.row_weights(config)[held.rows]
        calibration = calibration_for(task.target, held.logits, y, held.lengths, weights, task.label_rows)
        if config.has_feature_weights:  # then its scores for an empty text are its bias
            calibration = calibration.anchored(fit.model.predict([""], silent).logits, task.target.logits(class_priors))
    some = np.arange(len(y))[:: 1 + len(y) * task.label_count // MOST_CELLS]
    probabilities = task.target.probabilities(calibration.logits(held.logits[some], held.lengths[some]))
    target = task.target.tuned(y[some], probabilities, task.examples.y)
    familiarity = Familiarity.fit(target, held.logits, held.unknown) if config.calibrate else Familiarity()
    classifier = Classifier(config, target, fit.model, calibration, class_priors.tolist(), familiarity)

    def scores(some: np.ndarray) -> Scores:
        logits = calibration.logits(held.logits[some], held.lengths[some])
        found = target.score(y[some], target.probabilities(logits), held.lengths[some])
        return replace(found, familiarity=familiarity.of(held.logits[some], held.unknown[some]).astype(np.float32))

    order, notes = np.argsort(held.rows), fit.notes
    if (held.rows < task.train_rows).any():
        notes += (f"Validation figures are from cross-validation, on {len(y):,} rows.",)
    elif held.were_trained_on and len(y):
        notes += ("Validation figures are from before the model was refitted on the training and validation rows.",)
    return Trained(
        classifier,
        held_out_rows=held.rows[order],
        held_out=Scores.joined([scores(order[block]) for block in classifier.blocks(len(order))]),
        training_rows=len(task.examples) if held.were_trained_on else task.train_rows,
        notes=notes,
        leaderboard=fit.leaderboard,
    )
