"""Which devices a model trains on, and in how many processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sentilab.backend import devices
from sentilab.backend.devices import Device
from sentilab.backend.errors import UserError
from sentilab.backend.models.settings import Config
from sentilab.backend.models.sweep.grid import candidates
from sentilab.backend.progress import Progress
from sentilab.backend.training import torchrun
from sentilab.backend.training.queue import waiting_for

if TYPE_CHECKING:
    from sentilab.backend.models.neural.team import Team


@dataclass(frozen=True)
class Placement:
    devices: list[Device]  # on this host; the first is this process's own
    processes: int = 1  # on all hosts

    @property
    def own(self) -> Device:
        return self.devices[0]

    @property
    def name(self) -> str:
        return devices.together(self.devices)

    @contextmanager
    def occupied(self, progress: Progress) -> Iterator["Team | None"]:
        """With its team, if it has several processes."""
        if self.own.id.startswith("cuda"):
            import torch

            torch.cuda.set_device(self.own.id)  # or torch would also take memory on the first card
        if self.processes == 1 or torchrun.team:
            yield torchrun.team
        else:
            from sentilab.backend.training.helpers import local_team

            with local_team([device.id for device in self.devices], progress) as team:
                yield team

    def free_memory(self) -> None:
        """Give back to the GPUs what no model uses any longer."""
        if self.own.is_gpu:
            from sentilab.backend.models.neural.gpus import free_memory

            free_memory(self.own.id)
        if torchrun.team:
            torchrun.team.rest()


def place(config: Config, asked: str) -> Placement:
    """A model that cannot use a GPU takes the CPU, and one that cannot use several takes the freest of them.

    A device that does not exist is refused all the same.
    """
    is_distributed = any(one.is_distributed for one in candidates(config))
    if torchrun.team:
        if not is_distributed:
            raise UserError("Only finetune and auto train in several processes. Start this model without torchrun.")
        return Placement(torchrun.seat(torchrun.team, asked), torchrun.team.size)
    chosen = devices.survey(asked := _needed(config, asked)).choose_all(asked, waiting_for)
    if not _uses_device(config):
        return Placement([devices.cpu()])
    return Placement(chosen, len(chosen)) if is_distributed else Placement([devices.freest(chosen, waiting_for)])


def device_for(config: Config, asked: str, text_bytes: int) -> Device:
    """The same for a fit that is not a run, and so has one process."""
    chosen = devices.choose(_needed(config, where_it_pays(config, asked, text_bytes)))
    return chosen if _uses_device(config) else devices.cpu()


def where_it_pays(config: Config, asked: str, text_bytes: int) -> str:
    """`auto` becomes `cpu` where that has read the texts before a GPU is ready."""
    is_quicker = _uses_device(config) and not any(one.gains_from_gpu(text_bytes) for one in candidates(config))
    return "cpu" if asked == "auto" and is_quicker else asked


def _needed(config: Config, asked: str) -> str:
    return "cpu" if asked == "auto" and not _uses_device(config) else asked


def _uses_device(config: Config) -> bool:
    return any(one.uses_device for one in candidates(config))
