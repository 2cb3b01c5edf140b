"""Outside text (reviews, labels, paths, errors) goes through `safe`: Textual would read a plain `str` as markup."""

from collections.abc import Iterable
from itertools import islice

from rich.cells import cell_len
from textual.content import Content, Span

from sentilab.tui.plain import printable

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


def key_hints(*hints: tuple[str, str], between: str = "   ") -> Content:
    """Keys with what they do, as the footer shows them."""
    return Content(between).join(Content.assemble((key, "bold $accent"), " ", safe(text)) for key, text in hints)
