"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import os
import sys
import threading
import time
from contextlib import suppress

from sentilab.tui.plain import printable

BAR_WIDTH = 12
SECONDS_BETWEEN_BARS = 0.1
SECONDS_TO_FIRST_LINE, SECONDS_BETWEEN_LINES = 1.5, 5.0  # quick work leaves no line in a log


class Reporter:
    """A `sentilab.backend.progress.Progress`. Use it in a `with` block, which clears the bar or ends the lines."""

    def __init__(self) -> None:
        self._bar = _Bar() if sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown") else None
        self._stage, self._shown, self._line = "", 0.0, ""
        self._ended = threading.Event()
        self._drawing = threading.Lock()  # any thread may report

    def __call__(self, stage: str, done: float | None, detail: str = "") -> None:
        now = time.monotonic()
        if stage == self._stage and now - self._shown < SECONDS_BETWEEN_BARS:
            return
        self._stage, self._shown = stage, now
        figures = printable("  ".join(filter(None, ["" if done is None else f"{done:.0%}", detail])))
        self._line = f"{printable(stage)}  {figures}".rstrip()
        with self._drawing:
            if self._bar and not self._ended.is_set():
                self._bar.show(printable(stage), done, figures)

    def say(self, line: str) -> None:
        self.clear()
        _write(printable(line) + "\n")

    def clear(self) -> None:
        with self._drawing:
            if self._bar:
                self._bar.clear()

    def __enter__(self) -> "Reporter":
        if not self._bar:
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
                _write(f"{logged}\n")


class _Bar:
    """One line on a terminal. Only its caller draws it, so a stalled terminal holds up no other thread."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn
        from rich.table import Column

        def text(field: str, column: Column) -> TextColumn:
            return TextColumn(f"{{task.fields[{field}]}}", markup=False, table_column=column)

        stage = text("stage", Column(no_wrap=True, overflow="crop"))
        figures = text("figures", Column(no_wrap=True, overflow="crop", ratio=1))  # takes the room that is left
        self._with_bar, self._without_bar = (stage, BarColumn(BAR_WIDTH), figures), (stage, figures)
        self._progress = Progress(
            console=Console(stderr=True, force_terminal=True, force_interactive=True),
            auto_refresh=False,
            transient=True,
            expand=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._progress.add_task("", total=1)
        self._gone = False

    def show(self, stage: str, done: float | None, figures: str) -> None:
        if self._gone:
            return
        progress = self._progress
        while ", " in figures and len(stage) + BAR_WIDTH + len(figures) + 2 > progress.console.width:
            figures = figures.rpartition(", ")[0]
        progress.columns = self._without_bar if done is None else self._with_bar
        progress.update(self._task, completed=done or 0, stage=stage, figures=figures)
        try:
            if progress.live.is_started:
                progress.refresh()
            else:
                progress.start()
                progress.console.show_cursor()  # or Ctrl+Z and a kill would leave the shell without one
        except OSError:
            self._gone = True  # the work goes on without its terminal

    def clear(self) -> None:
        with suppress(OSError):
            self._progress.stop()


def _write(text: str) -> None:
    with suppress(OSError):  # the terminal is gone, and the work goes on
        sys.stderr.write(text)
        sys.stderr.flush()
