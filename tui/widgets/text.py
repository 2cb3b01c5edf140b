"""Outside text (reviews, labels, paths, errors) goes through `safe`: Textual would read a plain `str` as markup."""

from collections.abc import Iterable
from itertools import islice

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content, Span
from textual.widgets import Static

from sentilab.tui.plain import printable
from sentilab.tui.widgets.scrolling import SCROLL_KEYS

LONGEST_SHOWN = 20_000  # characters that a reader lays out at once
LONGEST_ROW = 300  # characters of a text that a list looks at
MOST_MARKS = 500


def safe(text: object, style: str = "", *, multiline: bool = False) -> Content:
    """Text for any widget, title or option. Characters keep their offsets. `style` is such as "bold $accent"."""
    content = Content(printable(text, multiline=multiline))
    return content.stylize(style) if style else content


def muted(text: object) -> Content:
    return safe(text, "$text-muted")


def marked(text: str, places: Iterable[tuple[int, int]], multiline: bool = False) -> Content:
    """With the stretches at these places standing out, as the matches of a search."""
    marks = [
        Span(a, min(b, len(text)), "bold underline $accent") for a, b in islice(places, MOST_MARKS) if a < len(text)
    ]
    return safe(text, multiline=multiline).add_spans(marks)


def fit(cell: str | Content, width: int, right: bool = False) -> Content:
    """Exactly `width` columns of text, padded or cut with an ellipsis."""
    if width <= 0:
        return Content()
    room = 4 * width + 8  # enough for combining marks; a longer text is never measured
    content = safe(cell[:room]) if isinstance(cell, str) else cell
    if content.cell_length > width:
        content = content.truncate(width, ellipsis=True)
    gap = max(0, width - cell_len(content.plain))
    return content.pad_left(gap) if right else content.pad_right(gap)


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


def key_hints(*hints: tuple[str, str], between: str = "   ") -> Content:
    """Keys with what they do, as the footer shows them."""
    return Content(between).join(Content.assemble((key, "bold $accent"), " ", safe(text)) for key, text in hints)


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
