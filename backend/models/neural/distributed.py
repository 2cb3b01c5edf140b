"""A replica in each process of a team, kept alike by DistributedDataParallel.

A step's batch is the one that a single process would take, cut into shares. So the gradients, and with them the
settings and the checkpoints, do not depend on the number of processes.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from sentilab.backend.errors import ProcessLost
from sentilab.backend.models.neural.inference import PREDICTION_BATCH, Loader
from sentilab.backend.models.neural.replica import Objective, Part, Replica
from sentilab.backend.models.neural.team import Member, Team

MakeNetwork = Callable[[str], nn.Module]  # of the leader's shape, on a device


class Replicas:
    """Takes the place of the leader's replica. The batches must be lists of rows, and the network has no dropout."""

    def __init__(self, team: Team, own: Replica, make_network: MakeNetwork) -> None:
        self._team = team
        team.own.kept = _Kept(own, own.network)
        team.ask(_prepare, [(make_network, own.objective)] * team.size)
        team.tell(_synchronise, [None] * team.size)

    def step(self, parts: Sequence[Part], seed: int, rate: float, workers: Executor | None = None) -> None:
        [(batch, y, weights)], size = parts, self._team.size
        answers, row_weights = y.cpu().numpy(), weights.cpu().numpy() * size  # DDP takes the mean over the processes
        bounds = pairwise(len(batch) * rank // size for rank in range(size + 1))
        shares = [_Share(batch[a:b] or batch[:1], answers[a:b], row_weights[a:b], rate) for a, b in bounds]
        self._team.tell(_step, shares)

    def totals(self) -> np.ndarray:
        return np.sum(self._team.ask(_totals, [None] * self._team.size), axis=0)

    def predict(self, loader: Loader) -> Tensor:
        batches = loader(PREDICTION_BATCH, None)
        found = self._team.map(_predict, [batch for _, batch in batches])
        return batches.in_row_order([*map(torch.from_numpy, found)]).to(self._team.own.device)


@dataclass(frozen=True)
class _Share:
    batch: list[Any]  # if no row is left for a process, one that does not count: DDP needs a pass from each
    y: np.ndarray
    weights: np.ndarray
    rate: float


@dataclass
class _Kept:
    replica: Replica
    parallel: Callable[[Any], Tensor]


def _prepare(member: Member, given: tuple[MakeNetwork, Objective]) -> None:
    if member.rank:
        member.kept, (make_network, objective) = None, given  # so that the device never holds two
        network = make_network(member.device)
        member.kept = _Kept(Replica(network, objective, member.device), network)


def _synchronise(member: Member, _: None) -> None:
    if member.group is None:
        raise ProcessLost
    replica = member.kept.replica
    member.kept.parallel = DistributedDataParallel(  # which copies the leader's weights
        replica.network, process_group=member.group, find_unused_parameters=True, gradient_as_bucket_view=True
    )
    for tensor in (*replica.first_moments, *replica.second_moments, *replica.step_counts):
        dist.broadcast(tensor, src=0, group=member.group)


def _step(member: Member, share: _Share) -> None:
    replica = member.kept.replica
    y, weights = (torch.tensor(column, device=member.device) for column in (share.y, share.weights))
    replica.network.zero_grad()
    logits = member.kept.parallel(share.batch)[: len(y)]
    replica.objective.loss(logits, y).backward(weights)
    replica.note(logits, y)
    parameters = replica.parameters.values()
    replica.update([torch.zeros_like(one) if one.grad is None else one.grad for one in parameters], share.rate)


def _totals(member: Member, _: None) -> np.ndarray:
    return member.kept.replica.totals()


@torch.no_grad()
def _predict(member: Member, batches: list[Any]) -> list[np.ndarray]:
    return [member.kept.replica.network(batch).cpu().numpy() for batch in batches]
