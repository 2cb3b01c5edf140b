"""A run has one owner at a time, on all the hosts that share its disk.

The owner holds the run's lock, and a lease whose name gives its host. On that host the lock decides. On the others,
and where there are no locks, the owner counts as alive until its lease expires.
"""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from sentilab.backend import locks
from sentilab.backend.errors import UserError

LOCK, LEASES = "lock", "owner.*"
EXPIRY_SECONDS = 60
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Ownership:
    def __init__(self, lock: int, lease: Path) -> None:
        self.lock, self.lease = lock, lease
        self._renewal = locks.Lease(lease)

    @classmethod
    def claim(cls, folder: Path) -> Self:
        """Each claimant shows its lease before it looks for others. Of two at once, at least one sees the other."""
        if (lock := locks.acquire(folder / LOCK)) is None:
            raise UserError(f"Run '{folder.name}' is in training. Stop it first, or let it finish.")
        try:
            ownership = cls(lock, folder / f"owner.{os.urandom(4).hex()}.{_machine()}")
        except OSError:
            os.close(lock)
            raise
        others = [lease for lease in folder.glob(LEASES) if lease != ownership.lease]
        if host := _live_host(folder, others, locks.renewed(ownership.lease) or time.time()):  # by the disk's clock
            ownership.release()
            raise UserError(
                f"Run '{folder.name}' is in training on {host}. Stop it first, or let it finish. "
                f"If its process has died, the run is free within {EXPIRY_SECONDS} seconds."
            )
        for lease in others:
            lease.unlink(missing_ok=True)
        return ownership

    def is_lost(self) -> bool:
        """Whether another host took the run while this process was suspended or cut off. It must then write nothing."""
        return locks.renewed(self.lease) is None

    def follow(self, folder: Path) -> None:
        """The run has been moved there."""
        self.lease = folder / self.lease.name

    def release(self) -> None:
        self.hand_over()
        with suppress(OSError):
            self.lease.unlink()

    def hand_over(self) -> None:
        """To a process that has inherited the lock, and goes on with the lease."""
        self._renewal.close()
        with suppress(OSError):
            os.close(self.lock)


def is_owned(folder: Path) -> bool:
    return bool(locks.is_held(folder / LOCK) or unseen_owner(folder))


def unseen_owner(folder: Path) -> str | None:
    """The host of a live owner whose lock does not show here."""
    with suppress(OSError):
        return _live_host(folder, [*folder.glob(LEASES)], time.time() - 1)  # a disk's clock may tick in seconds
    return None


def _live_host(folder: Path, leases: list[Path], now: float) -> str | None:
    for lease in leases:
        machine = lease.name.split(".", 2)[-1]
        lock_would_show = machine == _machine() and locks.is_held(folder / LOCK) is not None
        if not lock_would_show and now - (locks.renewed(lease) or 0) < EXPIRY_SECONDS:
            return machine.partition(".")[2]
    return None


def _machine() -> str:
    """With its kernel's boot id, since hosts can share a name."""
    return f"{BOOT_ID.read_text()[:8] if BOOT_ID.exists() else ''}.{socket.gethostname()}"
