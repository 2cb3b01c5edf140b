"""The Classify screen's text box, which shades the words in place."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from textual.cache import LRUCache
from textual.content import Content, Span
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult

from sentilab.tui.plain import printable
from sentilab.tui.widgets.lines import to_strip

LONGEST = 500_000  # characters


class Editor(TextArea):
    """It draws its own rows, since `TextArea` styles a whole paragraph anew for each row of it that is in view."""

    DEFAULT_CSS = "Editor, Editor:focus { background: $background; text-wrap: nowrap; }"
    DEFAULT_CLASSES = "panel"
    _quiet = False

    @dataclass
    class Replaced(Message):
        """One edit took the whole of this text away."""

        text: str

    def __init__(self, placeholder: str) -> None:
        self.shades: Sequence[Span] = ()  # in order, by place in `text`
        self._rows: list[tuple[int, int, int]] = []  # of each wrapped row: its line, start and end
        self._rows_of: tuple[int, list[str]] | None = None  # the width and the lines that they were made for
        self._line_starts: list[int] = []
        self._strips: LRUCache[object, Strip] = LRUCache(256)
        self._titles = Content()
        super().__init__(placeholder=placeholder, highlight_cursor_line=False)

    def put(self, text: str) -> None:
        """Replace the text, in a way that can be undone."""
        self.history.checkpoint()
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor((0, 0) if self.wrapped_document.height > self.size.height else self.document.end)

    def retitle(self, title: Content, subtitle: Content) -> None:
        if not (title + subtitle).is_same(self._titles):  # setting one repaints the whole panel
            self._titles, self.border_title, self.border_subtitle = title + subtitle, title, subtitle or None

    def shade(self, shades: Sequence[Span]) -> None:
        if shades != self.shades:
            with self._repainting_rows():
                self.shades = shades

    def edit(self, edit: Edit) -> EditResult:
        """Shades move with their words until new ones arrive."""
        before = self.text
        start, end = map(self.document.get_index_from_location, (edit.top, edit.bottom))  # type: ignore[attr-defined]
        if len(before) - (end - start) + len(edit.text) > LONGEST:
            message = f"This box takes up to {LONGEST:,} characters. For more, use: sentilab predict --file"
            self.notify(message, severity="warning")
            return EditResult(self.cursor_location, "")
        if end - start == len(before) > 1:
            self.post_message(self.Replaced(before))
        edit.text = edit.text.replace("\t", " ")
        with self._repainting_rows():
            result = super().edit(edit)
            by = len(self.text) - len(before)
            self.shades = [
                span if span.end <= start else Span(span.start + by, span.end + by, span.style)
                for span in self.shades
                if span.end <= start or span.start >= end
            ]
        return result

    def refresh(self, *regions: Region, **options: bool) -> Self:
        return self if self._quiet and not options.get("layout") else super().refresh(*regions, **options)

    @contextmanager
    def _repainting_rows(self) -> Iterator[None]:
        """Only those that changed: each key may cross a slow SSH connection."""
        before, self._quiet = [*map(self.render_line, range(self.size.height))], True
        try:
            yield
        finally:
            self._quiet = False
        if changed := [y for y, strip in enumerate(before) if strip is not self.render_line(y)]:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def on_resize(self) -> None:
        self._rows_of = None  # `TextArea`, whose turn comes next, only now wraps to the new width

    def render_line(self, y: int) -> Strip:
        rows, y = self._wrapped(), y + self.scroll_offset.y
        text, spans = self._row(*rows[y]) if y < len(rows) else ("", [])
        key = text, tuple(spans), self.size.width
        if (strip := self._strips.get(key)) is None:
            strip = self._strips[key] = to_strip(self, Content(text, spans), self.size.width)
        return strip

    def _wrapped(self) -> list[tuple[int, int, int]]:
        if self._rows_of != (self.wrap_width, self.document.lines):
            self._rows_of = self.wrap_width, list(self.document.lines)
            self._rows, self._line_starts = [], [0]
            for number, line in enumerate(self.document.lines):
                breaks = [0, *self.wrapped_document.get_offsets(number), len(line) + 1]  # one more, for the cursor
                self._rows += [(number, start, end) for start, end in pairwise(breaks)]
                self._line_starts.append(self._line_starts[-1] + len(line) + 1)
        return self._rows

    def _row(self, line: int, start: int, end: int) -> tuple[str, list[Span]]:
        text = printable(self.document.get_line(line)[start:end]).ljust(end - start)
        start, end = self._line_starts[line] + start, self._line_starts[line] + end
        first = bisect_right(self.shades, start, key=lambda span: span.end)
        spans = [*self.shades[first : first + end - start]]
        if self.has_focus:
            low, high = sorted(self._line_starts[row] + column for row, column in self.selection)
            spans.append(Span(low, max(high, low + 1), "reverse"))  # the selection, or else the cursor
        if self.document.end == (0, 0):
            return str(self.placeholder), [Span(0, len(self.placeholder), "$text-muted"), *spans]
        return text, [
            Span(max(span.start, start) - start, min(span.end, end) - start, span.style)
            for span in spans
            if span.start < end and span.end > start
        ]
