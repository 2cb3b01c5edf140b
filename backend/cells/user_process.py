"""Checks the cells in a user's file, in a process of its own.

So the file is read again each time, and it can print, seed torch, exit or hang without harm to the app or to a run.
"""

import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sentilab.backend.cells.case import NO_MISTAKE, Case
from sentilab.backend.cells.report import CheckReport
from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress, silent

MOST_BYTES = 1_000_000
MOST_SECONDS = 60
MOST_PRINTED = 4000  # characters


class CheckOutput(NamedTuple):
    reports: list[CheckReport]
    printed: str = ""  # the start of what the file printed


def python_file(file: str | Path) -> Path:
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise UserError(f"There is no file '{file}'. Name a Python file that defines rnn_cell, lstm_cell or gru_cell.")
    if path.suffix.lower() != ".py" or path.stat().st_size > MOST_BYTES:
        raise UserError(f"'{file}' is not a Python file. Name a .py file of at most {MOST_BYTES:,} bytes.")
    return path


def check_file(
    file: str | Path, cases: list[Case], progress: Progress = silent, most: int | None = None
) -> CheckOutput:
    """A report for each case whose cell the file defines, or for the first `most` of them."""
    path = python_file(file)
    if any(case.mistake != NO_MISTAKE for case in cases):
        raise UserError("Mistakes are planted in the built-in cells only. Choose a mistake or a file, not both.")

    with tempfile.TemporaryDirectory() as folder:
        request, response, output = (Path(folder, name) for name in ("request", "response", "output"))
        request.write_bytes(pickle.dumps((path, cases, most, MOST_SECONDS)))
        start = f"from {__name__} import _child_main; _child_main({str(request)!r}, {str(response)!r})"
        with output.open("wb") as sink:
            status = _wait([sys.executable, "-PBu", "-Xutf8", "-c", start], sink.fileno(), path.name, progress)
        with output.open(encoding="utf-8", errors="replace") as source:
            printed = source.read(MOST_PRINTED).rstrip()
        died = f"{path.name} ended its process with status {status}. Keep to plain torch calls."
        found = pickle.loads(response.read_bytes()) if response.exists() else died
    if isinstance(found, str):
        raise UserError(f"{found}\n\nIt printed:\n{printed}" if printed else found)
    return CheckOutput(found, printed)


def _wait(command: list[str], output: int, name: str, progress: Progress) -> int:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as child:
        try:
            while child.poll() is None:
                progress(f"Checking {name}", None)
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.05)
        finally:
            child.kill()
    return child.returncode


def _child_main(request: str, response: str) -> None:
    """The child's side. It answers with the reports, or with a message."""
    from sentilab.backend.cells.user_cell import check_cells

    path, cases, most, seconds = pickle.loads(Path(request).read_bytes())

    def give_up(*_: object) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # if the file catches this one, the next ends the process
        signal.alarm(5)
        raise UserError(f"It was still running after {seconds} s. Look for an endless loop, or choose smaller sizes.")

    sys.path.append(str(path.parent))  # the file may import its neighbours
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        found: list[CheckReport] | str = check_cells(path, cases, most)
    except UserError as error:
        found = str(error)
    Path(response).write_bytes(pickle.dumps(found))
