"""Declared settings. Form fields, flags and checks all derive from a config type's fields."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from sentilab.backend.errors import UserError

TOKENIZERS = ("default", "classic-words", "classic-punct")
AUTO = "auto"
SEED = 42  # of a run that is given none


@dataclass(frozen=True)
class Setting:
    kind: type
    help: str
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    optional: bool = False  # None, typed as "auto", lets the model choose from the data
    formerly: Any = None  # its value in a run that was stored before it existed

    def expects(self) -> str:
        """What a valid value looks like, in words."""
        if self.bounds:
            number = "a whole number" if self.kind is int else "a number"
            low, high = (f"{bound:,}" for bound in self.bounds)
            return f"{number} from {low} to {high}" + (f", or {AUTO}" if self.optional else "")
        return " or ".join(self.choices or ("true", "false"))

    def parse(self, value: Any) -> Any:
        """Check a value, typed or given as text. Raises ValueError."""
        text = str(value).strip().lower()
        if self.optional and text in ("", AUTO, "none"):
            return None
        if self.bounds:
            number = self.kind(text)
            if self.bounds[0] <= number <= self.bounds[1]:
                return number
        elif text in (self.choices or ("true", "false")):
            return text if self.choices else text == "true"
        raise ValueError(self.expects())


def checked(changes: Mapping[str, Any], settings: Mapping[str, Setting]) -> dict[str, Any]:
    """The values of some changes, or an error that says what would be valid."""
    parsed = {}
    for name, value in changes.items():
        if name not in settings:
            raise UserError(f"This model has no setting '{name}'. It has: {', '.join(settings)}.")
        try:
            parsed[name] = settings[name].parse(value)
        except ValueError:
            raise UserError(f"{name} must be {settings[name].expects()}, not '{value}'.") from None
    return parsed


def setting(default: Any, help: str, *allowed: Any, formerly: Any = MISSING) -> Any:
    """A config field. `allowed` is its choices or its two bounds; a default of None means automatic.

    A stored run that lacks the setting gets `formerly`: the value that does what the model did before. Give it unless
    that is the default.
    """
    if isinstance(default, str):
        declared = Setting(str, help, choices=allowed)
    elif isinstance(default, bool):
        declared = Setting(bool, help)
    else:
        declared = Setting(type(allowed[0]), help, bounds=(allowed[0], allowed[1]), optional=default is None)
    declared = replace(declared, formerly=default if formerly is MISSING else formerly)
    return field(default=default, metadata={"setting": declared})


@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings that every model has."""

    family: ClassVar[str]  # the module under sentilab.backend.models that fits and loads such a model
    uses_device: ClassVar[bool] = False  # whether it can train on a GPU
    reads_unlabelled: ClassVar[bool] = False

    tokenizer: str = setting("default", "How text is cut into tokens.", *TOKENIZERS)
    validation: float = setting(0.1, "Share of the training rows held out, if the data has no such split.", 0.0, 0.5)
    calibrate: bool = setting(True, "Fit the probabilities to the validation rows.")
    class_weights: bool = setting(False, "Weigh rare labels up, so that each label counts the same.")

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        """The family's own settings, then the shared ones."""
        shared = {f.name for f in fields(Config)}
        return {f.name: f.metadata["setting"] for f in sorted(fields(cls), key=lambda f: f.name in shared)}

    @classmethod
    def stored(cls, values: Mapping[str, Any]) -> Self:
        """As a run stored it, perhaps before some of today's settings existed."""
        return cls(**{name: values.get(name, setting.formerly) for name, setting in cls.settings().items()})

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with checked changes."""
        return replace(self, **checked(changes, self.settings()))
