"""How slow work says where it is, and how it is cancelled."""

from collections.abc import Callable

# Takes the stage's name and the share of it that is done (None if unknown). It cancels the work by raising.
Progress = Callable[[str, float | None], None]


class Cancelled(Exception):
    """The user asked for the work to stop."""


def silent(stage: str, done: float | None) -> None:
    """Report to nobody."""
