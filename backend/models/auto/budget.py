"""Keeping to a time limit: what each candidate would cost, and giving up one that overruns."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.cpus import has_bf16
from sentilab.backend.models.base import Arrays, Texts
from sentilab.backend.models.encoder.embed import Effort
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.models.linear.cross_validated import CrossValidated
from sentilab.backend.models.task import Callbacks, Task

SAFETY = 0.8  # the share of the time left that is planned for
TIMED_TOKENS = 3000
GPU_SPEED_UP = 10  # a cautious guess
# In a cascade. More rows hardly improve a linear head, and the n-grams are seldom wrong where they are surer.
LEAST_PROBE_ROWS, MOST_PROBE_ROWS, PROBE_SHARE = 200, 20_000, 0.3
LEAST_ASKED, MOST_ASKED = 0.02, 0.5
SECONDS_TO_JUDGE_PACE = 5.0


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float  # for one of the task's texts, in the encoder
    speed_up: float  # where the encoder runs

    @classmethod
    def measure(cls, encoder: Encoder, texts: Texts, device: str) -> "Cost":
        encoder = replace(encoder, cache=None, runner=None)
        encoder.start()
        sample = sample_of(texts, 256)
        tokens = float(np.mean([*map(len, encoder.token_ids(sample))]))
        timed, started = sample[: max(4, round(TIMED_TOKENS / tokens))], time.perf_counter()
        encoder.encode(timed)
        seconds_per_token = (time.perf_counter() - started) / sum(map(len, encoder.token_ids(timed)))
        return cls(seconds_per_token * tokens, 1 if device == "cpu" else GPU_SPEED_UP)

    @property
    def seconds(self) -> float:
        return self.cpu_seconds / self.speed_up

    def of_training(self, texts: float, device: str) -> float:
        """A rough guess, from the CPU's speed in int8. `Deadline` soon corrects it."""
        return texts * self.cpu_seconds * (0.1 if device != "cpu" else 3.0 if has_bf16() else 6.0)


def effort_within(seconds: float, cost: Cost, task: Task[Texts], ngram: CrossValidated) -> Effort | None:
    """All texts if there is time, or else a cascade, or else nothing."""
    texts = SAFETY * seconds / cost.seconds
    if texts >= len(task.examples) + task.texts_to_score:
        return Effort()
    rows = int(min(texts * PROBE_SHARE, MOST_PROBE_ROWS, len(task.examples)))
    asked = min((texts - rows) / max(1, len(ngram.held_out.rows) + task.texts_to_score), MOST_ASKED)
    enough_rows = min(max(LEAST_PROBE_ROWS, 4 * task.label_count), len(task.examples))
    return Effort(rows, asked) if rows >= enough_rows and asked >= LEAST_ASKED else None


def sample_of(texts: Texts, count: int) -> list[str]:
    return [str(texts[row]) for row in np.random.default_rng(0).permutation(len(texts))[:count].tolist()]


class Deadline(Callbacks):
    """Passes all on. It raises OutOfTime at `end`, and sooner if the pace of training shows that it would."""

    def __init__(self, outer: Callbacks, end: float) -> None:
        self._outer, self._end, self.shows_curves = outer, end, outer.shows_curves
        self._stage, self._since, self._done = "", 0.0, 0.0

    @property
    def seconds(self) -> float:
        return self._outer.seconds

    def progress(self, stage: str, done: float | None, texts: int = 0) -> None:
        self._outer.progress(stage, done, texts)
        now = end = self.seconds
        if stage != self._stage:
            self._stage, self._since, self._done = stage, now, done or 0.0
        elif stage.startswith("Training") and done and done > self._done and now - self._since > SECONDS_TO_JUDGE_PACE:
            end += SAFETY * (now - self._since) * (1 - done) / (done - self._done)
        if end > self._end:
            raise OutOfTime

    def curves(self, start: float, end: float) -> None:
        self._outer.curves(start, end)

    def point(self, split: str, epoch: float, loss: float, accuracy: float) -> None:
        self._outer.point(split, epoch, loss, accuracy)

    def track(self, state: Callable[[], Arrays]) -> Arrays:
        return self._outer.track(state)
