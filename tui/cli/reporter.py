"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import os
import shutil
import sys
import threading
import time
from contextlib import suppress

from tui.plain import printable

BAR = 20
SECONDS_BETWEEN_BARS = 0.1
SECONDS_TO_FIRST_LINE, SECONDS_BETWEEN_LINES = 1.5, 5.0  # quick work leaves no line in a log


class Reporter:
    """A `backend.progress.Progress`. Use it in a `with` block, which clears the bar or ends the lines."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._stage, self._shown, self._line = "", 0.0, ""
        self._ended = threading.Event()

    def __call__(self, stage: str, done: float | None, detail: str = "") -> None:
        now = time.monotonic()
        if self._ended.is_set() or (stage == self._stage and now - self._shown < SECONDS_BETWEEN_BARS):
            return
        self._stage, self._shown = stage, now
        bar = "" if done is None or not self._terminal else f"[{'#' * round(done * BAR):-<{BAR}}]"
        self._line = printable("  ".join(filter(None, [stage, bar, "" if done is None else f"{done:.0%}", detail])))
        if self._terminal:
            self._write(f"\r{self._line[: shutil.get_terminal_size().columns - 1]}\x1b[K")

    def say(self, line: str) -> None:
        self.clear()
        self._write(printable(line) + "\n")

    def clear(self) -> None:
        if self._terminal:
            self._write("\r\x1b[K")

    def __enter__(self) -> "Reporter":
        if not self._terminal:
            threading.Thread(target=self._log).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        self.clear()

    def _log(self) -> None:
        seconds, logged = SECONDS_TO_FIRST_LINE, ""
        while not self._ended.wait(seconds):
            if self._line != logged:
                seconds, logged = SECONDS_BETWEEN_LINES, self._line
                self._write(f"{logged}\n")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # the terminal is gone, and the work goes on
            sys.stderr.write(text)
            sys.stderr.flush()
