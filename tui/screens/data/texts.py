"""The rows of a split, with the chosen one in full beside them."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.labels import row_labels
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import LONGEST_ROW, marked, muted, safe

if TYPE_CHECKING:
    import numpy as np

    from sentilab.backend.data.corpus import Corpus

LEAD = 12  # characters that a row shows before its first match


class Texts(Horizontal):
    DEFAULT_CSS = """
    Texts > #list { width: 3fr; padding: 0; }
    Texts > #beside { width: 2fr; }
    Texts #search { margin: 0 1; }
    Texts #text { height: 3fr; }
    Texts #health { height: 2fr; }
    """

    def compose(self) -> ComposeResult:
        with Panel(id="list"):
            yield TextBox(placeholder="/ to search", id="search")
            yield RowList(empty="No row matches. x shows them all.", id="rows")
        with Vertical(id="beside"):
            yield Reader("Text", id="text")
            yield Reader("Health", id="health")

    def show(self, corpus: "Corpus", split: str, rows: Sequence[int], query: str, filters: list[str]) -> None:
        self._corpus, self._split, self._rows = corpus, corpus.splits[split], rows
        self._query = re.compile(re.escape(query), re.IGNORECASE) if query else None
        total = len(self._split)
        count = f"{len(rows):,} of {total:,} rows" if len(rows) < total else f"{total:,} rows"
        self.query_one("#list", Panel).retitle(" · ".join([split, *filters]), count)
        labels = min(
            max(12, self.app.size.width // 7), max(safe(name).cell_length for name in ("Label", *corpus.labels))
        )
        labels = labels if corpus.sets is None else self.app.size.width // 5
        columns = [Column("Row", max(3, len(f"{total:,}")), right=True), Column("Label", labels), Column("Text")]
        self.query_one(RowList).show(len(rows), self._row, columns=columns)
        if not len(rows):
            self.query_one("#text", Reader).show("", "Text")

    @property
    def chosen(self) -> int | None:
        """The row under the cursor, as a position in its split."""
        rows = self.query_one(RowList)
        return int(self._rows[rows.cursor]) if rows.count else None

    def positions(self) -> "tuple[np.ndarray, int] | None":
        """Those of the listed rows in their source, and the cursor's place among them."""
        rows = self.query_one(RowList)
        return (self._split.positions[self._rows], rows.cursor) if rows.count else None

    @on(RowList.Highlighted)
    def _read(self, event: RowList.Highlighted) -> None:
        number, label, text = self._at(event.index)
        self.query_one("#text", Reader).show(self._marked(text, multiline=True), safe(f"Row {number} · ") + label)

    @on(RowList.Selected)
    def _enter_text(self) -> None:
        self.query_one("#text").focus()

    def _at(self, index: int) -> tuple[str, Content, str]:
        row = int(self._rows[index])
        code = int(self._split.labels[row])
        return f"{row + 1:,}", row_labels(self._corpus, code), self._split.texts[row].as_py()

    def _row(self, index: int) -> TableRow:
        number, label, text = self._at(index)
        match = self._query.search(text) if self._query else None
        start = match.start() - LEAD if match and match.start() > 2 * LEAD else 0
        shown = self._marked(("…" if start else "") + text[start : start + LONGEST_ROW], multiline=False)
        return muted(number), label, shown if shown.plain.strip() else muted("(empty)")

    def _marked(self, text: str, multiline: bool) -> Content:
        matches = self._query.finditer(text) if self._query else ()
        return marked(text, (match.span() for match in matches), multiline)
