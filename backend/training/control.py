"""What holds a run up or ends it: its queue, a request in its folder, a signal, or the loss of its ownership."""

import threading
import time

from sentilab.backend.progress import Cancelled
from sentilab.backend.runs.events import EventWriter
from sentilab.backend.runs.ownership import Ownership
from sentilab.backend.runs.run import Run
from sentilab.backend.training.placement import Placement
from sentilab.backend.training.queue import Turn


class Vacate(Cancelled):
    """A run on a GPU must wait. It drops all that it holds there, and later goes on from its checkpoint."""


class Control:
    def __init__(
        self, run: Run, owner: Ownership, placement: Placement, log: EventWriter, interrupt: threading.Event
    ) -> None:
        self._run, self._owner, self._log = run, owner, log
        self.placement, self.interrupt = placement, interrupt
        self._turn, self._stage = Turn(run.name, placement.devices), ""
        self._turn.enter()

    def close(self) -> None:
        self._turn.leave()

    def check_ownership(self) -> None:
        if self._owner.is_lost():
            raise Cancelled

    def must_stop(self) -> bool:
        return self.interrupt.is_set() or self._run.requested() == "stop"

    def must_wait(self) -> bool:
        return self._run.requested() == "pause" or self._turn.is_lost()

    def report(self, stage: str, done: float | None) -> None:
        """The `Progress` of waiting, when there is nothing to save."""
        self._raise_if_ended()
        if stage != self._stage:
            self._stage = stage
            self._log.write("progress", stage=stage, done=done)

    def wait_for_turn(self) -> None:
        def waiting(other: str | None) -> None:
            if other and (stage := f"Queued for {self.placement.name}, behind {other}") != self._stage:
                self.report(stage, None)
                self._run.set_state("queued", f"It waits for run '{other}' to finish on {self.placement.name}.")
            self._raise_if_ended()

        self._stage = ""
        self._turn.take(waiting)
        self.check_ownership()
        self._run.set_state("running")

    def sit_out_pause(self) -> None:
        self._turn.leave()  # others may train meanwhile
        if self._run.requested() == "pause":
            self._stage = ""
            self.report("Paused", None)
            self._run.set_state("paused")
        while self._run.requested() == "pause":
            self._raise_if_ended()
            time.sleep(0.1)
        self._raise_if_ended()

    def _raise_if_ended(self) -> None:
        self.check_ownership()
        if self.must_stop():
            raise Cancelled
