"""Numba, as every kernel here uses it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from backend.progress import Progress

Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):
    """Numba's cache, beside the source or, where that is read-only, in the user's cache folder.

    Before it loads anything, Numba's own imports its whole compiler and SciPy, which takes longer than training on a
    small data set. Kernels that allocate nothing need neither.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile on first use, and run without the GIL. A kernel makes no arrays: its caller passes them in.

    The cache notices changes to a kernel's own file only, not to the kernels or constants that it imports.
    """
    compiled = numba.njit(nogil=True, _nrt=False, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    compiled._cache = _QuickCache(function)
    return compiled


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
