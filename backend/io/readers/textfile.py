"""A text file of any encoding, as blocks of UTF-8."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

import numpy as np
import pyarrow as pa

from sentilab.backend.errors import UserError
from sentilab.backend.io import decoding
from sentilab.backend.io.readers.unpacking import Unpacked

HEAD_BYTES = 1 << 20  # from which the format, dialect and header are told
MAX_ROW_BYTES = 64 * 10**6
_UNDECODABLE = "sentilab-undecodable"  # such bytes become a surrogate, and so invalid UTF-8, whose line `blocks` names
codecs.register_error(_UNDECODABLE, lambda error: ("\udcff", error.end))


def lines_of(block: bytes) -> Iterator[str]:
    """Lines with their ends. Unlike `str.splitlines`, this does not break at U+0085 or U+2028."""
    return io.StringIO(block.decode(), newline="")


class TextFile:
    def __init__(self, content: Unpacked) -> None:
        self.content, self.name, self.suffix, self.options = content, content.name, content.suffix, content.options
        of_lines = takewhile(lambda block: len(block) <= MAX_ROW_BYTES, _whole_lines(content.blocks()))
        self.encoding = decoding.encoding_of(of_lines, self.name, self.options.layout.encoding, self.options.is_further)
        self.head = next(content.blocks(size=HEAD_BYTES), b"").decode(self.encoding, "ignore").removeprefix("\ufeff")
        if not self.head.strip():
            raise UserError(f"{self.name} is empty. Choose a file that holds texts.")

    def described(self, kind: str) -> str:
        return ", ".join(filter(None, [kind, decoding.shown(self.encoding), self.content.compression]))

    def head_lines(self) -> Iterator[str]:
        return io.StringIO(self.head, newline="")

    def blocks(self, start: int = 0, report: bool = False, checked: bool = True) -> Iterator[bytes]:
        """Without a byte order mark, cut only at line ends, from offset `start`."""
        parts, offset = self.content.blocks(f"Reading {self.name}" if report else None), 0
        if self.encoding not in ("utf-8", "utf-8-sig"):
            texts = codecs.iterdecode(parts, self.encoding, _UNDECODABLE)
            parts = (text.encode(errors="surrogatepass") for text in texts)
        for block in _whole_lines(chain([next(parts, b"").removeprefix(codecs.BOM_UTF8)], parts)):
            if checked and len(block) > MAX_ROW_BYTES:
                raise self.too_long(offset)
            if checked and not _is_utf8(block):
                good = next(n for n, line in enumerate(block.splitlines()) if not _is_utf8(line))
                raise self._undecodable(self.line_at(offset) + good)
            if wanted := block[max(start - offset, 0) :]:
                yield wanted
            offset += len(block)

    def read(self) -> str:
        """All of the text at once, however long its lines."""
        try:
            return self.content.whole().decode(self.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise self._undecodable(error.object.count(b"\n", 0, error.start) + 1) from None

    def lines(self, report: bool = False) -> Iterator[str]:
        return chain.from_iterable(map(lines_of, self.blocks(report=report)))

    def line_at(self, offset: int) -> int:
        """The number of the line that holds this byte of `blocks()`."""
        line, blocks = 1, self.blocks(checked=False)
        while offset > 0:
            before = (block := next(blocks))[:offset]
            line, offset = line + before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n"), offset - len(block)
        return line

    def filled_line(self, row: int) -> str:
        """Where a row is, in a format that has one on each line that is not blank."""
        filled = (number for number, line in enumerate(self.lines(), 1) if not line.isspace())
        return f"line {next(islice(filled, row, None)):,}"

    def error(self, line: int, problem: str, kind: type[UserError] = UserError) -> UserError:
        return kind(f"{self.name}, line {line:,}: {problem}")

    def too_long(self, offset: int) -> UserError:
        problem = f"this row is longer than the limit of {MAX_ROW_BYTES / 1e6:g} MB. Put each text on its own row."
        return self.error(self.line_at(offset), problem)

    def _undecodable(self, line: int) -> UserError:
        problem = f"these bytes are not {decoding.shown(self.encoding)}. Mend them, or name the file's --encoding."
        return self.error(line, problem)


def _whole_lines(parts: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut at line ends. A line that is too long comes alone, and in part."""
    rest, size = list[bytes](), 0
    for part in parts:
        if cut := part.rfind(b"\n") + 1 or part.rfind(b"\r", 0, -1) + 1:  # a last CR may be half of a line end
            yield b"".join([*rest, memoryview(part)[:cut]])
            rest, size = [], 0
        rest.append(part[cut:])
        if (size := size + len(rest[-1])) > MAX_ROW_BYTES:
            break
    if size:
        yield b"".join(rest)


def _is_utf8(block: bytes) -> bool:
    """Arrow checks several times faster than Python decodes."""
    offsets = pa.py_buffer(np.array([0, len(block)], np.int32))
    try:
        pa.StringArray.from_buffers(1, offsets, pa.py_buffer(block)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
