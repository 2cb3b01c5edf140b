"""The thread that owns a run. Whatever happens, it leaves the run in a true state and lets go of it."""

import errno
import faulthandler
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from sentilab.backend.errors import UserError, describe
from sentilab.backend.progress import Cancelled
from sentilab.backend.runs.events import EventWriter
from sentilab.backend.runs.run import TRACEBACK, Run
from sentilab.backend.training import devices
from sentilab.backend.training.queue import Turn, waiting_for

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus
    from sentilab.backend.training.workspace import Workspace

Owned = tuple[Run, int]  # a run, and the descriptor that holds its lock


class Training(threading.Thread):
    def __init__(self, owned: Owned, workspace: "Workspace", interrupt: threading.Event) -> None:
        super().__init__(name=f"training {owned[0].name}")
        self._run, self._owner = owned
        self._workspace, self._interrupt = workspace, interrupt
        self.queued = threading.Event()

    def run(self) -> None:
        try:
            self._train()
        except BaseException as error:
            with suppress(OSError):  # on a full disk, the freed lock alone says "interrupted"
                self._run.set_state(*self._ending(error))
        finally:
            self.queued.set()
            os.close(self._owner)

    def _train(self) -> None:
        from sentilab.backend.training.job import carry_out
        from sentilab.backend.training.recorder import Recorder

        with ExitStack() as stack:
            log = EventWriter(self._run)
            stack.callback(log.close)
            log.write("start")
            device = devices.device_for(self._run.spec.config, self._run.spec.device, waiting_for)
            log.write("device", device=device.id)
            turn = Turn(device)
            stack.callback(turn.leave)
            recorder = Recorder(self._run, log, turn, device.id, self._interrupt)
            turn.enter()
            self.queued.set()
            recorder.wait_for_turn()
            carry_out(self._run, self._workspace, device.id, recorder)

    def _ending(self, error: BaseException) -> tuple[str, str]:
        if isinstance(error, Cancelled):
            return ("interrupted" if self._interrupt.is_set() else "stopped"), ""
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return "interrupted", f"There is no room to write in {self._run.folder}. Free some space, then resume."
        text = str(error).lower()
        if isinstance(error, MemoryError) or "out of memory" in text or "can't allocate memory" in text:
            return "failed", (
                "The device ran out of memory. Free some and resume from the last checkpoint, or train again with a "
                "smaller batch, hidden size or vocabulary."
            )
        if isinstance(error, UserError):
            return "failed", describe(error)
        with (self._run.folder / TRACEBACK).open("a") as file:
            traceback.print_exception(error, file=file)
        return "failed", f"{describe(error).rstrip('.')}. The details are in {self._run.folder / TRACEBACK}"


def train(runs: Sequence[Owned], corpus: "Corpus | None" = None, watch: Callable[[], None] = lambda: None) -> bool:
    """Train runs on one data set, calling `watch` meanwhile. Returns whether a signal interrupted them.

    The threads never wait for `watch`, so a stalled terminal does not slow them.
    """
    interrupt, threads = threading.Event(), []
    with _checkpoint_on_signals(interrupt):
        from sentilab.backend.training.workspace import Workspace

        workspace = Workspace(corpus)
        for owned in runs:
            threads.append(Training(owned, workspace, interrupt))
            threads[-1].start()
            threads[-1].queued.wait()
        for thread in threads:
            while thread.is_alive():
                watch()
                thread.join(0.1)
    return interrupt.is_set()


@contextmanager
def recording_crashes(run: Run) -> Iterator[None]:
    """For a process that only trains: a crash outside the run's thread, or outside Python, leaves a traceback too."""
    path = run.folder / TRACEBACK
    with path.open("a") as file:
        faulthandler.enable(file)
        try:
            yield
        except Exception:
            traceback.print_exc(file=file)
            raise
        finally:
            faulthandler.disable()
            file.flush()
            if not os.fstat(file.fileno()).st_size:
                path.unlink(missing_ok=True)


@contextmanager
def _checkpoint_on_signals(interrupt: threading.Event) -> Iterator[None]:
    """Ctrl+C and SIGTERM ask for a checkpoint and an end. A second Ctrl+C raises at once, without waiting for that."""

    def handle(number: int, frame: object) -> None:
        if interrupt.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        interrupt.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
