"""A thin titled frame. Any widget gets the same frame from the CSS class "panel"."""

from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from sentilab.tui.widgets.text import safe


class Panel(Vertical):
    """`with Panel("Title"): yield ...`. The frame lights up while the focus is inside."""

    DEFAULT_CSS = "Panel { padding: 0 1; }"
    DEFAULT_CLASSES = "panel"

    def __init__(self, title: str = "", *children: Widget, id: str | None = None) -> None:
        super().__init__(*children, id=id)
        self.retitle(title)

    def retitle(self, title: str | Content, subtitle: str | Content = "") -> None:
        """The subtitle stands at the bottom right."""
        titles = tuple(safe(text) if isinstance(text, str) else text for text in (title, subtitle))
        if titles != getattr(self, "_titles", None):  # setting one repaints the whole panel
            self._titles = titles
            self.border_title, self.border_subtitle = (text or None for text in titles)
