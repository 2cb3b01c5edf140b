"""`auto` trains `ngram`, `embed` and `finetune` in turn, while time lasts and held-out rows leave something to gain."""

import math
import time
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sentilab.backend.errors import UserError
from sentilab.backend.hub.cache import HubUnreachable
from sentilab.backend.models.auto.budget import SAFETY, Cost, Deadline, OutOfTime, effort_within, sample_of
from sentilab.backend.models.auto.config import AutoConfig
from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.models.base import TextModel, Texts
from sentilab.backend.models.cross_validation import Quiet, fit_and_validate, without
from sentilab.backend.models.encoder import embed
from sentilab.backend.models.encoder.config import EmbedConfig, FinetuneConfig
from sentilab.backend.models.encoder.pretrained import LARGE
from sentilab.backend.models.finishing import finished
from sentilab.backend.models.linear.cross_validated import cross_validated
from sentilab.backend.models.registry import family_of
from sentilab.backend.models.settings import Config
from sentilab.backend.models.task import Fit, HeldOut, Task
from sentilab.backend.progress import silent
from sentilab.backend.targets.metrics import is_clearly_worse

SURELY_PERFECT = 300  # held-out rows without a mistake
LEAST_MISTAKES = 8  # with fewer, even mending half of them could be chance
ENOUGH_VALIDATION = 200  # rows, to judge `finetune` without folds
TUNING_FOLDS = 3
SECONDS_TO_OPEN, SECONDS_TO_LOAD_TORCH, SECONDS_TO_SAVE = 5.0, 10.0, 1.5
TIMED_TEXTS = 64
LARGE_OVER_SMALL = 4  # the default encoders' work for a token


class Skipped(Exception):
    """Why a candidate is not trained."""


def fit(config: AutoConfig, task: Task[Texts]) -> Fit[TextModel]:
    return Search(config, task).run()


