"""A panel for reading one text of any length."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from sentilab.tui.widgets.scrolling import SCROLL_KEYS
from sentilab.tui.widgets.text import safe

LONGEST_SHOWN = 20_000  # characters that a reader lays out at once


class Reader(VerticalScroll):
    """A titled panel with one text in full. A very long text grows as the user scrolls to its end."""

    DEFAULT_CSS = "Reader { padding: 0 1; }"
    DEFAULT_CLASSES = "panel"
    BINDINGS = SCROLL_KEYS

    def __init__(self, title: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self.border_title = safe(title)
        self.text, self._shown = Content(), 0
        self._body = Static()

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, text: str | Content, title: str | Content | None = None) -> None:
        self.text, self._shown = safe(text, multiline=True) if isinstance(text, str) else text, 0
        if title is not None:
            self.border_title = safe(title) if isinstance(title, str) else title
        self._show_more()
        self.scroll_home(animate=False, immediate=True)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if 0 < new_value >= self.max_scroll_y and self._shown < len(self.text):
            self._show_more()

    def _show_more(self) -> None:
        self._shown = max(LONGEST_SHOWN, 2 * self._shown)
        self._body.update(self.text if len(self.text) <= self._shown else self.text[: self._shown])
