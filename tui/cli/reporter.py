"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import os
import shutil
import sys
import time
from contextlib import suppress

from tui.plain import printable

BAR = 20
SECONDS_BETWEEN = {True: 0.1, False: 5.0}  # by whether a terminal shows it


class Reporter:
    """A `backend.progress.Progress`. Use it in a `with` block, which clears the bar."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._stage, self._shown = "", 0.0

    def __call__(self, stage: str, done: float | None, detail: str = "") -> None:
        now = time.monotonic()
        if stage == self._stage and now - self._shown < SECONDS_BETWEEN[self._terminal]:
            return
        self._stage, self._shown = stage, now
        bar = "" if done is None or not self._terminal else f"[{'#' * round(done * BAR):-<{BAR}}]"
        line = printable("  ".join(filter(None, [stage, bar, "" if done is None else f"{done:.0%}", detail])))
        self._write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K" if self._terminal else f"{line}\n")

    def say(self, line: str) -> None:
        self.clear()
        self._write(printable(line) + "\n")

    def clear(self) -> None:
        if self._terminal:
            self._write("\r\x1b[K")

    def __enter__(self) -> "Reporter":
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def _write(self, text: str) -> None:
        with suppress(OSError):  # the terminal is gone, and the work goes on
            sys.stderr.write(text)
            sys.stderr.flush()
