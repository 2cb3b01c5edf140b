"""The data errors that an interface answers with a question rather than a message alone. Light to import."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError, describe
from sentilab.backend.wording import listed, quoted


class AmbiguousColumns(UserError):
    """More than one column could be the text or the label. A side that is settled has exactly one candidate."""

    def __init__(
        self, message: str, columns: Sequence[str], text_candidates: Sequence[str], label_candidates: Sequence[str]
    ) -> None:
        super().__init__(message)
        self.columns = tuple(columns)
        self.text_candidates = tuple(text_candidates)
        self.label_candidates = tuple(label_candidates)


class AmbiguousSplits(UserError):
    """A source has several candidates for some splits, such as `train_2020` and `train_all`."""

    def __init__(self, origin: str, candidates: dict[str, list[str]]) -> None:
        asks = (
            f"The {split} split could be {listed(names, 20)}: choose with --{split}-split."
            for split, names in candidates.items()
        )
        super().__init__(" ".join([f"{origin} has several candidates for a split.", *asks]))
        self.candidates = candidates


class AmbiguousTags(UserError):
    """A cell could be one label or several."""

    def __init__(self, where: str, example: str, sign: str) -> None:
        self.example, self.sign = example, {",": "comma", ";": "semicolon", "|": "bar", " ": "space"}[sign]
        super().__init__(
            f"In the column {where}, {quoted(example)} could be one label or several. Add --tags {self.sign} for "
            "several labels, or --tags none for one."
        )


class UnfitLabels(UserError):
    """The chosen column cannot serve as the label. A dialog shows the `cause` without the command's remedy."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause


class NoLabels(UserError):
    def __init__(self, cause: str, source: Source) -> None:
        remedy = "If there are labels, name their column with --label, or the sign beside them with --delimiter."
        super().__init__(f"{cause} {remedy} To label the texts, run: sentilab label {shlex.quote(source.data)}")


@contextmanager
def reading_files() -> Iterator[None]:
    """Turn the system's refusals into messages."""
    try:
        yield
    except BrokenPipeError:  # of a progress report, not of the data
        raise
    except MemoryError:
        raise UserError("The data does not fit in memory. Open a sample of it.") from None
    except OSError as error:
        raise UserError(f"{describe(error)}. Check the path and its permissions.") from error
