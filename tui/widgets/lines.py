"""Drawing line by line, and sending only what changed: every byte may cross a slow SSH connection."""

from collections.abc import Sequence
from itertools import zip_longest

from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.style import Style
from textual.visual import Visual
from textual.widget import Widget

from sentilab.tui.widgets.text import fit


def to_strip(widget: Widget, line: Content, width: int, style: Style | None = None) -> Strip:
    """One line in the widget's colours, with theme variables such as $primary resolved."""
    style = style or widget.visual_style
    strips = Visual.to_strips(widget, fit(line, width), width, 1, style, apply_selection=False)
    return (strips[0] if strips else Strip([])).adjust_cell_length(width, style.rich_style)


class Lines(Widget):
    """A widget whose `draw` returns its lines. Call `redraw` when they may have changed."""

    DEFAULT_CSS = "Lines { height: auto; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._lines: Sequence[Content] = ()
        self._drawn_at: Size | None = None

    def draw(self, width: int, height: int) -> Sequence[Content]:
        """Where the height is `auto`, it is first asked with a height of 0."""
        raise NotImplementedError

    @property
    def lines(self) -> Sequence[Content]:
        if self._drawn_at != self.size:
            self._drawn_at, self._lines = self.size, self.draw(*self.size)
        return self._lines

    def redraw(self) -> None:
        before, resized = self._lines, self._drawn_at != self.size
        self._drawn_at = None
        grows = self.styles.height is not None and self.styles.height.is_auto
        if resized or not (self.size and self.screen.is_current) or (grows and len(self.lines) != len(before)):
            self.refresh(layout=grows)
            return
        pairs = enumerate(zip_longest(before, self.lines, fillvalue=Content()))
        if regions := [Region(0, y, self.size.width, 1) for y, (old, new) in pairs if not old.is_same(new)]:
            self.refresh(*regions)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.draw(width, 0))

    def render_line(self, y: int) -> Strip:
        return to_strip(self, self.lines[y] if y < len(self.lines) else Content(), self.size.width)
