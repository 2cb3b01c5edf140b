"""A file's content, whether it is plain, compressed or in a zip archive."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from sentilab.backend.errors import UserError
from sentilab.backend.io.readers.base import ReadOptions

Entry = Path | zipfile.Path  # a file or a folder
BLOCK_BYTES = 1 << 21
SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_MAGIC = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9](1AY|\x17rE)", "xz": rb"\xfd7zXZ", "zstd": rb"\x28\xb5\x2f\xfd"}


def size_of(entry: Entry) -> int:
    return entry.stat().st_size if isinstance(entry, Path) else entry.root.getinfo(entry.at).file_size


def archive(path: Path) -> zipfile.Path | None:
    """The top of a zip archive, unless the file is none or is a workbook."""
    with path.open("rb") as file:
        if file.read(2) != b"PK" or not zipfile.is_zipfile(file):
            return None
    with reporting_damage(path.name):
        top = zipfile.Path(path)
    return None if (top / "[Content_Types].xml").exists() or (top / "mimetype").exists() else top


class Unpacked:
    def __init__(self, entry: Entry, options: ReadOptions) -> None:
        self.entry, self.name, self.options, self._size = entry, entry.name, options, size_of(entry)
        options.check_size(self.name, self._size)
        with reporting_damage(self.name), entry.open("rb") as file:
            start = file.read(8)
        self.compression = next((kind for kind, magic in _MAGIC.items() if re.match(magic, start)), None)
        self.magic = next(self.blocks(size=8), b"")
        name = Path(self.name.lower())
        self.suffix = Path(name.stem).suffix if name.suffix in SUFFIXES else name.suffix

    def blocks(self, stage: str | None = None, size: int = 0) -> Iterator[bytes]:
        """With progress under a `stage`."""
        with ExitStack() as stack:
            with reporting_damage(self.name):
                file = stack.enter_context(self.entry.open("rb"))
            content, total = self._decompressing(file), 0
            while True:
                with reporting_damage(self.name):
                    block = content.read(size or BLOCK_BYTES)
                if not block:
                    return
                self.options.check_size(self.name, total := total + len(block))
                if stage or total > BLOCK_BYTES:
                    self.options.progress(stage or f"Checking {self.name}", file.tell() / self._size)
                yield block

    def whole(self) -> bytes:
        blocks, size = [], 0
        for block in self.blocks(f"Reading {self.name}"):
            self.options.check_size(self.name, size := size + len(block), whole=True)
            blocks.append(block)
        return b"".join(blocks)

    def random_access(self) -> pa.Buffer:
        """A plain file is only mapped."""
        if isinstance(self.entry, Path) and not self.compression:
            with pa.memory_map(str(self.entry)) as file:
                return file.read_buffer()
        return pa.py_buffer(self.whole())

    def _decompressing(self, file: IO[bytes]) -> IO[bytes]:
        if self.compression == "xz":  # which Arrow lacks
            return lzma.open(file)
        return pa.CompressedInputStream(pa.PythonFile(file, "r"), self.compression) if self.compression else file


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if getattr(error, "errno", None):  # the system's own refusal
            raise
        raise UserError(f"{name} is damaged or cut short ({error}). Copy it again.") from None
    except RuntimeError as error:  # a password, or an unknown method
        raise UserError(f"{name} cannot be unpacked ({error}). Unpack it yourself first.") from None
