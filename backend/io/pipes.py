"""Input that can be read only once. Light to import."""

import codecs
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from sentilab.backend.errors import UserError
from sentilab.backend.io.decoding import encoding_of, is_plain, shown
from sentilab.backend.progress import Progress, silent

STANDARD_INPUT = ("-", "/dev/stdin")
_READ_BYTES = 1 << 22


def arriving_lines(descriptor: int, encoding: str | None = None) -> Iterator[list[str]]:
    """As many whole lines as have arrived: one at a time from a slow pipe, thousands from a fast one."""
    decoder, rest, done = None, "", 0
    for data in chain(_line_by_line(descriptor), [b""]):
        if decoder is None and (encoding or not is_plain(data)):
            whole_lines = data[: data.rfind(b"\n") + 1] or data
            encoding = encoding or encoding_of([whole_lines], "Standard input")
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            *lines, rest = (rest + (decoder.decode(data, final=not data) if decoder else data.decode())).split("\n")
        except UnicodeDecodeError as error:
            line = done + error.object.count(b"\n", 0, error.start) + 1
            raise UserError(
                f"Line {line:,} of standard input is not {shown(encoding or '')}. Name its --encoding."
            ) from None
        done += len(lines)
        if lines := lines if data else [*lines, *filter(None, [rest])]:
            yield [line.removeprefix("\ufeff").removesuffix("\r") for line in lines]


def _line_by_line(descriptor: int) -> Iterator[bytes]:
    """What has arrived, each time that it holds a line end."""
    pending = bytearray()
    while arrived := os.read(descriptor, _READ_BYTES):
        pending += arrived
        if b"\n" in arrived:
            yield bytes(pending)
            pending.clear()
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
