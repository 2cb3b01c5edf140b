"""Declared settings. Form fields, flags and checks all derive from a config type's fields."""

from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from sentilab.backend.errors import UserError
from sentilab.backend.files import user_path

TOKENIZERS = ("default", "classic-words", "classic-punct")
AUTO, OFF = "auto", "off"
SWEEP_SETTINGS = ("folds", "grid")
FOLDER_OR_NAME = "MODEL"
SEED = 42  # of a run that is given none


@dataclass(frozen=True)
class Setting:
    kind: type
    help: str
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    optional: bool = False  # None, typed as "auto", lets the model choose from the data
    formerly: Any = None  # its value in a run that was stored before it existed
    free_text: str = ""  # if it takes any text: what kind, as in "TEXT" or FOLDER_OR_NAME
    unset: str = AUTO  # the word for None

    def format(self, value: Any) -> str:
        return self.unset if value is None else format_setting(value)

    @property
    def is_typed(self) -> bool:
        """As opposed to chosen from a few values."""
        return bool(self.bounds or self.free_text)

    def expects(self) -> str:
        """What a valid value looks like, in words."""
        if self.free_text:
            return f"{'a folder or a hub name' if self.free_text == FOLDER_OR_NAME else 'any text'}, or {self.unset}"
        if self.bounds:
            number = "a whole number" if self.kind is int else "a number"
            low, high = (f"{bound:,}" for bound in self.bounds)
            return f"{number} from {low} to {high}" + (f", or {self.unset}" if self.optional else "")
        return " or ".join(self.choices or ("true", "false"))

    def parse(self, value: Any) -> Any:
        """Check a value, typed or given as text. Raises ValueError."""
        if self.free_text and value not in (None, AUTO, self.unset):
            is_folder = self.free_text == FOLDER_OR_NAME and value != "" and user_path(str(value)).is_dir()
            return str(user_path(value).resolve() if is_folder else value)
        text = str(value).strip().lower()
        if self.optional and text in ("", AUTO, "none", self.unset):
            return None
        if self.bounds:
            number = self.kind(text)
            if self.bounds[0] <= number <= self.bounds[1]:
                return number
        elif text in (self.choices or ("true", "false")):
            return text if self.choices else text == "true"
        raise ValueError(self.expects())


SEEDS = Setting(int, "The same seed gives the same splits and, on a CPU, the same model.", bounds=(0, 2**32 - 1))


def format_setting(value: Any) -> str:
    if value is None or isinstance(value, str):
        return AUTO if value is None else value
    return f"{value:.12g}" if isinstance(value, float) else str(value).lower()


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


def checked_seed(seed: Any) -> int:
    return checked({"seed": seed}, {"seed": SEEDS})["seed"]


def setting(
    default: Any, help: str, *allowed: Any, flag: str | None = None, formerly: Any = MISSING, unset: str = AUTO
) -> Any:
    """A config field. `allowed` is its choices or its two bounds; a default of None means automatic.

    Users and stored runs know it by `flag`, or else by the field's name. A stored run that lacks the setting gets
    `formerly`: the value that does what the model did before. Give it unless that is the default.
    """
    if isinstance(default, str):
        declared = Setting(str, help, choices=allowed)
    elif isinstance(default, bool):
        declared = Setting(bool, help)
    else:
        declared = Setting(type(allowed[0]), help, bounds=(allowed[0], allowed[1]), optional=default is None)
    declared = replace(declared, formerly=default if formerly is MISSING else formerly, unset=unset)
    return field(default=default, metadata={"setting": declared, "flag": flag})


def text_setting(help: str, kind: str = "TEXT", unset: str = AUTO) -> Any:
    """A config field that takes any text, and is automatic by default."""
    return field(
        default=None, metadata={"setting": Setting(str, help, optional=True, free_text=kind, unset=unset), "flag": None}
    )


@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings that every model has."""

    uses_device: ClassVar[bool] = False  # whether it can train on a GPU
    is_distributed: ClassVar[bool] = False  # and on several, with a process for each
    is_trainable: ClassVar[bool] = True
    can_be_swept: ClassVar[bool] = True
    loss_name: ClassVar[str] = "cross-entropy"  # of its curves
    takes_several_labels: ClassVar[bool] = False
    has_feature_weights: ClassVar[bool] = False  # whether its model does, which can then be asked without loading it
    enough_held_out: ClassVar[int] = 600  # rows to calibrate on; these three are lower where a fit is costly
    all_held_out_up_to: ClassVar[int] = 3000  # rows
    fold_count: ClassVar[int] = 5

    validation: float = setting(0.1, "Share of the training rows held out, if the data has no such split.", 0.0, 0.5)
    calibrate: bool = setting(True, "Fit the probabilities to held-out rows.")
    class_weights: bool = setting(False, "Weigh rare labels up, so that each label counts the same.")
    folds: int | None = setting(
        None, "Cross-validate in so many folds, in place of a validation split. A grid takes 5.", 2, 100, unset=OFF
    )
    grid: str | None = text_setting("Keep the best of some settings, such as: c=0.1,1 model=ngram,nbsvm", "GRID", OFF)

    @property
    def is_sweep(self) -> bool:
        return bool(self.folds or self.grid)

    @property
    def needs_validation(self) -> bool:
        """Whether validation rows change the model, and do not only judge it."""
        return self.calibrate

    def gains_from_gpu(self, text_bytes: int) -> bool:
        """Whether training on so much text repays the start of a GPU."""
        return self.uses_device

    def held_out_rows(self, rows: int) -> int:
        """How many of its rows it wants scores for. Folds make up for what the validation rows lack."""
        if not (self.calibrate and self.validation):
            return 0
        return rows if rows <= self.all_held_out_up_to else self.enough_held_out

    @property
    def refits(self) -> bool:
        """Whether the saved model may learn from the validation rows."""
        return True

    @property
    def reads_unlabelled(self) -> bool:
        return isinstance(self, SelfTrainingConfig)

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        """By flag: the family's own settings, then the common ones."""
        return {flag: declared.metadata["setting"] for flag, declared in cls._fields().items()}

    @classmethod
    def stored(cls, values: Mapping[str, Any]) -> Self:
        """As a run stored it, perhaps before some of today's settings existed."""
        return cls(**{f.name: values.get(flag, f.metadata["setting"].formerly) for flag, f in cls._fields().items()})

    def as_dict(self) -> dict[str, Any]:
        """By flag."""
        return {flag: getattr(self, declared.name) for flag, declared in self._fields().items()}

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with checked changes, which are given by flag."""
        return self.stored(self.as_dict() | checked(changes, self.settings()))

    @classmethod
    def _fields(cls) -> dict[str, Field[Any]]:
        common = ["tokenizer", *(declared.name for declared in fields(Config))]
        ordered = sorted(
            fields(cls), key=lambda declared: common.index(declared.name) if declared.name in common else -1
        )
        return {declared.metadata["flag"] or declared.name: declared for declared in ordered}


@dataclass(frozen=True, kw_only=True)
class TokenConfig(Config):
    """Of the families that read our own tokens."""

    tokenizer: str = setting("default", "How text is cut into tokens.", *TOKENIZERS)


@dataclass(frozen=True, kw_only=True)
class SelfTrainingConfig(Config):
    """Of the families that can learn from unlabelled rows."""

    unlabelled: bool = setting(True, "Also learn from an unlabelled split, as the model labels it.")
    blank_labels: bool = setting(False, "Count rows whose label is blank among the unlabelled ones.", formerly=True)
