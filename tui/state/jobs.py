"""Slow work on threads. A thread never waits for the interface, and never keeps the process alive."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from textual.message_pump import MessagePump

from sentilab.backend.progress import Cancelled, Progress

SHOWN_AFTER = 0.2  # seconds: a job that ends sooner never shows in the bar


@dataclass(eq=False)
class BackgroundJob:
    """One piece of slow work. It is also the `Progress` callback that the work gets."""

    stage: str
    on_answer: Callable[[Any], object]
    on_error: Callable[[Exception], object]
    done: float | None = None
    cancelled: bool = False
    started: float = field(default_factory=time.monotonic)

    def __call__(self, stage: str, done: float | None) -> None:
        if self.cancelled:
            raise Cancelled
        self.stage, self.done = stage, done


class BackgroundJobs:
    """At most one job per key: a newer one cancels the older, whose answer is then dropped."""

    def __init__(self) -> None:
        self._running: dict[Hashable, BackgroundJob] = {}
        self._turns: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def __bool__(self) -> bool:
        return bool(self._running)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._running

    def start(
        self, owner: MessagePump, key: Hashable, job: BackgroundJob, work: Callable[[Progress], Any], serial: bool
    ) -> None:
        """Run `work` on a thread. The job's callbacks are called in `owner`'s message queue."""
        self.drop(key)
        self._running[key] = job
        turn = self._turns[key] if serial else threading.Lock()

        def run() -> None:
            try:
                with turn:
                    job(job.stage, None)
                    answer = work(job)
            except Exception as error:
                owner.call_later(finish, job.on_error, error)
            else:
                owner.call_later(finish, job.on_answer, answer)

        def finish(callback: Callable[[Any], object], outcome: object) -> None:
            if self._running.get(key) is job:
                del self._running[key]
                callback(outcome)

        threading.Thread(target=run, name=job.stage, daemon=True).start()

    def drop(self, key: Hashable) -> None:
        """Cancel a job without a word to its callbacks."""
        if job := self._running.pop(key, None):
            job.cancelled = True

    def drop_all(self) -> None:
        for key in list(self._running):
            self.drop(key)

    def shown(self) -> BackgroundJob | None:
        """The newest job that is slow enough to notice."""
        slow = (job for job in reversed(self._running.values()) if time.monotonic() - job.started > SHOWN_AFTER)
        return next(slow, None)

    def cancel_shown(self) -> None:
        """Cancel the job in the bar at once, even if its thread is stuck in a call."""
        if job := self.shown():
            self.drop(next(key for key, other in self._running.items() if other is job))
            job.on_error(Cancelled())
