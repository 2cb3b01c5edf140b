"""The placeholder for a screen or panel that has nothing to show yet."""

from textual.content import Content
from textual.widgets import Static

from sentilab.tui.widgets.text import safe


class Empty(Static):
    """What an empty place says: a headline, and what to do next. It fills its parent."""

    DEFAULT_CSS = "Empty { width: 1fr; height: 1fr; padding: 0 2; content-align: center middle; text-align: center; }"

    def __init__(
        self, headline: str = "", advice: str | Content = "", id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.say(headline, advice)

    def say(self, headline: str, advice: str | Content = "") -> None:
        advice = safe(advice, "$text-muted", multiline=True) if isinstance(advice, str) else advice
        self.update(Content("\n\n").join(part for part in (safe(headline, "bold"), advice) if part))
