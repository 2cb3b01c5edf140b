"""This machine's GPUs, and a mock of a driver."""

import os
import sys
from types import SimpleNamespace

import torch

from sentilab.backend import devices

CARDS = [card.id for card in devices.survey().cards]
# With SENTILAB_TEST_GPU=cpu, the tests that need a GPU are rehearsed on the CPU.
GPU = os.environ.get("SENTILAB_TEST_GPU") or next((one.id for one in devices.survey().devices if one.is_gpu), None)


def mock_driver(monkeypatch, free=(10, 30), cuda="13.0", driver=13000, has_nvml=True):
    """A card of each size. torch sees them if its CUDA is not newer than the driver's. Returns their properties."""

    def start_nvml():
        if not has_nvml:
            raise OSError

    def properties(index):
        assert index < len(cards), "Invalid device id"
        return cards[index]

    cards = [
        SimpleNamespace(name="Card", uuid=n, major=8, minor=6, gcnArchName="gfx90a:xnack-") for n in range(len(free))
    ]
    nvml = SimpleNamespace(
        NVMLError=OSError,
        nvmlInit=start_nvml,
        nvmlDeviceGetCount=lambda: len(cards),
        nvmlSystemGetCudaDriverVersion=lambda: driver,
        nvmlDeviceGetHandleByUUID=lambda uuid: int(uuid.partition("-")[2]),
        nvmlDeviceGetMemoryInfo=lambda handle: SimpleNamespace(free=free[handle] << 30),
        nvmlDeviceGetUtilizationRates=lambda handle: SimpleNamespace(gpu=50),
    )
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    monkeypatch.setattr(devices, "DRIVER_FILES", ())
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.version, "hip", None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cuda) and float(cuda) // 1 <= driver // 1000)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90a", "sm_120", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
    return cards
