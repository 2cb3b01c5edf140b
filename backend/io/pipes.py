"""Input that can be read only once. Light to import."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress, silent

STANDARD_INPUT = ("-", "/dev/stdin")
_READ_BYTES = 1 << 22


def arriving_lines(descriptor: int) -> Iterator[list[str]]:
    """As many whole lines as have arrived: one at a time from a slow pipe, thousands from a fast one."""
    done = 0
    for data in _whole_lines(descriptor):
        try:
            text = data.replace(b"\0", b"\xff").decode("utf-8-sig")  # UTF-16 may be valid UTF-8, but for its zeros
        except UnicodeDecodeError as error:
            line = done + error.object.count(b"\n", 0, error.start) + 1
            raise UserError(
                f"Line {line:,} of standard input is not UTF-8 text. "
                "Add `--file -`, which also reads UTF-16, Windows-1252 and every format of table."
            ) from None
        lines = [line.removesuffix("\r") for line in text.split("\n")]
        done += len(lines)
        yield lines


def _whole_lines(descriptor: int) -> Iterator[bytes]:
    pending = bytearray()
    while arrived := os.read(descriptor, _READ_BYTES):
        whole, newline, rest = arrived.rpartition(b"\n")
        if newline:
            yield bytes(pending + whole)
            pending.clear()
        pending += rest
    if pending:
        yield bytes(pending)


@contextmanager
def rereadable(name: str, progress: Progress = silent) -> Iterator[str]:
    """The name itself, or for a pipe that of a temporary copy: readers look at a file more than once."""
    standard = name in STANDARD_INPUT
    if not standard and not Path(name).is_fifo():
        yield name
        return
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="sentilab-") as folder:
        copy = Path(folder) / ("standard input" if standard else f"pipe {Path(name).name}")
        progress(f"Waiting for the end of {copy.name}", None)
        with open(sys.stdin.fileno() if standard else name, "rb", closefd=not standard) as pipe, copy.open("wb") as out:
            out.writelines(iter(lambda: pipe.read(_READ_BYTES), b""))
        yield str(copy)
