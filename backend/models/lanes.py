"""The threads on which a network's gradients are computed.

Left to itself, torch shares out each time step of a recurrent layer, and its threads meet several times in those few
microseconds. That can be slower than one thread. Two lanes that each take half of a batch meet once a batch.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import torch

from sentilab.backend.cpus import Answer, Item, thread_count, usable_cpus


class Lanes:
    """Two lanes that share the processors; a lone piece of work gets them all. Unless `wanted`, one is used."""

    def __init__(self, wanted: bool) -> None:
        self._threads = thread_count() if wanted else 1
        self.count = min(self._threads, 2)
        self._pool = ThreadPoolExecutor(self.count, initializer=_prepare, initargs=(self._threads // self.count,))

    def map(self, work: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
        return self._pool.map(work, items) if len(items) > 1 else map(work, items)

    def __enter__(self) -> Self:
        self._before = torch.get_num_threads()
        _prepare(self._threads)
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown()
        torch.set_flush_denormal(False)
        torch.set_num_threads(min(self._before, usable_cpus()))


def _prepare(threads: int) -> None:
    """Both settings hold for the calling thread alone."""
    torch.set_flush_denormal(True)  # vanishing gradients are denormal, and slow
    torch.get_num_threads()  # a thread's first use of torch would undo the next line
    torch.set_num_threads(threads)
