"""The settings of `auto`."""

from dataclasses import dataclass
from typing import Any

from sentilab.backend.models.encoder.config import EncoderConfig
from sentilab.backend.models.settings import setting


@dataclass(frozen=True, kw_only=True)
class AutoConfig(EncoderConfig):
    uses_device, is_distributed, can_be_swept = True, True, False
    loss_name = "the losses of auto"

    seconds: int = setting(300, "Seconds that it may take, scoring included.", 1, 1_000_000, flag="time")

    @property
    def needs_validation(self) -> bool:
        return True

    def for_candidates(self) -> dict[str, Any]:
        return {flag: value for flag, value in self.as_dict().items() if flag != "time"}
