"""A text file of any usual encoding, plain or gzipped, as blocks of UTF-8."""

import codecs
import io
import re
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from sentilab.backend.errors import UserError
from sentilab.backend.io.readers.base import ReadOptions

BLOCK_BYTES = 1 << 21
HEAD_BYTES = 1 << 20  # from which the format, dialect and header are told
SAMPLE_BYTES = 1 << 16
MAX_ROW_BYTES = 64 * 10**6
_UNREADABLE = "these bytes are binary, or in another encoding than the rest. Save the file as UTF-8."


def encoding_of(sample: bytes, origin: str) -> str:
    """The encoding of a file, from the first part of it that is not plain ASCII."""
    if sample.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return "utf_16"
    text, _ = codecs.utf_8_decode(sample, "replace", len(sample) != SAMPLE_BYTES)  # A sample may end in mid-character.
    wide = sample.count(0) > max(1, len(sample) / 50)
    invalid = text.count("\ufffd") - sample.count("\ufffd".encode())
    if 2 * invalid <= len(text) - len(text.encode("ascii", "ignore")) and not wide:
        return "utf_8"  # even if a few bytes are not: that is damage to report, not another encoding
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=["utf_16_le", "utf_16_be"] if wide else ["cp1252"]).best()
    if match is None:
        raise UserError(
            f"{origin} is a binary file, or text in an encoding other than UTF-8, UTF-16 or Windows-1252. "
            "Unpack it if it is compressed, or else save it as UTF-8 CSV."
        )
    return match.encoding


def lines_of(block: bytes) -> Iterator[str]:
    """Lines with their ends. Unlike `str.splitlines`, this does not break at U+0085 or U+2028."""
    return io.StringIO(block.decode(), newline="")


def count_lines(block: bytes) -> int:
    return block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")


def _is_utf8(block: bytes) -> bool:
    """Arrow checks several times faster than Python decodes."""
    offsets = pa.py_buffer(np.array([0, len(block)], np.int32))
    try:
        pa.StringArray.from_buffers(1, offsets, pa.py_buffer(block)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


class TextFile:
    def __init__(self, path: Path, options: ReadOptions, gzipped: bool) -> None:
        self.path, self.name, self.options, self.gzipped = path, path.name, options, gzipped
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self.size = path.stat().st_size
        options.check_size(self.name, self.size)
        telling = next((raw for raw in self._raw(None, SAMPLE_BYTES) if not raw.isascii() or b"\0" in raw), b"")
        self.encoding = encoding_of(telling, self.name)
        self.head = next(self._raw(None, HEAD_BYTES), b"").decode(self.encoding, "ignore").removeprefix("\ufeff")
        if not self.head.strip():
            raise UserError(f"{self.name} is empty. Choose a file that holds texts.")

    def described(self, kind: str) -> str:
        encoding = {"utf_8": "UTF-8", "cp1252": "Windows-1252"}.get(self.encoding, "UTF-16")
        return f"{kind}, {encoding}{', gzipped' if self.gzipped else ''}"

    def head_lines(self) -> Iterator[str]:
        return (line[0] for line in re.finditer(r"[^\r\n]*(\r\n?|\n)|[^\r\n]+", self.head))

    def blocks(self, start: int = 0, report: bool = False, checked: bool = True) -> Iterator[bytes]:
        """UTF-8 without a byte order mark, cut only at line ends, from offset `start` of it."""
        rest, offset = b"", 0
        for data in chain(self._utf8(f"Reading {self.name}" if report else None), [None]):
            if data is None:
                block = rest
            else:  # A carriage return at the very end may be half of a line end.
                cut = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
                block, rest = (rest + memoryview(data)[:cut], data[cut:]) if cut else (b"", rest + data)
            if checked and not _is_utf8(block):
                good = next(n for n, line in enumerate(block.splitlines()) if not _is_utf8(line))
                raise self.error(self.line_at(offset) + good, _UNREADABLE)
            if wanted := block[max(start - offset, 0) :]:
                yield wanted
            offset += len(block)
            if len(rest) > MAX_ROW_BYTES:
                raise self.too_long(offset)

    def _utf8(self, stage: str | None) -> Iterator[bytes]:
        """Bytes that do not decode come out as invalid UTF-8, so that `blocks` can name their line."""
        parts = self._raw(stage)
        if self.encoding != "utf_8":
            errors = "surrogateescape" if self.encoding == "cp1252" else "surrogatepass"
            parts = (text.encode(errors="surrogatepass") for text in codecs.iterdecode(parts, self.encoding, errors))
        try:
            yield next(parts, b"").removeprefix(codecs.BOM_UTF8)
            yield from parts
        except UnicodeDecodeError:
            raise UserError(f"{self.name} is cut short in the middle of a character. Copy it again.") from None

    def read(self) -> str:
        """All of the text at once, however long its lines."""
        data = bytearray()
        for raw in self._raw(f"Reading {self.name}"):
            data += raw
            self.options.check_size(self.name, len(data), whole=True)
        return data.decode(self.encoding).removeprefix("\ufeff")

    def lines(self, report: bool = False) -> Iterator[str]:
        return chain.from_iterable(map(lines_of, self.blocks(report=report)))

    def line_at(self, offset: int) -> int:
        """The number of the line that holds this byte of `blocks()`."""
        line, blocks = 1, self.blocks(checked=False)
        while offset > 0:
            block = next(blocks)
            line, offset = line + count_lines(block[:offset]), offset - len(block)
        return line

    def filled_line(self, row: int) -> str:
        """Where a row is, in a format that has one on each line that is not blank."""
        filled = (number for number, line in enumerate(self.lines(), 1) if not line.isspace())
        return f"line {next(islice(filled, row, None)):,}"

    def error(self, line: int, problem: str) -> UserError:
        return UserError(f"{self.name}, line {line:,}: {problem}")

    def too_long(self, offset: int) -> UserError:
        problem = f"this row is longer than the limit of {MAX_ROW_BYTES / 1e6:g} MB. Put each text on its own row."
        return self.error(self.line_at(offset), problem)

    def _raw(self, stage: str | None, size: int = 0) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            read, total = file.read, 0
            if self.gzipped:
                import gzip

                read = gzip.GzipFile(fileobj=file).read
            while True:
                try:
                    raw = read(size or BLOCK_BYTES)
                except (EOFError, zlib.error, OSError) as error:
                    raise UserError(f"{self.name} is damaged or cut short ({error}). Copy it again.") from None
                if not raw:
                    return
                total += len(raw)
                self.options.check_size(self.name, total)
                if stage:
                    self.options.progress(stage, file.tell() / self.size)
                elif total > BLOCK_BYTES:
                    self.options.progress(f"Checking {self.name}", None)
                yield raw
