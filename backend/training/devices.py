"""The devices that a run can train on. Looking at them creates no CUDA context, so it takes no memory on them."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from sentilab.backend.cpus import usable_cpus
from sentilab.backend.errors import UserError
from sentilab.backend.models.settings import Config
from sentilab.backend.models.sweep.grid import candidates
from sentilab.backend.wording import counted


@dataclass(frozen=True)
class Device:
    id: str  # as torch names it
    name: str
    key: str  # the same in every process, whatever CUDA_VISIBLE_DEVICES says
    free: int | None = None  # bytes
    load: float | None = None  # 0 to 1

    def summary(self) -> str:
        parts = [self.name]
        if self.free is not None:
            parts.append(f"{self.free / 2**30:.1f} GiB free")
        if self.load is not None:
            parts.append(f"{self.load:.0%} busy")
        return ", ".join(parts)


def cpu() -> Device:
    free = None
    with suppress(OSError), open("/proc/meminfo") as info:  # noqa: PTH123
        free = next((int(line.split()[1]) * 1024 for line in info if line.startswith("MemAvailable")), None)
    cores = usable_cpus()
    load = min(1.0, os.getloadavg()[0] / (os.cpu_count() or 1))
    return Device("cpu", counted(cores, "core"), "cpu", free, load)


def devices() -> list[Device]:
    """CUDA cards, then Apple's GPU, then the CPU. Imports torch only where there may be a GPU."""
    return [*_cuda(), *_mps(), cpu()]


def choose(asked: str, waiting: Callable[[Device], int] = lambda device: 0) -> Device:
    """The device for `auto`, `cpu`, `mps`, `cuda` or `cuda:N`. Among GPUs: the shortest queue, then the freest."""
    if asked == "cpu":
        return cpu()
    present = devices()
    cards = [device for device in present if device.id.startswith("cuda")]
    if cards and asked in ("auto", "cuda"):
        return min(cards, key=lambda card: (waiting(card), -(card.free or 0)))
    for device in present:
        if asked in ("auto", device.id):
            return device
    names = ", ".join(device.id for device in present)
    raise UserError(f"There is no device '{asked}' here. Choose one of: auto, {names}.")


def device_for(config: Config, asked: str, waiting: Callable[[Device], int] = lambda device: 0) -> Device:
    """A model that cannot use a GPU takes the CPU, but a device that does not exist is refused all the same."""
    if not any(one.uses_device for one in candidates(config)) and asked == "auto":
        return cpu()
    chosen = choose(asked, waiting)
    return chosen if any(one.uses_device for one in candidates(config)) else cpu()


def _cuda() -> list[Device]:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return []
    import torch

    cards = []
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        card = torch.cuda.get_device_properties(index)  # torch applies CUDA_VISIBLE_DEVICES; NVML does not
        free = load = None
        with suppress(pynvml.NVMLError):  # a MIG slice reports neither
            handle = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{card.uuid}")
            free = pynvml.nvmlDeviceGetMemoryInfo(handle).free
            load = pynvml.nvmlDeviceGetUtilizationRates(handle).gpu / 100
        cards.append(Device(f"cuda:{index}", card.name, str(card.uuid), free, load))
    return cards


def _mps() -> list[Device]:
    if sys.platform != "darwin":
        return []
    import torch

    return [Device("mps", "Apple GPU", "mps")] if torch.backends.mps.is_available() else []
