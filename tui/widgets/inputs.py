"""One-line controls."""

from collections.abc import Iterable
from typing import Any

from textual import events
from textual.binding import Binding
from textual.widgets import Input, Select

from sentilab.tui.plain import printable
from sentilab.tui.widgets.text import safe


class TextBox(Input):
    """A compact `Input` in which pasted control characters are harmless. The key / finds the one with id "search"."""

    def __init__(self, value: str = "", placeholder: str = "", **options: Any) -> None:
        super().__init__(printable(value), placeholder, compact=True, **options)

    def validate_value(self, value: str) -> str:
        return printable(value)

    def on_paste(self, event: events.Paste) -> None:
        """`Input`, whose turn comes next, would keep only the first line."""
        event.text = " ".join(filter(None, event.text.splitlines()))


class Menu(Select[str]):
    """A compact `Select` among names, which are shown as plain text. Left and right step through them."""

    BINDINGS = [Binding("left", "step(-1)", show=False), Binding("right", "step(1)", show=False)]

    def __init__(self, names: Iterable[str], value: str | None = None, **options: Any) -> None:
        self.names = list(names)
        choices = [(safe(name), name) for name in self.names]
        value = self.names[0] if value is None else value
        super().__init__(choices, value=value, allow_blank=False, compact=True, **options)

    def action_step(self, by: int) -> None:
        self.value = self.names[(self.names.index(str(self.value)) + by) % len(self.names)]
