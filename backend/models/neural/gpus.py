"""What a network must allow for on a GPU."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import torch


@contextmanager
def float32_precision(precision: Literal["ieee", "tf32"]) -> Iterator[None]:
    """For CUDA's matrix products and recurrent layers. The older `allow_tf32` raises once a caller has used these."""
    with _restored(torch.backends.cuda.matmul, torch.backends.cudnn.rnn) as settings:
        for setting in settings:
            setting.fp32_precision = precision
        yield


@contextmanager
def readable_tf32_flag() -> Iterator[None]:
    """For `torch.export`, which reads `allow_tf32`, and so fails unless that agrees with the newer settings."""
    cudnn: Any = torch.backends.cudnn
    with _restored(cudnn.conv, cudnn.rnn) as settings:
        was_allowed = all(setting.fp32_precision == "tf32" for setting in settings)
        cudnn.allow_tf32 = True
        try:
            yield
        finally:
            cudnn.allow_tf32 = was_allowed


@contextmanager
def _restored(*settings: Any) -> Iterator[tuple[Any, ...]]:
    before = [setting.fp32_precision for setting in settings]
    try:
        yield settings
    finally:
        for setting, value in zip(settings, before, strict=True):
            setting.fp32_precision = value


def free_memory(device: str) -> None:
    """torch keeps what its tensors have used, until it is asked."""
    gc.collect()
    if device != "cpu":
        (torch.mps if device == "mps" else torch.cuda).empty_cache()
