"""The thread that owns a run. Whatever happens, it leaves the run in a true state and lets go of it."""

import errno
import faulthandler
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from sentilab.backend.errors import ProcessLost, UserError, describe
from sentilab.backend.progress import Cancelled
from sentilab.backend.runs.events import EventWriter
from sentilab.backend.runs.ownership import Ownership
from sentilab.backend.runs.run import TRACEBACK, Run
from sentilab.backend.training import torchrun
from sentilab.backend.training.control import Control, Vacate
from sentilab.backend.training.placement import Placement, place

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus
    from sentilab.backend.training.workspace import Workspace

Owned = tuple[Run, Ownership]


class Training(threading.Thread):
    def __init__(self, owned: Owned, workspace: "Workspace", interrupt: threading.Event) -> None:
        super().__init__(name=f"training {owned[0].name}")
        self._run, self._owner = owned
        self._workspace, self._interrupt = workspace, interrupt
        self._placement: Placement | None = None
        self.queued = threading.Event()

    def run(self) -> None:
        try:
            self._train()
        except BaseException as error:
            with suppress(OSError):  # on a full disk, the freed lock alone says "interrupted"
                if not self._owner.is_lost():
                    self._run.set_state(*self._ending(error))
        finally:
            self.queued.set()
            self._owner.release()
            with suppress(RuntimeError):  # after an error, CUDA may refuse every call
                if self._placement:
                    self._placement.free_memory()

    def _train(self) -> None:
        from sentilab.backend.training.job import carry_out
        from sentilab.backend.training.recorder import Recorder

        spec = self._run.spec
        with closing(EventWriter(self._run)) as log:
            placement = self._placement = place(spec.config, spec.device)
            with closing(Control(self._run, self._owner, placement, log, self._interrupt)) as control:
                self.queued.set()
                while True:
                    log.write("start")
                    log.write("device", device=placement.name, processes=placement.processes, note=placement.own.note)
                    control.wait_for_turn()
                    with suppress(Vacate), placement.occupied(control.report) as team:
                        return carry_out(self._run, self._workspace, placement, team, Recorder(self._run, log, control))
                    placement.free_memory()
                    control.sit_out_pause()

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
        if isinstance(error, ProcessLost):
            cause = f" with this error: {str(error).rstrip('.')}" if text else ""
            return "interrupted", f"One of its processes ended{cause}."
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

    numbers = [
        signal.SIGINT,
        signal.SIGTERM,
        *[signal.SIGHUP] * bool(torchrun.team),
    ]  # torchrun kills soon after a hang-up
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
