"""The texts that were classified before. They last as long as the app, and are never written to disk."""

from collections.abc import Callable
from dataclasses import dataclass

from sentilab.tui.screens.classify.predictions import RunPrediction
from sentilab.tui.widgets.dialogs import Pick
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList, TableRow

MOST_ENTRIES = 200
COLUMNS = [Column("Text"), Column("Label", 12), Column(width=6, right=True), Column("Run", 14)]


@dataclass(frozen=True)
class HistoryEntry:
    text: str
    prediction: RunPrediction
    truth: str | None

    @property
    def row(self) -> TableRow:
        return self.text, *self.prediction.cells, self.prediction.run


class History(Panel):
    DEFAULT_CSS = "History { padding: 0; }"

    def __init__(self) -> None:
        self.entries: list[HistoryEntry] = []  # the newest first
        self._list = RowList(COLUMNS[:3], empty="Texts that you replace or clear")
        super().__init__("History", self._list)

    def add(self, text: str, prediction: RunPrediction, truth: str | None) -> None:
        if text.strip():
            older = [entry for entry in self.entries if entry.text != text]
            self.entries = [HistoryEntry(text, prediction, truth), *older][:MOST_ENTRIES]
            self._list.set_rows([entry.row for entry in self.entries])

    def offer(self, put: Callable[[str, str | None], None]) -> None:
        entries = self.entries
        pick = Pick("History", COLUMNS, [entry.row for entry in entries])
        self.app.push_screen(pick, lambda at: None if at is None else put(entries[at].text, entries[at].truth))
