"""The dialog that labels or drops many rows at once, after a look at them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from sentilab.backend.wording import counted
from sentilab.tui.screens.label.choices import Choices, Offer
from sentilab.tui.widgets.dialogs import Dialog
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import LONGEST_ROW, muted, safe


class BulkDecision(NamedTuple):
    rows: list[int]
    labels: Sequence[str] | None  # None drops them
    adds: bool = False  # to those that the rows have


class Bulk(Dialog[BulkDecision]):
    DEFAULT_CSS = """
    Bulk > .dialog { width: 140; height: 40; padding: 0; }
    Bulk Reader { height: 5; }
    Bulk Choices { display: none; }
    """
    AUTO_FOCUS = "RowList"
    BINDINGS = [
        Binding("space", "tick", show=False),
        Binding("c", "cut", show=False),
        Binding("x", "drop", show=False),
    ]

    def __init__(
        self,
        title: str,
        rows: Sequence[int],
        text: Callable[[int], str],
        label: Callable[[int], str],
        offer: Offer,
    ) -> None:
        super().__init__(title, hint="space untick · c cut below · enter label · x drop · esc cancel")
        self._rows, self._text, self._label, self._offer = rows, text, label, replace(offer, has_several=False)
        self._adds = offer.has_several
        self._unticked, self._end = set[int](), len(rows)

    def compose_body(self) -> ComposeResult:
        has_labels = any(map(self._label, self._rows[:100]))
        self._list = RowList([Column(width=1), *[Column("Label", 16)] * has_labels, Column("Text" * has_labels)])
        self._list.show(len(self._rows), self._row)
        yield self._list
        yield Reader()
        yield Choices()

    def on_mount(self) -> None:
        self.query_one(Reader).can_focus = False
        self.query_one(Choices).show(self._offer, 5)
        self._read()

    def _is_ticked(self, at: int) -> bool:
        return at < self._end and at not in self._unticked

    def _ticked(self) -> list[int]:
        return [int(self._rows[at]) for at in range(self._end) if at not in self._unticked]

    def _row(self, at: int) -> TableRow:
        row, is_ticked = int(self._rows[at]), self._is_ticked(at)
        text, labels = self._text(row)[:LONGEST_ROW], [self._label(row)] * (len(self._list.columns) - 2)
        return safe("✓" * is_ticked, "$success"), *labels, text if is_ticked else muted(text)

    @on(RowList.Highlighted)
    def _read(self) -> None:
        count = self._end - sum(at < self._end for at in self._unticked)
        self.query_one(Reader).show(
            self._text(int(self._rows[self._list.cursor])), f"{count:,} of {len(self._rows):,} ticked"
        )
        self.query_one(
            Choices
        ).heading = f"{'A label to add to' if self._adds else 'The label for'} {counted(count, 'row')}"
        self._list.refresh()

    def action_tick(self) -> None:
        at = self._list.cursor
        self._unticked |= set(range(self._end, at + 1))
        self._unticked ^= {at}
        self._end = max(self._end, at + 1)
        self._list.action_move(1)
        self._read()

    def action_cut(self) -> None:
        self._end = self._list.cursor + 1
        self._read()

    def action_drop(self) -> None:
        self.answer(BulkDecision(self._ticked(), None))

    @on(RowList.Selected)
    def _ask(self) -> None:
        choices = self.query_one(Choices)
        choices.display = True
        choices.start_typing()

    def on_descendant_focus(self) -> None:
        self.query_one(Choices).display = self.focused is not self._list

    @on(Choices.Chosen)
    def _chosen(self, event: Choices.Chosen) -> None:
        self.answer(BulkDecision(self._ticked(), event.labels, self._adds))
