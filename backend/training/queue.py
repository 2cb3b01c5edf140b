"""One run at a time on each card or core of a host, first come first served (Lamport's bakery algorithm)."""

import json
import os
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from sentilab.backend import locks
from sentilab.backend.devices import Device
from sentilab.backend.files import home

SUSPENDED_AFTER = 8.0  # seconds in which a ticket is not renewed
SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(frozen=True)
class Ticket:
    number: int
    run: str
    needs: list[str]  # as `Device.keys`


class Turn:
    """A run's place in the queue. Its ticket is locked and leased, so a dead or suspended run holds nobody up."""

    def __init__(self, run: str, devices: Sequence[Device]) -> None:
        self._run, self._needs = run, {key for device in devices for key in device.keys}
        self._path = _folder() / f"{os.urandom(8).hex()}.ticket"
        self._lease: locks.Lease | None = None
        self._number = 0

    def enter(self) -> None:
        if self.is_lost():
            self.leave()
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lease = locks.Lease(self._path)
            locks.lock(self._lease.descriptor)
            self._number = time.time_ns()  # only now: while the ticket is blank, everyone waits for it
            os.write(
                self._lease.descriptor, json.dumps(asdict(Ticket(self._number, self._run, [*self._needs]))).encode()
            )

    def take(self, waiting: Callable[[str | None], None]) -> None:
        """Return when the devices are ours. `waiting` is told meanwhile which run has them, and may raise."""
        first_seen: dict[tuple[Path, float | None], float] = {}
        while True:
            self.enter()
            ahead = {path: ticket for path, ticket in _tickets() if self._is_behind(path, ticket)}
            if not ahead:
                return
            for path in ahead:
                since = first_seen.setdefault((path, locks.renewed(path)), time.monotonic())
                if time.monotonic() - since > SUSPENDED_AFTER:
                    path.unlink(missing_ok=True)
            first = min(filter(None, ahead.values()), key=lambda ticket: ticket.number, default=None)
            waiting(first.run if first else None)
            time.sleep(SECONDS_BETWEEN_LOOKS)

    def is_lost(self) -> bool:
        """Whether it has no place, as after it was suspended while another run waited."""
        return self._lease is None or not self._path.exists()

    def leave(self) -> None:
        if self._lease:
            self._lease.close()
            self._lease = None
            self._path.unlink(missing_ok=True)

    def _is_behind(self, path: Path, ticket: Ticket | None) -> bool:
        if ticket is None:
            return True
        return (ticket.number, path) < (self._number, self._path) and not self._needs.isdisjoint(ticket.needs)


def waiting_for(device: Device) -> int:
    """How many runs are on the device or queued for it."""
    return sum(not device.keys.isdisjoint(ticket.needs) for _, ticket in _tickets() if ticket)


def _folder() -> Path:
    return home() / "queue" / socket.gethostname()  # machines may share a home


def _tickets() -> Iterator[tuple[Path, Ticket | None]]:
    """None for one that is still blank. Those of dead runs are removed."""
    for path in _folder().glob("*.ticket"):
        try:
            ticket = Ticket(**json.loads(path.read_bytes()))
        except FileNotFoundError:
            continue
        except ValueError:
            yield path, None
            continue
        if locks.is_held(path) is False:
            path.unlink(missing_ok=True)
        else:
            yield path, ticket
