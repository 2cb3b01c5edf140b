"""The settings of the families that are built on a pretrained encoder."""

from dataclasses import dataclass
from math import log2
from typing import TYPE_CHECKING

from sentilab.backend.cpus import thread_count
from sentilab.backend.models.neural.config import TrainerConfig
from sentilab.backend.models.settings import FOLDER_OR_NAME, Config, setting, text_setting

if TYPE_CHECKING:
    from sentilab.backend.models.base import Texts
    from sentilab.backend.models.task import Task

ROWS_FOR_LARGE = 2000
BYTES_FOR_GPU = 80_000  # what a core encodes in about ten seconds, a guess at the start of torch and CUDA


@dataclass(frozen=True, kw_only=True)
class EncoderConfig(Config):
    takes_several_labels = True

    encoder: str | None = text_setting("A hub name or a folder; auto suits the data's language.", FOLDER_OR_NAME)
    prompt: str | None = text_setting("Put before each text; auto is the encoder's own.")
    max_tokens: int | None = setting(None, "A longer text keeps its start and its end.", 16, 8192, flag="tokens")
    precision: str = setting("int8", "Of the saved encoder; int8 is quicker and smaller.", "int8", "float32")


@dataclass(frozen=True, kw_only=True)
class EmbedConfig(EncoderConfig):
    uses_device = True

    join: bool = setting(True, "Add an n-gram model, as far as held-out rows support it.")

    @property
    def needs_validation(self) -> bool:
        return False  # it makes folds of its own

    def gains_from_gpu(self, text_bytes: int) -> bool:
        return text_bytes > BYTES_FOR_GPU * thread_count()


@dataclass(frozen=True, kw_only=True)
class FinetuneConfig(EncoderConfig, TrainerConfig):
    is_distributed = True
    enough_held_out, fold_count = 100, 3

    batch_size: int = setting(None, "Texts per step.", 1, 8192, flag="batch")
    learning_rate: float = setting(None, "Learning rate, at its peak.", 1e-6, 1e6, flag="rate")
    weight_decay: float = setting(0.0, "Weight decay.", 0.0, 1.0, flag="decay")

    def encoder_for(self, task: "Task[Texts]") -> str:
        from sentilab.backend.models.encoder.pretrained import default_for

        large = task.sized_for.startswith("cuda") and len(task.examples) >= ROWS_FOR_LARGE
        return self.encoder or default_for(task.examples.inputs, large)

    def epochs_for(self, task: "Task[Texts]") -> int:
        """Few rows need more passes to make enough steps, and so do many labels."""
        return self.epochs or min(max(round(32 * log2(task.label_count) ** 0.5 / task.train_rows**0.3), 2), 16)


@dataclass(frozen=True, kw_only=True)
class ImportedConfig(EncoderConfig):
    """Of a classifier that was trained elsewhere."""

    is_trainable = False

    precision: str = setting("float32", "Of the saved model; int8 is quicker and smaller.", "int8", "float32")
