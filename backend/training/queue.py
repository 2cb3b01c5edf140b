"""One run at a time on each device, first come first served, across processes."""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from sentilab.backend.files import home
from sentilab.backend.runs import locks
from sentilab.backend.training.devices import Device


class Turn:
    """A place in a device's queue. A ticket counts only while it is locked, so a dead run holds nobody up."""

    def __init__(self, device: Device) -> None:
        self._folder = _folder(device)
        self._ticket: Path | None = None
        self._held: list[int] = []

    def enter(self) -> Path:
        if self._ticket is None:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._ticket = self._folder / f"{time.time_ns()}-{threading.get_native_id()}.ticket"
            self._hold(self._ticket)
        return self._ticket

    def take(self, waiting: Callable[[], None]) -> None:
        """Return when the device is ours. `waiting` is called meanwhile, and may raise."""
        ticket = self.enter()
        while any(other < ticket for other in _tickets(self._folder)) or not self._hold(self._folder / "lock"):
            waiting()
            time.sleep(0.1)

    def leave(self) -> None:
        if self._ticket:
            self._ticket.unlink(missing_ok=True)
            self._ticket = None
        while self._held:
            os.close(self._held.pop())

    def _hold(self, path: Path) -> bool:
        if (descriptor := locks.acquire(path)) is not None:
            self._held.append(descriptor)
        return descriptor is not None


def waiting_for(device: Device) -> int:
    """How many runs are on the device or queued for it."""
    return len(_tickets(_folder(device)))


def _folder(device: Device) -> Path:
    return home() / "queue" / f"{os.uname().nodename}-{device.key}"  # machines may share a home


def _tickets(folder: Path) -> list[Path]:
    live = []
    for ticket in folder.glob("*.ticket"):
        if locks.is_held(ticket):
            live.append(ticket)
        else:
            ticket.unlink(missing_ok=True)
    return live
