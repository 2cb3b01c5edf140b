"""A table that draws only the rows in view, so that a million open at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from sentilab.tui.widgets.lines import to_strip
from sentilab.tui.widgets.text import fit, muted

TableRow = Sequence[str | Content]  # a cell per column; a `str` is shown as plain text
GAP = 2


@dataclass(frozen=True)
class Column:
    title: str = ""  # the list has a header if any column has a title
    width: int | None = None  # None shares what the others leave
    right: bool = False


class RowList(ScrollView, can_focus=True):
    """`show(count, row)` lists `row(0)` to `row(count - 1)`, asked for as they come into view.

    It fills its parent; with `height: auto` it is as high as its rows. `empty` is said when there are none.
    """

    DEFAULT_CSS = """
    RowList { height: 1fr; overflow: hidden auto; text-wrap: nowrap; background: $background; }
    RowList > .rows--cursor { background: $surface; }
    RowList:focus > .rows--cursor, RowList.-active > .rows--cursor {
        background: $block-cursor-background; color: $block-cursor-foreground; text-style: $block-cursor-text-style;
    }
    """
    COMPONENT_CLASSES = {"rows--cursor"}
    ALLOW_SELECT = False
    show_cursor = True
    KEYS_TITLE = "Lists"
    BINDINGS = [
        Binding("down,j", "move(1)", "Next row", show=False),
        Binding("up,k", "move(-1)", "Previous row", show=False),
        Binding("pagedown", "page(1)", "Next page", show=False),
        Binding("pageup", "page(-1)", "Previous page", show=False),
        Binding("home", "jump(0)", "First row", show=False),
        Binding("end", "jump(-1)", "Last row", show=False),
        Binding("enter", "select", "Choose the row", show=False),
    ]

    @dataclass
    class _AtIndex(Message):
        rows: "RowList"
        index: int

        @property
        def control(self) -> "RowList":
            return self.rows

    class Highlighted(_AtIndex):
        """The cursor is on this row. Also sent after `show`, and never for a row that is gone."""

    class Selected(_AtIndex):
        """Enter, or a click on the row under the cursor."""

    class HeaderClicked(_AtIndex):
        """`index` is the column's."""

    def __init__(
        self,
        columns: Sequence[Column] = (Column(),),
        *,
        empty: str = "",
        click_selects: bool = False,
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        super().__init__(id=id, classes=classes)
        self.columns, self.empty, self._click_selects = columns, empty, click_selects
        self.count = self.cursor = 0
        self.row: Callable[[int], TableRow] = lambda index: ()

    def show(
        self, count: int, row: Callable[[int], TableRow], cursor: int = 0, columns: Sequence[Column] | None = None
    ) -> None:
        """Pass `cursor=rows.cursor` to stay in place."""
        self.count, self.row, self.columns = count, row, columns or self.columns
        self.cursor = clamp(cursor, 0, max(0, count - 1))
        self.virtual_size = Size(0, max(1, count) + self._header)
        if self.is_mounted:
            self.refresh()
            self.call_after_refresh(self._reveal)
            self._announce()

    def set_rows(self, rows: Sequence[TableRow], cursor: int = 0, columns: Sequence[Column] | None = None) -> None:
        """`show`, for rows that are already at hand."""
        self.show(len(rows), rows.__getitem__, cursor, columns)

    def move_to(self, index: int) -> None:
        before, self.cursor = self.cursor, clamp(index, 0, max(0, self.count - 1))
        if self.cursor != before:
            self.refresh_line(before + self._header)
            self.refresh_line(self.cursor + self._header)
            self._announce()
        self._reveal()

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.move_to(self.cursor + by * max(1, self.size.height - self._header))

    def action_jump(self, index: int) -> None:
        self.move_to(index % max(1, self.count))

    def action_select(self) -> None:
        if self.count:
            self.post_message(self.Selected(self, self.cursor))

    def on_row_list_highlighted(self, event: Highlighted) -> None:
        if event.index != self.cursor or not self.count:  # overtaken by a newer one
            event.stop()

    def on_resize(self) -> None:
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is None:
            return
        index = at.y - self._header + self.scroll_offset.y
        if at.y < self._header:
            ends = list(accumulate(width + GAP for width in self.widths()))
            self.post_message(self.HeaderClicked(self, sum(at.x >= end for end in ends[:-1])))
        elif index < self.count:
            again = index == self.cursor
            self.move_to(index)
            if again or self._click_selects:
                self.action_select()

    def render_line(self, y: int) -> Strip:
        index, style = y - self._header + self.scroll_offset.y, self.visual_style
        if y < self._header:
            line = self._line([column.title for column in self.columns]).stylize("bold $text-muted")
        elif index >= self.count:
            line = muted(f" {self.empty}" if index == 0 else "")
        elif index == self.cursor and self.show_cursor:
            reverse = Style(reverse=self.get_component_styles("rows--cursor").text_style.reverse)  # left out below
            line, style = self._line(self.row(index), "▌"), self.get_visual_style("rows--cursor") + reverse
            line = Content(line.plain) if reverse.reverse else line  # a reversed colour would be a block
        else:
            line = self._line(self.row(index))
        return to_strip(self, line, self.size.width, style)

    @property
    def _header(self) -> int:
        return int(any(column.title for column in self.columns))

    def widths(self) -> list[int]:
        fixed = [column.width for column in self.columns if column.width is not None]
        left = self.scrollable_content_region.width - 2 - sum(fixed) - GAP * (len(self.columns) - 1)
        flexible = max(1, left // max(1, len(self.columns) - len(fixed)))
        return [flexible if column.width is None else column.width for column in self.columns]

    def _line(self, row: TableRow, mark: str = " ") -> Content:
        cells = zip(row, self.widths(), self.columns, strict=False)
        return Content.assemble(
            (mark, "$primary"), Content(" " * GAP).join(fit(cell, width, column.right) for cell, width, column in cells)
        )

    def _announce(self) -> None:
        if self.count:
            self.post_message(self.Highlighted(self, self.cursor))

    def _reveal(self) -> None:
        self.scroll_to_region(Region(0, self.cursor, 1, 1 + self._header), animate=False, immediate=True, force=True)
