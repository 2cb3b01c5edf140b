"""A program on a real pseudo-terminal."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from typing import Self

ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$]*[A-Za-z]")
SENTILAB = ("-m", "sentilab")


class Terminal:
    """Runs Python with these arguments. Unless `controlling`, closing the terminal sends no signal, as under setsid."""

    def __init__(self, *arguments: str, controlling: bool = True, **environment: str) -> None:
        self._master, slave = os.openpty()
        self.resize(120, 40)
        inherited = {key: value for key, value in os.environ.items() if key not in ("NO_COLOR", "COLUMNS", "LINES")}
        self.output, self.started = b"", time.perf_counter()
        self.process = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env={**inherited, "TERM": "xterm-256color", "COLORTERM": "truecolor", **environment},
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None,
        )
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self.hang_up()

    def hang_up(self) -> None:
        if self._master >= 0:
            os.close(self._master)
            self._master = -1

    def resize(self, columns: int, lines: int) -> None:
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def read(self, seconds: float) -> int:
        """Take in the output of so many seconds, and return its size in bytes."""
        start, end = len(self.output), time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._take(left)
        return len(self.output) - start

    def expect(self, text: str, keys: str = "", since: int | None = None, patience: float = 60) -> float:
        """Type `keys`, and return the seconds until `text` is drawn anew, or anywhere from byte `since` on."""
        since, start = len(self.output) if since is None else since, time.perf_counter()
        os.write(self._master, keys.encode())
        while text not in self.text(since):
            if time.perf_counter() - start > patience or (not self._take(0.2) and self.process.poll() is not None):
                raise TimeoutError(f"{text!r} did not appear in: {self.text(since)[-2000:]}")
        return time.perf_counter() - start

    def text(self, since: int = 0) -> str:
        return ESCAPES.sub("", self.output[since:].decode(errors="replace"))

    def _take(self, seconds: float) -> bool:
        if select.select([self._master], [], [], seconds)[0]:
            with suppress(OSError):  # the program has ended
                self.output += os.read(self._master, 1 << 16)
                return True
        return False
