"""The recipe for opening a data set. It is light to import, and a run stores it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sentilab.backend.data.layout import Layout
from sentilab.backend.files import user_path

BUILT_IN = ("imdb", "demo")
FLAG_JOINER = " + "  # between label columns that each hold 1 or 0


@dataclass(frozen=True)
class Source:
    data: str  # `imdb`, `demo`, a hub name, a file or a folder
    test: str | None = None  # separate test data, named in the same way
    text: tuple[str, ...] = ()  # the text columns, to be joined; found by name and content if empty
    label: str | None = None  # the label column; found likewise if None, and empty for none
    config: str | None = None  # a hub data set's configuration
    header: bool | None = None  # whether delimited text and sheets have one; told from their first rows if None
    group: str | None = None  # a column such as the author, whose rows stay on one side of a split
    train_split: str | None = None  # the source's own name for that split, where it has several candidates
    validation_split: str | None = None
    test_split: str | None = None
    encoding: str | None = None  # these three as they were typed; see `Layout`
    delimiter: str | None = None
    quote: str | None = None
    tags: str | None = None  # the sign between a cell's labels, as it was typed; "none" for one label
    journal: bool | None = None  # False ignores what was decided while labelling

    @classmethod
    def stored(cls, values: dict[str, Any]) -> "Source":
        return cls(**{**values, "text": tuple(values["text"])})

    @property
    def layout(self) -> Layout:
        return Layout.parse(self.header, self.encoding, self.delimiter, self.quote)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the user named."""
        return (*self.text, *(name for name in (*(self.label or "").split(FLAG_JOINER), self.group) if name))

    @property
    def chosen_splits(self) -> dict[str, str]:
        choices = {"train": self.train_split, "validation": self.validation_split, "test": self.test_split}
        return {split: name for split, name in choices.items() if name}

    @property
    def name(self) -> str:
        """Without the folders above it."""
        return Path(self.data).name if Path(self.data).is_absolute() else self.data

    def with_split(self, split: str, name: str) -> "Source":
        choice: dict[str, Any] = {f"{split}_split": name}
        return replace(self, **choice)

    def completed_by(self, other: "Source") -> "Source":
        """With the other's options wherever this one leaves them open."""
        return replace(self, **{name: vars(other)[name] for name, value in vars(self).items() if value in (None, ())})

    def absolute(self) -> "Source":
        """The same source, valid from any working directory."""
        return replace(self, data=_absolute(self.data), test=self.test and _absolute(self.test))


def joined_columns(label: str | int | Sequence[str | int] | None) -> str | None:
    """A `Source.label`, from the name or position of one column or of several."""
    if label is None or isinstance(label, str | int):
        return None if label is None else str(label)
    return FLAG_JOINER.join(map(str, label)) or None


def _absolute(name: str) -> str:
    path = user_path(name)
    return str(path.resolve()) if name not in BUILT_IN and path.exists() else name