class Search:
    def __init__(self, config: AutoConfig, task: Task[Texts]) -> None:
        self.config, self.task, self.callbacks = config, task, task.callbacks
        self.board: list[Candidate] = []
        self.cost: Cost | None = None
        self.plan = {"effort": np.zeros(2), "epochs": np.zeros(1, np.int64)}  # a resumed run keeps to it
        self.callbacks.track_in_place(self.plan)

    def run(self) -> Fit[TextModel]:
        self.ngram = cross_validated(self.config.class_weights, self.task)
        ngram_config = replace(self.ngram.config, validation=self.config.validation, calibrate=self.config.calibrate)
        self.best: Fit[TextModel] = replace(self.ngram.fit, config=ngram_config)
        self._enter("ngram", self.best, 0.0, is_better=True)
        for name, attempt in (("embed", self._embed), ("finetune", self._finetune)):
            started = self.callbacks.seconds
            try:
                candidate, is_better = attempt()
            except (Skipped, OutOfTime, UserError) as error:
                if isinstance(error, UserError) and self.config.encoder and not isinstance(error, HubUnreachable):
                    raise  # it was asked for by name
                self.board.append(Candidate(name, remark=str(error) or "It would not have ended in time."))
                self.callbacks.leaderboard(self.board, None)
            else:
                self._enter(name, candidate, started, is_better)
        [winner] = (candidate.model for candidate in self.board if candidate.chosen)
        return replace(self.best, notes=(f"Chose {winner}.", *self.best.notes), leaderboard=tuple(self.board))

    def _embed(self) -> tuple[Fit[TextModel], bool]:
        """It holds the n-grams, and knows words that no training row has. So it need only be not clearly worse."""
        before = self._credit(self.best)
        if len(before) >= SURELY_PERFECT and (before == 1).all():
            raise Skipped("There is nothing left to gain.")
        if self._left() < SECONDS_TO_OPEN:
            raise Skipped("No time was left.")
        config, task = EmbedConfig().changed(self.config.for_candidates()), self._until_deadline()
        if not config.gains_from_gpu(pa.chunked_array(task.examples.inputs).nbytes):
            task = replace(task, device="cpu", team=None)
        encoder = embed.open_encoder(config, task)
        self.cost = Cost.measure(encoder, task.examples.inputs, task.device)
        if not self.plan["effort"].any():
            if not (effort := effort_within(self._left(), self.cost, task, self.ngram)):
                raise Skipped("The encoder is too slow for so many texts in the time left.")
            self.plan["effort"][:] = effort.rows or 0, effort.asked
        rows, asked = self.plan["effort"].tolist()
        task = self._until_deadline(asked * self.task.texts_to_score * self.cost.seconds)
        fitted = embed.fit_on(config, task, encoder, self.ngram, embed.Effort(int(rows) or None, asked))
        return replace(fitted, config=config), not is_clearly_worse(self._credit(fitted), before)

    def _finetune(self) -> tuple[Fit[TextModel], bool]:
        if self.cost is None:
            raise Skipped("It has the same obstacle as embed.")
        if (1 - self._credit(self.best)).sum() < LEAST_MISTAKES:
            raise Skipped("Too few mistakes are left for a gain to show.")
        config, rows = FinetuneConfig().changed(self.config.for_candidates()), len(self.task.examples)
        config = replace(config, encoder=config.encoder_for(self.task))
        size = LARGE_OVER_SMALL if config.encoder in LARGE and not self.config.encoder else 1
        scoring = size * self.cost.seconds * (self.task.texts_to_score + min(rows, len(self.ngram.held_out.rows)))
        in_folds = len(self.task.validation) < ENOUGH_VALIDATION
        if not self.plan["epochs"][0]:
            passes = TUNING_FOLDS if in_folds else 2 if self.task.refit else 1
            seconds = SAFETY * self._left() - SECONDS_TO_LOAD_TORCH - scoring
            epoch, usual = self.cost.of_training(size * rows * passes, self.task.device), config.epochs_for(self.task)
            if (missing := math.ceil(usual / 2) * epoch - seconds) > 0:
                needed = 60 * math.ceil((self.config.seconds + missing / SAFETY) / 60)
                raise Skipped(f"It needs about --time {needed}{', or a GPU' * (self.task.device == 'cpu')}.")
            self.plan["epochs"][0] = min(int(seconds / epoch), usual)
        config, task = replace(config, epochs=int(self.plan["epochs"][0])), self._until_deadline(scoring)
        task = replace(task, stage="Training finetune")

        fit = family_of(config).fit
        fitted = self._tuned_in_folds(config, task) if in_folds else fit_and_validate(fit, config, task)
        assert fitted.held_out
        after, before = self._credit(fitted), self._credit(self.best, fitted.held_out.rows)
        # In its three folds it has fewer rows to learn from than the others had.
        is_better = not is_clearly_worse(after, before) if in_folds else after.sum() > before.sum()
        if in_folds and is_better:
            fitted = replace(fit(config, task.on_all_rows()), held_out=fitted.held_out)
        return replace(fitted, config=config), is_better

    def _tuned_in_folds(self, config: FinetuneConfig, task: Task[Texts]) -> Fit[TextModel]:
        """The last fold's model, with the scores of all."""
        folds = [
            np.concatenate(self.ngram.folds[at::TUNING_FOLDS]) for at in range(min(TUNING_FOLDS, len(self.ngram.folds)))
        ]
        outputs, callbacks = [], Quiet(task.callbacks, "Cross-validating finetune", len(folds))
        for fold in folds:
            fitted = family_of(config).fit(config, without(task, fold, callbacks.next_fit()))
            outputs.append(fitted.model.predict(task.examples.take(fold).inputs, silent))
        return replace(fitted, held_out=HeldOut.of(folds, outputs, task.label_count, were_trained_on=True))

    def _enter(self, name: str, candidate: Fit[TextModel], started: float, is_better: bool) -> None:
        trained = finished(self.config, self.task, candidate)
        held_out, seconds = trained.held_out, self.callbacks.seconds - started
        megabytes = sum(array.nbytes for array in candidate.model.to_arrays().values()) / 1e6
        if is_better:
            self.best, self.board = candidate, [replace(earlier, chosen=False) for earlier in self.board]
        accuracy, speed = held_out.headline[1] if len(held_out) else None, self._speed(candidate)
        self.board.append(
            Candidate(name, accuracy, len(held_out), round(megabytes, 1), speed, round(seconds, 1), bool(is_better))
        )
        usable = trained.classifier if is_better and name != "finetune" else None
        self.callbacks.leaderboard(self.board, usable)

    def _speed(self, candidate: Fit[TextModel]) -> float:
        """Of a copy as a user would load it, which has no cached vectors."""
        config: Config = candidate.config or self.config
        model = family_of(config).load(config, candidate.model.to_arrays())
        texts = sample_of(self.task.examples.inputs, 1000 if self.cost is None else TIMED_TEXTS)
        model.predict(["a"], silent)
        started = time.perf_counter()
        model.predict(texts, silent)
        return round(len(texts) / (time.perf_counter() - started))

    def _credit(self, candidate: Fit[TextModel], among: np.ndarray | None = None) -> np.ndarray:
        """For its held-out rows, or some of them, in the order of the examples."""
        trained = finished(self.config, self.task, candidate)
        return trained.held_out.credit[
            np.isin(trained.held_out_rows, trained.held_out_rows if among is None else among)
        ]

    def _left(self) -> float:
        return self.config.seconds - SECONDS_TO_SAVE - self.callbacks.seconds

    def _until_deadline(self, reserve: float = 0.0) -> Task[Texts]:
        return replace(self.task, callbacks=Deadline(self.callbacks, self.config.seconds - SECONDS_TO_SAVE - reserve))
