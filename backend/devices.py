"""The devices of this host. Looking at them creates no CUDA context, so it takes no memory on them."""

import os
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sentilab.backend.cpus import allowed_cores, usable_cpus
from sentilab.backend.errors import UserError
from sentilab.backend.wording import counted

DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/dev/kfd"))  # NVIDIA's and AMD's
SEVERAL_CARDS = re.compile(r"cuda:\d+(\s*,\s*(cuda:)?\d+)+")


@dataclass(frozen=True)
class Device:
    id: str  # as torch names it
    name: str
    keys: frozenset[str]  # of its card or cores; the same in every process, whatever CUDA_VISIBLE_DEVICES says
    free: int | None = None  # bytes
    load: float | None = None  # 0 to 1
    note: str = ""  # why `auto` took it and not a GPU

    @property
    def is_gpu(self) -> bool:
        return self.id != "cpu"

    def summary(self) -> str:
        parts = [self.name]
        if self.free is not None:
            parts.append(f"{self.free / 2**30:.1f} GiB free")
        if self.load is not None:
            parts.append(f"{self.load:.0%} busy")
        return ", ".join(parts)


Waiting = Callable[[Device], int]  # how many runs are on a device or queued for it


@dataclass(frozen=True)
class Survey:
    cards: list[Device] = field(default_factory=list)  # that torch can use through `torch.cuda`
    obstacles: dict[str, str] = field(default_factory=dict)  # why it cannot use a card, or under "cuda" any

    @property
    def devices(self) -> list[Device]:
        """The cards, then Apple's GPU, then the CPU."""
        return [*self.cards, *_mps(), cpu()]

    def choose(self, asked: str, waiting: Waiting = lambda device: 0) -> Device:
        if asked == "cpu":
            return cpu()
        if self.cards and asked in ("auto", "cuda"):
            return freest(self.cards, waiting)
        present, causes = self.devices, " ".join(self.obstacles.values())
        if asked == "auto":
            return replace(present[0], note=f"No GPU is used. {causes}" if causes else "")
        if found := [device for device in present if device.id == asked]:
            return found[0]
        cause = self.obstacles.get(asked) or (causes if asked.startswith("cuda") and not self.cards else "")
        absence = f"There is no device '{asked}' here{', nor any GPU that torch can see' * (len(present) == 1)}."
        problem = f"The device '{asked}' cannot be used. {cause}" if cause else absence
        raise UserError(f"{problem} Choose one of: auto, {', '.join(device.id for device in present)}.")

    def choose_all(self, asked: str, waiting: Waiting = lambda device: 0) -> list[Device]:
        """The one device, or the cards of a list such as `cuda:0,1`."""
        if not SEVERAL_CARDS.fullmatch(asked):
            return [self.choose(asked, waiting)]
        numbers = [*map(int, re.findall(r"\d+", asked))]
        if len(set(numbers)) < len(numbers):
            raise UserError(f"'{asked}' names a card twice. Name each one once.")
        return [self.choose(f"cuda:{number}") for number in numbers]


def survey(asked: str = "auto") -> Survey:
    """Imports torch only if a card is asked for, or there is a sign of one."""
    if asked == "cpu":
        return Survey()
    has_nvml = _start_nvml()
    has_driver = has_nvml or any(path.exists() for path in DRIVER_FILES)
    if not has_driver and not asked.startswith("cuda"):
        return Survey()
    import torch

    with warnings.catch_warnings(action="ignore"):  # torch's own, about the obstacles
        if not torch.cuda.is_available():
            obstacle = _why_no_cuda(has_nvml, asked) if has_driver else None
            return Survey(obstacles={"cuda": obstacle} if obstacle else {})
        found = Survey()
        for index in range(torch.cuda.device_count()):
            try:
                card = torch.cuda.get_device_properties(index)  # torch applies CUDA_VISIBLE_DEVICES; NVML does not
            except AssertionError:
                break  # until CUDA starts, torch counts by NVML, which also counts cards that MIG hides
            except Exception as error:
                found.obstacles[f"cuda:{index}"] = _first_line(error)
                continue
            if _has_kernels_for(card):
                found.cards.append(_card(index, card, has_nvml))
            else:
                found.obstacles[f"cuda:{index}"] = (
                    f"torch {torch.__version__} has no code for the {card.name}, which is {_architecture(card)}. "
                    "Install a build of torch that has."
                )
    return found


