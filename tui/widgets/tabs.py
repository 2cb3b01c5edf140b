"""Text that can be clicked, and a row of tabs made of it."""

from collections.abc import Iterable

from textual.content import Content
from textual.style import Style

from sentilab.tui.widgets.text import muted, safe


def clickable(text: Content, action: str) -> Content:
    return text.stylize(Style.from_meta({"@click": action}))


def tabs(titles: Iterable[tuple[str, str, str]], current: str, style: str = "bold reverse") -> Content:
    """A row of tabs, each given as key, title and the action of a click. `current` is a title."""

    def tab(key: str, title: str) -> Content:
        return safe(f" {key} {title} ", style) if title == current else muted(f" {key} ") + f"{title} "

    return Content(" ").join(clickable(tab(key, title), action) for key, title, action in titles)
