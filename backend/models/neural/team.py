"""Processes that work on one model together, through torch.distributed.

The leader runs the fit as if it were alone, and hands out shares of its heavy steps. The others only serve it, so they
need neither the data nor the run's folder, and cannot drift from its decisions. Requests travel over gloo, and
gradients over NCCL if the devices are cards.
"""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from sentilab.backend.cpus import thread_count
from sentilab.backend.errors import ProcessLost, UserError, describe
from sentilab.backend.models.neural.gpus import free_memory
from sentilab.backend.models.neural.threads import torch_threads

Share = TypeVar("Share")
Answer = TypeVar("Answer")
TIMEOUT = timedelta(minutes=30)  # for a step that all are working on
IDLE_TIMEOUT = timedelta(days=365)  # for the leader's next request, which a pause or a queue can hold up
FAILURE = "failure"  # in the store: why a helper ended
LOST_PEER = re.compile(r"gloo|NCCL|Connection (closed|reset)", re.IGNORECASE)


class Member:
    """One process of a team."""

    def __init__(self, store: dist.Store, rank: int, size: int) -> None:
        timeout = IDLE_TIMEOUT if rank else TIMEOUT
        dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=timeout)
        self.store, self.rank, self.size = store, rank, size
        self.device = "cpu"
        self.group: dist.ProcessGroup | None = None  # for tensors on the devices
        self.kept: Any = None  # from one request to the next

    def serve(self) -> None:
        """Do what the leader asks, until it dismisses the team."""
        try:
            with torch_threads(thread_count()), _noticing_losses(self.store):
                while True:
                    request: list[Any] = [None, None]
                    dist.broadcast_object_list(request, src=0)
                    work, shares = request
                    if work is None:
                        return
                    work(self, shares[self.rank])
        except ProcessLost:
            raise
        except Exception as error:
            self.store.set(FAILURE, describe(error))
            raise


class Team:
    """As its leader sees it. `work` must be a module's function, since it is pickled with the shares."""

    def __init__(self, store: dist.Store, size: int) -> None:
        if dist.is_initialized():
            raise UserError("This process is in a torch.distributed group already. Train on one device here.")
        self.size, self.own = size, Member(store, 0, size)
        self._is_whole = True  # and not in the middle of a request
        self._closing = threading.Lock()

    def tell(self, work: Callable[[Member, Share], Answer], shares: Sequence[Share]) -> Answer:
        """Each process works on its share. Returns the leader's answer, without waiting for the others."""
        if not self._is_whole:
            raise ProcessLost
        self._is_whole = False
        with _noticing_losses(self.own.store):
            dist.broadcast_object_list([work, shares], src=0)
            answer = work(self.own, shares[0])
        self._is_whole = True
        return answer

    def ask(self, work: Callable[[Member, Share], Answer], shares: Sequence[Share]) -> list[Answer]:
        """The same, with everyone's answer."""
        return self.tell(partial(_gathered, work), shares)

    def map(self, work: Callable[[Member, list[Share]], list[Answer]], items: list[Share]) -> list[Answer]:
        """The processes take turns at the items, so that each is worked on once. The answers are in their order."""
        found = self.ask(work, [items[rank :: self.size] for rank in range(self.size)])
        return [found[number % self.size][number // self.size] for number in range(len(items))]

    def seat(self, devices: list[str]) -> None:
        self.tell(_take_seat, devices)

    def rest(self) -> None:
        """Each process drops what it has kept, and frees its device's memory."""
        with suppress(ProcessLost):
            self.tell(_rest, [None] * self.size)

    def dismiss(self) -> None:
        if self._is_whole:
            with suppress(ProcessLost), _noticing_losses(self.own.store):
                dist.broadcast_object_list([None, None], src=0)

    def abort(self) -> None:
        """From any thread: end the leader's waiting for other cards."""
        with self._closing:
            if self.own.group and self.own.device != "cpu":
                self.own.group.abort()
            self.own.group = None

    def close(self) -> None:
        self.abort()
        self._is_whole, self.own.kept = False, None
        dist.destroy_process_group()


@contextmanager
def _noticing_losses(store: dist.Store) -> Iterator[None]:
    """gloo reports a lost connection as a plain RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        if not LOST_PEER.search(str(error)):
            raise
        cause = ""
        with suppress(RuntimeError):  # the store may be gone too
            cause = store.get(FAILURE).decode() if store.check([FAILURE]) else ""
        raise ProcessLost(cause) from error


def _gathered(work: Callable[[Member, Share], Answer], member: Member, share: Share) -> list[Answer]:
    answers: list[Any] = [None] * member.size
    dist.gather_object(work(member, share), None if member.rank else answers, dst=0)
    return answers


def _take_seat(member: Member, device: str) -> None:
    member.device = device
    if device != "cpu":
        torch.cuda.set_device(device)
    member.group = member.group or dist.new_group(backend="gloo" if device == "cpu" else "nccl", timeout=TIMEOUT)


def _rest(member: Member, _: None) -> None:
    member.kept = None
    free_memory(member.device)