def choose(asked: str) -> Device:
    """The device for `auto`, `cpu`, `mps`, `cuda` or `cuda:N`."""
    if SEVERAL_CARDS.fullmatch(asked):
        raise UserError(f"'{asked}' names several cards, which only a run in training can use. Choose one of them.")
    return survey(asked).choose(asked)


def together(devices: list[Device]) -> str:
    """The name of some devices of one kind, such as `cuda:0,1`."""
    return ",".join([devices[0].id, *(device.id.partition(":")[2] for device in devices[1:] if device.is_gpu)])


def freest(cards: list[Device], waiting: Waiting) -> Device:
    return min(cards, key=lambda card: (waiting(card), -(card.free or 0)))


def cpu() -> Device:
    free = None
    with suppress(OSError), open("/proc/meminfo") as info:  # noqa: PTH123
        free = next((int(line.split()[1]) * 1024 for line in info if line.startswith("MemAvailable")), None)
    load = min(1.0, os.getloadavg()[0] / (os.cpu_count() or 1))
    return Device("cpu", counted(usable_cpus(), "core"), frozenset(f"core {n}" for n in allowed_cores()), free, load)


def _start_nvml() -> bool:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return False
    return True


def _why_no_cuda(has_nvml: bool, asked: str) -> str | None:
    import pynvml
    import torch

    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None if asked == "auto" else "CUDA_VISIBLE_DEVICES hides every card."
    if not (torch.version.cuda or torch.version.hip):
        return f"torch {torch.__version__} is built for the CPU alone. Install a build for this GPU."
    with suppress(pynvml.NVMLError):
        if has_nvml and not pynvml.nvmlDeviceGetCount():
            return None
        if has_nvml and torch.version.cuda:
            major, rest = divmod(pynvml.nvmlSystemGetCudaDriverVersion(), 1000)
            if major < int(torch.version.cuda.partition(".")[0]):
                return (
                    f"The NVIDIA driver is too old: it runs CUDA up to {major}.{rest // 10}, and this torch is built "
                    f"for CUDA {torch.version.cuda}. Update the driver, or install a torch built for CUDA {major}."
                )
    try:
        torch.cuda.init()
    except Exception as error:
        return _first_line(error)
    return None


def _first_line(error: Exception) -> str:
    return f"CUDA does not start: {str(error).partition(chr(10))[0].rstrip('. ')}."


def _architecture(card: Any) -> str:
    import torch

    return card.gcnArchName.partition(":")[0] if torch.version.hip else f"sm_{card.major}{card.minor}"


def _has_kernels_for(card: Any) -> bool:
    """Machine code (sm) runs on later cards of its generation, and PTX (compute) on all later cards."""
    import torch

    built = torch.cuda.get_arch_list()
    if torch.version.hip:
        return not built or any("generic" in name or name.partition(":")[0] == _architecture(card) for name in built)
    versions = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(built))
    return not versions or any(
        (int(major), int(minor)) <= (card.major, card.minor) and (kind == "compute" or int(major) == card.major)
        for kind, major, minor in versions
    )


def _card(index: int, card: Any, has_nvml: bool) -> Device:
    import pynvml

    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    uuid = visible[index] if index < len(visible) and visible[index].startswith("MIG-") else f"GPU-{card.uuid}"
    free = load = None
    with suppress(pynvml.NVMLError):  # a MIG slice has no load
        if has_nvml:
            handle = pynvml.nvmlDeviceGetHandleByUUID(uuid)
            free = pynvml.nvmlDeviceGetMemoryInfo(handle).free
            load = pynvml.nvmlDeviceGetUtilizationRates(handle).gpu / 100
    return Device(f"cuda:{index}", card.name, frozenset([uuid]), free, load)


def _mps() -> list[Device]:
    if sys.platform != "darwin":
        return []
    import torch

    return [Device("mps", "Apple GPU", frozenset(["mps"]))] if torch.backends.mps.is_available() else []
