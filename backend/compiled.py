"""Numba, as every kernel here uses it."""

import hashlib
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from platformdirs import user_cache_path

from sentilab.backend.progress import Progress

Function = TypeVar("Function", bound=Callable[..., Any])
PACKAGE = Path(__file__).parent
KEEP_SECONDS = 7 * 24 * 3600  # for the caches of other versions, which another process may still use

_configuring = threading.Lock()  # modules are imported on several threads


def kernel(function: Function) -> Function:
    """Compile on first use, cache the machine code, and run without the GIL."""
    with _configuring:
        folder, usual = _cache_folder(), numba.config.CACHE_DIR
        numba.config.CACHE_DIR = folder or usual  # the decorator reads it; other Numba code keeps its own cache
        try:
            return numba.njit(
                function, cache=folder is not None, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}
            )
        finally:
            numba.config.CACHE_DIR = usual


@cache
def _cache_folder() -> str | None:
    """A folder for this version of the package's source, in the first place that can be written.

    Numba notices changes to a kernel's own file only, yet compiles in the kernels and constants that it imports.
    """
    version = _source_digest()
    for place in filter(None, [numba.config.CACHE_DIR, PACKAGE / "__pycache__", user_cache_path("sentilab")]):
        folder = Path(place, "sentilab-kernels", version)
        with suppress(OSError):
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                _remove_old_caches(folder.parent)
            tempfile.TemporaryFile(dir=folder).close()
            return str(folder)
    return None


def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("[!.]*.py")):  # an editor's lock files begin with a dot
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _remove_old_caches(parent: Path) -> None:
    for folder in parent.iterdir():
        with suppress(FileNotFoundError):  # another process was quicker
            if time.time() - folder.stat().st_mtime > KEEP_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def announcing_compilation(progress: Progress) -> Iterator[None]:
    """Say so when a kernel has to be compiled, which takes a second or so."""

    class Announcer(event.Listener):
        def on_start(self, started: Any) -> None:
            progress("Compiling (first use only)", None)

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
