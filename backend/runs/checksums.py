"""Whether a run's files are still as they were written. This module is light."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

from sentilab.backend.errors import Damaged


class Checksum(TypedDict):
    sha256: str
    size: int
    modified: int  # nanoseconds since the epoch


def of_file(path: Path) -> Checksum:
    status = path.stat()
    return Checksum(sha256=_sha256(path, status.st_ctime_ns), size=status.st_size, modified=status.st_mtime_ns)


def verify(path: Path, checksum: Checksum) -> None:
    """Raises Damaged. It reads the file only if its time has changed: loading checks the content in any case."""
    status = path.stat()
    if status.st_size != checksum["size"]:
        raise Damaged(f"it has {status.st_size:,} bytes, and had {checksum['size']:,}")
    if status.st_mtime_ns != checksum["modified"] and _sha256(path, status.st_ctime_ns) != checksum["sha256"]:
        raise Damaged("it does not match its checksum")


def verify_length(path: Path) -> None:
    """For a safetensors file without a checksum: whether it is as long as its header says."""
    size = path.stat().st_size
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(min(header_size, size)))
    ends = [tensor["data_offsets"][1] for name, tensor in header.items() if name != "__metadata__"]
    if size != (expected := 8 + header_size + max(ends)):
        raise Damaged(f"it has {size:,} bytes, and had {expected:,}")


@lru_cache(1024)
def _sha256(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
