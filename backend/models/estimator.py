"""The estimator: raw texts and their answers in, a calibrated classifier out, all in memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays, leakage
from sentilab.backend.data.signatures import signatures
from sentilab.backend.data.splits import hold_out
from sentilab.backend.errors import UserError
from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.models.base import TextModel, Texts
from sentilab.backend.models.calibration import MOST_CELLS, Calibration
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.cross_validation import fit_and_validate
from sentilab.backend.models.platt import calibration_for
from sentilab.backend.models.registry import family_of
from sentilab.backend.models.settings import SEED, Config
from sentilab.backend.models.task import Callbacks, Examples, Fit, Task
from sentilab.backend.progress import silent
from sentilab.backend.targets.base import Target
from sentilab.backend.targets.metrics import Scores

MOST_SCORES = 500_000_000  # rows times labels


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


@dataclass(frozen=True)
class Estimator:
    config: Config
    seed: int = SEED
    device: str = "cpu"

    def fit(
        self,
        target: Target,
        examples: Examples[pa.ChunkedArray],
        validation_rows: int | None = None,
        *,
        unlabelled: Texts = (),
        refit: bool = False,
        callbacks: Callbacks | None = None,
        cache: dict[Any, Any] | None = None,
        cache_folder: Path | None = None,
        texts_to_score: int = 0,
        fold_count: int | None = None,
    ) -> Trained:
        """The last `validation_rows` of the examples are for validation; without a number, it holds some out itself.

        With `refit`, the classifier learns from those too. Fits on the same examples may share a `cache`.
        """
        config, callbacks = self.config, callbacks or Callbacks()
        if not len(examples):
            raise UserError("There are no rows to train on.")
        if len(target.labels) < 2:
            raise UserError("The training rows have only one label. Give examples of at least two.")
        if not (target.exclusive or config.takes_several_labels):
            raise UserError("This model gives one label for each text. Choose ngram, embed, finetune, auto or lstm.")
        if len(examples) * len(target.labels) > MOST_SCORES:
            raise UserError(
                f"{len(examples):,} rows times {len(target.labels):,} labels is over the limit of {MOST_SCORES:,}. "
                "Merge labels, or train on a sample."
            )
        if validation_rows is None:
            share = config.validation if config.needs_validation or not refit else 0.0
            examples, validation_rows = self._with_validation(target, examples, share)
        train_rows = len(examples) - validation_rows
        task = Task(
            target, examples, train_rows, unlabelled, refit, self.seed, self.device, callbacks,
            cache={} if cache is None else cache, cache_folder=cache_folder, texts_to_score=texts_to_score,
            fold_count=fold_count,
        )  # fmt: skip
        return finished(config, task, fit_and_validate(family_of(config).fit, config, task))

    def _with_validation(
        self, target: Target, examples: Examples[pa.ChunkedArray], share: float
    ) -> tuple[Examples[pa.ChunkedArray], int]:
        """The examples with those that are held out moved to the end, and their number."""
        clusters = clusters_of(examples.inputs) if examples.clusters is None else examples.clusters
        held = (
            hold_out(clusters, target.strata(examples.y), share, self.seed) if share else np.zeros(len(examples), bool)
        )
        order = np.argsort(held, kind="stable")
        parts = (arrays.take(examples.inputs, np.flatnonzero(side)) for side in (~held, held))
        texts = pa.chunked_array([chunk for part in parts for chunk in part.chunks], examples.inputs.type)
        weights = None if examples.weights is None else examples.weights[order]
        return Examples(texts, examples.y[order], weights, clusters[order]), int(held.sum())


def finished(config: Config, task: Task[Texts], fit: Fit[TextModel]) -> Trained:
    """A family's validated fit, calibrated."""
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
    classifier = Classifier(config, target, fit.model, calibration, class_priors.tolist())

    def scores(some: np.ndarray) -> Scores:
        logits = calibration.logits(held.logits[some], held.lengths[some])
        return target.score(y[some], target.probabilities(logits), held.lengths[some])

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


def clusters_of(texts: pa.ChunkedArray, groups: pa.ChunkedArray | None = None) -> np.ndarray:
    """For `Examples.clusters`: keys that keep near-copies, and the rows of a group, together."""
    found = signatures(texts)
    return leakage.clusters_for_splitting(found if groups is None else leakage.with_groups(found, groups), texts)
