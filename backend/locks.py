"""Signs that a process is still at work.

A file lock is exact, since the kernel frees it when its holder dies. But on GPFS, and on Lustre with `localflock`, only
its own host sees it, and some file systems have none. A lease, a file that its holder keeps touching, shows everywhere.
"""

import errno
import fcntl
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

RENEWAL_SECONDS = 1.0
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def lock(descriptor: int, operation: int = fcntl.LOCK_EX) -> bool:
    """`flock`, or False if the file system has no locks."""
    try:
        fcntl.flock(descriptor, operation)
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        return False
    return True


def acquire(path: Path) -> int | None:
    """The descriptor that holds the lock until it is closed, or None if another holds it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    for _ in range(20):  # `is_held` takes the lock for an instant
        try:
            lock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            time.sleep(0.01)
    os.close(descriptor)
    return None


def is_held(path: Path) -> bool | None:
    """None if the file system has no locks."""
    try:
        with path.open("rb") as file:
            return False if lock(file.fileno(), fcntl.LOCK_SH | fcntl.LOCK_NB) else None
    except BlockingIOError:
        return True
    except OSError:
        return False


class Lease:
    """Renews a file's time of change from a thread, wherever the file is moved, until it is closed."""

    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._closed = threading.Event()
        self._renewing = threading.Thread(target=self._renew, name="Renewing a lease", daemon=True)
        self._renewing.start()

    def close(self) -> None:
        self._closed.set()
        self._renewing.join()
        with suppress(OSError):  # on NFS, if another host has removed the file
            os.close(self.descriptor)

    def _renew(self) -> None:
        while not self._closed.wait(RENEWAL_SECONDS):
            with suppress(OSError):
                os.utime(self.descriptor)


def renewed(path: Path) -> float | None:
    """When a lease was last renewed, or None if it is gone. NFS gives a cached time unless the file is opened."""
    try:
        with path.open("rb") as file:
            return os.fstat(file.fileno()).st_mtime
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ESTALE):
            raise
        return None
