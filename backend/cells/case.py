"""What to check."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from sentilab.backend.cells.catalog import KINDS, MISTAKES
from sentilab.backend.errors import UserError
from sentilab.backend.models.settings import Setting, checked

NO_MISTAKE = "none"
SETTINGS = {
    "cell": Setting(str, "The cell.", choices=tuple(KINDS)),
    "inputs": Setting(int, "Size of the input.", bounds=(1, 512)),
    "hidden": Setting(int, "Size of the hidden state.", bounds=(1, 512)),
    "steps": Setting(int, "Length of the sequence.", bounds=(2, 200)),
    "seed": Setting(int, "Seed of the weights and inputs.", bounds=(0, 2**32 - 1)),
    "dtype": Setting(str, "Precision.", choices=("float32", "float64")),
    "mistake": Setting(str, "Plant a typical mistake, and watch the check fail.", choices=(NO_MISTAKE, *MISTAKES)),
}


@dataclass(frozen=True)
class Case:
    """The defaults are the teaching case."""

    cell: str = "lstm"
    inputs: int = 2
    hidden: int = 4
    steps: int = 3
    seed: int = 42
    dtype: str = "float32"
    device: str = "cpu"  # as torch names it
    mistake: str = NO_MISTAKE

    def __post_init__(self) -> None:
        if self.mistake != NO_MISTAKE and self.cell not in (cells := MISTAKES[self.mistake].cells):
            raise UserError(f"The {self.cell.upper()} cannot have {self.mistake}. Choose {' or '.join(cells)}.")
        if (self.device, self.dtype) == ("mps", "float64"):
            raise UserError("Apple's GPU has no float64. Choose float32, or the cpu.")

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with checked changes."""
        return replace(self, **checked(changes, SETTINGS))

    @property
    def uses_teaching_input(self) -> bool:
        """Whether the input is the teaching sequence (1,1), (2,2), (3,3). At other sizes it is random."""
        return (self.inputs, self.steps) == (Case.inputs, Case.steps)

    @property
    def lengths(self) -> tuple[int, ...]:
        """Of the texts in the padded batch: unsorted, with the longest and the shortest there can be."""
        return (self.steps - 1, self.steps, 1, (self.steps + 1) // 2)

    @property
    def tolerance(self) -> float:
        if self.dtype == "float64":
            return 1e-10
        if self.device.startswith("cuda"):
            return 5e-3  # cuDNN may use TF32, and the switch for that would reach a run in training too
        return 1e-4

    def summary(self) -> str:
        sizes = f"input {self.inputs}, hidden {self.hidden}, {self.steps} steps"
        return f"{sizes}, seed {self.seed}, {self.dtype} on {self.device}"
