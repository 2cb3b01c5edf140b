"""The ensemble's settings."""

from dataclasses import dataclass
from typing import Any

from sentilab.backend.models.linear.config import NgramConfig
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.settings import SelfTrainingConfig, TokenConfig, setting


@dataclass(frozen=True, kw_only=True)
class EnsembleConfig(TokenConfig, SelfTrainingConfig):
    uses_device = True
    enough_held_out, all_held_out_up_to = RecurrentConfig.enough_held_out, 0

    epochs: int | None = setting(None, "Passes of the recurrent member over its rows.", 1, 1000)

    @property
    def needs_validation(self) -> bool:
        return True

    def members(self) -> dict[str, NgramConfig | RecurrentConfig]:
        """Stored models rebuild their LSTM from this, so its shape is spelt out."""
        common: dict[str, Any] = {"tokenizer": self.tokenizer, "class_weights": self.class_weights}
        shape: dict[str, Any] = {"embedding": 32, "hidden": 32, "readout": "sum", "chunk_length": 32, "hints": 3}
        return {
            "ngram": NgramConfig(**common),
            "ending": NgramConfig(**common, characters=0),
            "lstm": RecurrentConfig(**common, **shape, epochs=self.epochs),
        }
