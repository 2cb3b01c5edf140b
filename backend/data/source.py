"""The recipe for opening a data set. It is light to import, and a run stores it."""

from dataclasses import dataclass, replace
from pathlib import Path

BUILT_IN = ("imdb", "demo")


@dataclass(frozen=True)
class Source:
    data: str  # `imdb`, `demo`, a hub name, a file or a folder
    test: str | None = None  # separate test data, named in the same way
    text: tuple[str, ...] = ()  # the text columns, to be joined; found by name and content if empty
    label: str | None = None  # the label column; found likewise if None
    config: str | None = None  # a hub data set's configuration
    header: bool | None = None  # whether delimited text and sheets have one; told from their first rows if None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the user named."""
        return self.text if self.label is None else (*self.text, self.label)

    @property
    def name(self) -> str:
        """Without the folders above it."""
        return Path(self.data).name if Path(self.data).is_absolute() else self.data

    def absolute(self) -> "Source":
        """The same source, valid from any working directory."""
        return replace(self, data=_absolute(self.data), test=self.test and _absolute(self.test))


def _absolute(name: str) -> str:
    path = Path(name).expanduser()
    return str(path.resolve()) if name not in BUILT_IN and path.exists() else name
