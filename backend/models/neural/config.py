"""The settings of `Trainer`."""

from dataclasses import dataclass

from sentilab.backend.models.settings import Config, setting


@dataclass(frozen=True, kw_only=True)
class TrainerConfig(Config):
    uses_device = True
    enough_held_out, all_held_out_up_to = 300, 0

    epochs: int | None = setting(None, "Passes over the training rows.", 1, 1000)
    batch_size: int = setting(32, "Texts per step.", 1, 8192, flag="batch")
    learning_rate: float = setting(0.02, "Learning rate, at its peak.", 1e-6, 1e6, flag="rate")
    schedule: str = setting("one-cycle", "How the learning rate moves.", "one-cycle", "cosine", "constant")
    weight_decay: float = setting(3e-5, "Weight decay.", 0.0, 1.0, flag="decay")
    patience: int = setting(3, "Stop after so many epochs without gain, and keep the best; 0 never stops.", 0, 1000)

    @property
    def needs_validation(self) -> bool:
        return self.calibrate or self.patience > 0
