"""Numba, as every kernel here uses it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
from numba.core import event

from backend.progress import Progress

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and run without the GIL. Numba caches beside the source or, failing that, per user."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)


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
