"""The training thread's only connection to the world: it writes to the run's folder, and reads requests from it."""

import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.models.base import Arrays, prefixed, under
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.task import Callbacks
from sentilab.backend.progress import Cancelled
from sentilab.backend.runs import saved
from sentilab.backend.runs.events import EventWriter
from sentilab.backend.runs.run import Run
from sentilab.backend.training.control import Control, Vacate

CHECKPOINT_SECONDS = 15.0
CHECKPOINT_SHARE = 0.03  # of the time, at most: a large model's are further apart
REPORT_SECONDS = 0.25


@dataclass
class _Pace:
    """Work since a stage began, or went on after a pause."""

    stage: str
    since: float
    done: float
    texts: int = 0

    def speed(self, now: float, done: float) -> dict[str, float]:
        if not self.texts or done <= self.done:
            return {}
        spent = now - self.since
        return {"rate": round(self.texts / spent), "left": round(spent * (1 - done) / (done - self.done), 1)}


class Recorder(Callbacks):
    shows_curves = True

    def __init__(self, run: Run, log: EventWriter, control: Control) -> None:
        self._run, self._log, self._control, self._device = run, log, control, control.placement.own
        self.began_on = self._device.id
        self._states: list[Callable[[], Arrays]] = []
        self._restored: Arrays = {}
        self._clock = self._checkpointed = time.monotonic()
        self._checkpoint_seconds = 0.0  # that the last one took
        self._pace, self._reported = _Pace("", 0.0, 0.0), 0.0

    @property
    def seconds(self) -> float:
        """Time at work since `begin`, over all attempts and without pauses."""
        return time.monotonic() - self._clock

    def begin(self) -> None:
        """Start the clock, from the checkpoint if there is one."""
        self._restored, seconds, began_on = saved.load_checkpoint(self._run)
        self.began_on = began_on or self.began_on
        self._checkpointed = time.monotonic()
        self._clock = self._checkpointed - seconds

    def note(self, stage: str, done: float | None, **more: Any) -> None:
        """Log a stage, from any thread."""
        self._control.check_ownership()
        self._log.write("progress", stage=stage, done=done, **more)

    def progress(self, stage: str, done: float | None, texts: int = 0) -> None:
        now, pace = time.monotonic(), self._pace
        if stage != pace.stage:
            pace = self._pace = _Pace(stage, now, done or 0.0)
        else:
            pace.texts += texts
            if now - self._reported < REPORT_SECONDS and not self._control.interrupt.is_set():
                return
        self._reported = now
        self.note(stage, done and round(done, 4), memory=self._memory(), **pace.speed(now, done or 0.0))
        self._obey(now)

    def measures(self, metric: str) -> None:
        """Name the figure that the curves have as their accuracy."""
        self._log.write("metric", name=metric)

    def curves(self, start: float, end: float) -> None:
        self._log.write("curves", start=start, end=end)

    def point(self, split: str, epoch: float, loss: float, accuracy: float) -> None:
        self._log.write("point", split=split, epoch=epoch, loss=round(loss, 5), accuracy=round(accuracy, 5))

    def leaderboard(self, candidates: Sequence[Candidate], usable: Classifier | None) -> None:
        if usable:
            self._control.check_ownership()
            usable.save(self._run.folder)
        self._log.write("leaderboard", candidates=[*map(asdict, candidates)])

    def checkpoint(self) -> None:
        self._checkpoint()

    def track(self, state: Callable[[], Arrays]) -> Arrays:
        self._states.append(state)
        return under(str(len(self._states) - 1), self._restored)

    def _obey(self, now: float) -> None:
        control = self._control
        stopping, waiting = control.must_stop(), control.must_wait()
        is_due = now - self._checkpointed > max(CHECKPOINT_SECONDS, self._checkpoint_seconds / CHECKPOINT_SHARE)
        if stopping or waiting or is_due:
            self._checkpoint()
        if stopping:
            raise Cancelled
        if waiting and self._device.is_gpu:
            raise Vacate
        if waiting:
            control.sit_out_pause()
            control.wait_for_turn()
            self._clock += time.monotonic() - now
            self._checkpointed, self._pace = time.monotonic(), _Pace("", 0.0, 0.0)

    def _checkpoint(self) -> None:
        self._checkpointed = time.monotonic()
        if self._states:
            arrays = dict(self._restored)  # with the parts that this attempt has not reached yet
            for number, state in enumerate(self._states):
                arrays |= prefixed(str(number), state())
            self._control.check_ownership()
            saved.save_checkpoint(self._run, arrays, self.seconds, self.began_on)
        self._checkpoint_seconds = time.monotonic() - self._checkpointed

    def _memory(self) -> int:
        """The most that this process has held on its device."""
        if self._device.id.startswith("cuda"):
            import torch

            return torch.cuda.max_memory_reserved(self._device.id)
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
