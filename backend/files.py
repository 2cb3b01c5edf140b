"""Writing files so that a crash leaves the old content or the new, never a part."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

FORMAT = 2  # of stored runs and models


def user_path(name: str | os.PathLike[str]) -> Path:
    """With ~ expanded. Unlike `Path.expanduser`, it leaves an unknown user's name as it is, as a shell does."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def home() -> Path:
    """Where runs, journals and preferences are kept."""
    if chosen := os.environ.get("SENTILAB_HOME"):
        return user_path(chosen).absolute()
    from platformdirs import user_data_path

    return user_data_path("sentilab")


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as file:
        file.write(json.dumps(content, indent=1).encode() + b"\n")
