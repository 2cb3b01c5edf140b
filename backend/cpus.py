"""The processors that this process may use."""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")
MOST_THREADS = 8  # these models are small: more threads only wait for each other


def allowed_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


@cache
def usable_cpus() -> int:
    """The least of the affinity mask, the container's quota and OMP_NUM_THREADS."""
    limits = [len(allowed_cores())]
    if (cgroup := Path("/sys/fs/cgroup/cpu.max")).exists():
        quota, period = cgroup.read_text().split()
        if quota != "max":
            limits.append(math.ceil(int(quota) / int(period)))
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        limits.append(int(asked))
    return max(1, min(limits))


def thread_count() -> int:
    return min(usable_cpus(), MOST_THREADS)


def tune_libraries() -> None:
    """Call before numpy or torch is imported."""
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # on a busy machine, OpenMP's long default spin is ruinous
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy gets no large jobs, and its idle threads spin too
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages for torch: an LSTM's workspace is new each step


def give_way() -> None:
    """Let this thread, and those that it starts, yield to the interface. Only Linux has a priority for each thread."""
    if sys.platform == "linux":
        os.nice(10)


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made on a thread while the consumer has the one before. The first is begun at once."""
    handed: Queue[list[Item] | BaseException] = Queue()

    def make() -> None:
        try:
            for item in items:
                handed.put([item])
                handed.join()
            handed.put([])
        except BaseException as error:
            handed.put(error)

    def results() -> Iterator[Item]:
        while arrived := handed.get():
            handed.task_done()
            if isinstance(arrived, BaseException):
                raise arrived
            yield arrived[0]

    Thread(target=make, daemon=True).start()  # it may be waiting for input when Ctrl+C ends the process
    return results()


def in_parallel(work: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """`map` on threads, in order, and only a little ahead of its consumer so that memory stays flat."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:  # not worth a thread
        yield from map(work, first)
        return
    with ThreadPoolExecutor(thread_count()) as pool:
        pending: deque[Future[Answer]] = deque()
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > thread_count():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@cache
def has_bf16() -> bool:
    """Whether the processor multiplies bfloat16 itself. Emulating it is slower than float32."""
    info = Path("/proc/cpuinfo")
    return info.exists() and not {"avx512_bf16", "amx_bf16"}.isdisjoint(info.read_text().split())
