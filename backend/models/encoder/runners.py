"""An `Encoder` at work on a GPU, or in all the processes of a team. This module is light until a runner is called."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sentilab.backend.models.base import Arrays
from sentilab.backend.models.encoder import pretrained
from sentilab.backend.models.encoder.model import EncoderModel, JoinedModel
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.progress import silent

if TYPE_CHECKING:
    from sentilab.backend.models.encoder.batched import Batched
    from sentilab.backend.models.neural.team import Member, Team
    from sentilab.backend.models.task import Task

CPU_TEXTS, GPU_TEXTS = 16, 256  # for each process at a time; a stop is heard between such rounds


@dataclass(frozen=True)
class GpuRunner:
    """ONNX Runtime's plain package has no GPU code, so the weights go back into their torch network."""

    encoder: Encoder
    device: str
    is_classifier: bool = False
    may_download: bool = True

    def __call__(self, ids: list[np.ndarray]) -> Iterator[np.ndarray]:
        yield from self._batched.run(ids)

    @cached_property
    def _batched(self) -> "Batched":
        found = pretrained.find(self.encoder.description.name, silent, self.may_download)
        from sentilab.backend.models.encoder.batched import Batched

        return Batched(self.encoder, found, self.device, self.is_classifier)


class TeamRunner:
    """Each process reads its share of the texts with its own copy of the encoder."""

    def __init__(self, encoder: Encoder, team: "Team") -> None:
        self._own, self._team = _on(encoder, team.own.device), team

    def __call__(self, ids: list[np.ndarray]) -> Iterator[np.ndarray]:
        team, size = self._team, self._team.size
        at_once = size * (CPU_TEXTS if team.own.device == "cpu" else GPU_TEXTS)
        for start in range(0, len(ids), at_once):
            if team.own.kept is not self._own:
                team.own.kept = self._own
                team.tell(_keep, [self._own.to_arrays()] * size)
            yield from team.map(_run, ids[start : start + at_once])


def for_task(encoder: Encoder, task: "Task[Any]") -> Encoder:
    return replace(encoder, runner=TeamRunner(encoder, task.team)) if task.team else _on(encoder, task.device)


def on_gpu(
    model: EncoderModel | JoinedModel, device: str, may_download: bool, is_classifier: bool = False
) -> EncoderModel | JoinedModel:
    if isinstance(model, JoinedModel):
        return replace(model, probe=on_gpu(model.probe, device, may_download))  # type: ignore[arg-type]
    runner = GpuRunner(model.encoder, device, is_classifier, may_download)
    return replace(model, encoder=replace(model.encoder, runner=runner))


def imported_on_gpu(model: EncoderModel, device: str, may_download: bool) -> EncoderModel | JoinedModel:
    return on_gpu(model, device, may_download, is_classifier=True)


def _on(encoder: Encoder, device: str) -> Encoder:
    return encoder if device == "cpu" else replace(encoder, runner=GpuRunner(encoder, device))


def _keep(member: "Member", arrays: Arrays) -> None:
    if member.rank:
        member.kept = _on(Encoder.from_arrays(arrays), member.device)


def _run(member: "Member", ids: list[np.ndarray]) -> list[np.ndarray]:
    return list(member.kept.run_all(ids))
