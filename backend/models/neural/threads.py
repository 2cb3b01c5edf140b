"""The CPU threads on which a network runs.

Left to itself, torch shares out each time step of a recurrent layer, and its threads meet several times in those few
microseconds. That can be slower than one thread. Two workers that each take half of a batch meet once a batch.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import torch

from sentilab.backend.cpus import in_parallel, thread_count, usable_cpus


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    _configure(count)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(min(before, usable_cpus()))


@contextmanager
def data_parallel(wanted: bool) -> Iterator[Executor | None]:
    """Two workers that share the processors, while the caller may use them all; or else one thread and None."""
    threads = thread_count() if wanted else 1
    with torch_threads(threads), ThreadPoolExecutor(2, initializer=_configure, initargs=(threads // 2,)) as workers:
        yield workers if threads > 1 else None


def side_by_side(work: Callable[[int], torch.Tensor], count: int) -> list[torch.Tensor]:
    """For batches that do not depend on each other: each has a thread to itself."""

    def alone(number: int) -> torch.Tensor:
        _configure(1)
        return work(number)

    with torch_threads(1):
        return list(in_parallel(alone, range(count)))


def _configure(threads: int) -> None:
    """Both settings hold for the calling thread alone."""
    torch.set_flush_denormal(True)  # vanishing gradients are denormal, and slow
    torch.get_num_threads()  # a thread's first use of torch would undo the next line
    torch.set_num_threads(threads)
