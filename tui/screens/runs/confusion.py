"""A confusion matrix that scrolls under its headings, so that any number of labels fits."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.geometry import clamp
from textual.message import Message

from sentilab.backend.progress import Progress
from sentilab.backend.wording import percent
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.state import run_cache
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList
from sentilab.tui.widgets.text import fit, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.targets.metrics import Scores

MatrixCell = tuple[int, int]  # the true label and the predicted one
PAIR_COLUMNS = [Column("True label"), Column("Predicted"), Column("Rows", 6, True)]


class ConfusionGrid(Lines, can_focus=True):
    """Columns bear the labels' names if all fit, and else the numbers that the rows have."""

    DEFAULT_CSS = "ConfusionGrid { height: 1fr; }"
    KEYS_TITLE = "Confusion matrix"
    BINDINGS = [
        Binding("enter", "open", "Texts", tooltip="List the texts in this cell"),
        Binding("right_square_bracket", "confusion(1)", "Next confusion", tooltip="Go to the next most common mistake"),
        Binding("left_square_bracket", "confusion(-1)", "Previous", tooltip="Go to the one before", show=False),
        *(
            Binding(keys, f"move{by}", show=False)
            for keys, by in {
                "down,j": (1, 0), "up,k": (-1, 0), "right,l": (0, 1), "left,h": (0, -1),
                "pagedown": (10, 0), "pageup": (-10, 0), "end": (0, 10), "home": (0, -10),
            }.items()
        ),
    ]  # fmt: skip

    @dataclass
    class Opened(Message):
        cell: MatrixCell

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[str] = []
        self.counts: Counter[MatrixCell] = Counter()
        self._totals: Counter[int] = Counter()  # by true label
        self.confusions: list[MatrixCell] = []
        self.cursor = self._corner = (0, 0)  # the corner is the first cell in view
        self._heading = self._column = 1  # widths

    def show(self, labels: list[str], counts: Counter[MatrixCell], confusions: list[MatrixCell]) -> None:
        self.labels, self.counts, self.confusions = labels, counts, confusions
        self._totals = Counter()
        for (truth, _), count in counts.items():
            self._totals[truth] += count
        self.move_to(confusions[0] if confusions else (0, 0))

    def move_to(self, cell: MatrixCell) -> None:
        last = len(self.labels) - 1
        self.cursor = clamp(cell[0], 0, last), clamp(cell[1], 0, last)
        self.redraw()

    def action_move(self, down: int, right: int) -> None:
        self.move_to((self.cursor[0] + down, self.cursor[1] + right))

    def action_confusion(self, by: int) -> None:
        if pairs := self.confusions:
            self.move_to(pairs[(pairs.index(self.cursor) + by) % len(pairs) if self.cursor in pairs else 0])

    def action_open(self) -> None:
        self.post_message(self.Opened(self.cursor))

    def on_click(self, event: events.Click) -> None:
        if event.x >= self._heading and 0 < event.y < self.size.height - 2:
            before = self.cursor
            self.move_to((self._corner[0] + event.y - 1, self._corner[1] + (event.x - self._heading) // self._column))
            if self.cursor == before:
                self.action_open()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1, 0)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1, 0)

    def draw(self, width: int, height: int) -> list[Content]:
        if not (size := len(self.labels)):
            return []
        longest = max(safe(label).cell_length for label in self.labels)
        digits = len(f"{max(self.counts.values(), default=0):,}")
        self._heading, self._column = min(longest + 5, width // 3), max(digits, longest, 6) + 2
        named = self._heading + size * self._column <= width
        self._column = self._column if named else max(digits, len(str(size))) + 1
        rows = self._in_view(0, height - 3)
        columns = self._in_view(1, (width - self._heading) // self._column)
        self._corner = rows.start, columns.start

        def heading(text: str, axis: int, at: int) -> Content:
            return safe(text, "bold $accent") if self.cursor[axis] == at else muted(text)

        top = (fit(heading(self.labels[at] if named else str(at + 1), 1, at), self._column, True) for at in columns)
        lines = [Content.assemble(" " * self._heading, *top)]
        for row in rows:
            name = self.labels[row] if named else f"{row + 1:>{len(str(size))}} {self.labels[row]}"
            cells = (self._cell(row, column) for column in columns)
            lines.append(Content.assemble(fit(heading(name, 0, row), self._heading), *cells))
        if len(lines) < height - 2:
            lines.append(Content())
        return [*lines, *self._caption()]

    def _in_view(self, axis: int, room: int) -> range:
        """As before while the cursor is among them, or else around it."""
        size, at, first = len(self.labels), self.cursor[axis], self._corner[axis]
        room = clamp(room, 1, size)
        first = clamp(first if first <= at < first + room else at - room // 2, 0, size - room)
        return range(first, first + room)

    def _cell(self, row: int, column: int) -> Content:
        count = self.counts[row, column]
        large = count >= 0.1 * self._totals[row]
        style = "$text-muted" if not count else "$success" if row == column else "bold $error" if large else "$error"
        cell = fit(f"{count:,}" if count else "·", self._column, right=True)
        return cell.stylize(f"{style} reverse" if (row, column) == self.cursor else style)

    def _caption(self) -> list[Content]:
        truth, predicted = self.cursor
        count, total = self.counts[truth, predicted], self._totals[truth]
        rank = self.confusions.index(self.cursor) + 1 if self.cursor in self.confusions else 0
        percentage = f" of {total:,} ({percent(count / total)})" if total else ""
        return [
            muted("true label ") + safe(self.labels[truth], "bold"),
            Content.assemble(
                muted("predicted  "), safe(self.labels[predicted], "bold"), f": {count:,}{percentage}",
                muted(f" · confusion {rank:,} of {len(self.confusions):,}" if rank else ""),
            ),
        ]  # fmt: skip


class ConfusionView(RunView):
    DEFAULT_CSS = """
    ConfusionView #matrix { width: 2fr; }
    ConfusionView #pairs { width: 1fr; padding: 0; }
    .-narrow ConfusionView #pairs { display: none; }
    """
    SCOPED_CSS = False
    TITLE = "Confusion"
    HOME = "ConfusionGrid"

    def compose_view(self) -> ComposeResult:
        self.matrix = ConfusionGrid()
        yield Panel("True label ↓ · predicted →", self.matrix, id="matrix")
        yield Panel("Most common confusions", RowList(PAIR_COLUMNS, empty="None"), id="pairs")

    def read(self, selection: RunSelection, progress: Progress) -> "tuple[Scores, list[MatrixCell]]":
        scores = run_cache.scores(selection.info)
        return scores, scores.confusions()

    def fill(self, found: "tuple[Scores, list[MatrixCell]]") -> None:
        scores, pairs = found
        labels, counts = scores.labels, scores.confusion
        self.set_class(len(labels) <= 6, "-few")
        self.matrix.show(labels, counts, pairs)
        self.query_one(RowList).set_rows([(labels[a], labels[b], f"{counts[a, b]:,}") for a, b in pairs])

    @on(RowList.Highlighted)
    def _follow(self, event: RowList.Highlighted) -> None:
        self.matrix.move_to(self.matrix.confusions[event.index])

    @on(RowList.Selected)
    def _open(self, event: RowList.Selected) -> None:
        self.post_message(ConfusionGrid.Opened(self.matrix.confusions[event.index]))
