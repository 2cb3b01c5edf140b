"""The Runs screen's table."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from textual import on
from textual.content import Content

from sentilab.backend.models.settings import format_setting
from sentilab.backend.runs.run import Spec
from sentilab.backend.wording import counted, percent
from sentilab.tui.plain import duration
from sentilab.tui.state.run_info import RunInfo, still_there
from sentilab.tui.widgets.dialogs import Pick
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.run_format import status_label
from sentilab.tui.widgets.text import muted, safe


class RunColumn(NamedTuple):
    column: Column
    value: Callable[[RunInfo], Any]  # None where the run has none
    text: Callable[[Any], str | Content] = str
    from_width: int = 0  # of the table
    descending: bool = False  # whether the largest comes first


def _of_spec(value: Callable[[Spec], Any]) -> Callable[[RunInfo], Any]:
    return lambda info: None if info.state.status == "damaged" else value(info.run.spec)


def _of_result(name: str) -> Callable[[RunInfo], Any]:
    return lambda info: getattr(info.result, name) if info.result else None


def _model(info: RunInfo) -> tuple[str, str] | None:
    if info.state.status == "damaged":
        return None
    spec = info.run.spec
    if spec.config.grid and info.result and info.result.sweep_winner:
        return info.result.sweep_winner, f"best of {len(info.result.leaderboard)}"
    return spec.model, " ".join(f"{name}={format_setting(value)}" for name, value in spec.changes().items())


def _date(created: float) -> Content:
    return muted(time.strftime("%b %d %H:%M", time.localtime(created)))


ACCURACY = RunColumn(Column("Accuracy", 11, True), _of_result("test_score"), lambda p: percent(p, 2), descending=True)
STARTED = RunColumn(Column("Started", 12, True), _of_spec(lambda spec: spec.created), _date, 105, descending=True)
FIELDS = [
    RunColumn(Column("Run"), lambda info: info.run.name),
    RunColumn(Column("Model"), _model, lambda model: safe(f"{model[0]} ") + safe(model[1], "$accent")),
    RunColumn(Column("Data"), _of_spec(lambda spec: spec.source.name)),
    RunColumn(Column("Label"), lambda info: info.label_column),
    ACCURACY,
    RunColumn(Column("Validation", 12, True), _of_result("validation_score"), percent, 150, descending=True),
    RunColumn(Column("Macro-F1", 10, True), _of_result("macro_f1"), "{:.3f}".format, descending=True),
    RunColumn(Column("Calib. error", 14, True), _of_result("ece"), "{:.3f}".format, 150),
    RunColumn(Column("Device", 8), _of_result("device"), from_width=150),
    RunColumn(Column("Time", 10, True), _of_result("train_seconds"), duration, 105),
    STARTED,
]


class RunTable(Panel):
    """The cursor and the marks stay with their runs through sorting and renaming."""

    DEFAULT_CSS = "RunTable { padding: 0; height: auto; } RunTable RowList { height: auto; }"

    def __init__(self) -> None:
        self.rows = RowList(id="runs")
        super().__init__("Runs", self.rows)
        self.runs: list[RunInfo] = []
        self.marked: list[RunInfo] = []
        self._order, self._descending = STARTED, True

    @property
    def current(self) -> RunInfo | None:
        return self.runs[self.rows.cursor] if self.runs else None

    def show(self, runs: Sequence[RunInfo], cursor: RunInfo | None = None) -> None:
        self.marked, kept = still_there(self.marked, runs), still_there([cursor or self.current], runs)
        value = self._order.value
        ranked = sorted((info for info in runs if value(info) is not None), key=value, reverse=self._descending)
        self.runs = ranked + [info for info in runs if value(info) is None]
        self._fields = [field for field in FIELDS if field.from_width <= self.app.size.width]
        columns = [Column(width=1), *map(self._column, self._fields)]
        at = self.runs.index(kept[0]) if kept else self.rows.cursor
        self.rows.show(len(self.runs), self._row, at, columns)
        marks = f"{len(self.marked)} marked · " if self.marked else ""
        self.retitle(counted(len(runs), "run"), f"{marks}by {self._order.column.title.lower()}")

    def toggle_mark(self) -> None:
        if info := self.current:
            if info in self.marked:
                self.marked.remove(info)
            else:
                self.marked.append(info)
            self.show(self.runs)

    def ask_order(self) -> None:
        rows = [(field.column.title, muted("again to reverse" if field is self._order else "")) for field in FIELDS]
        pick = Pick("Sort by", [Column(), Column()], rows, FIELDS.index(self._order))
        self.app.push_screen(pick, lambda at: None if at is None else self._sort(FIELDS[at]))

    @on(RowList.HeaderClicked)
    def _header_clicked(self, event: RowList.HeaderClicked) -> None:
        self._sort(self._fields[max(0, event.index - 1)])

    def _sort(self, field: RunColumn) -> None:
        self._order, self._descending = field, not self._descending if field is self._order else field.descending
        self.show(self.runs)

    def _column(self, field: RunColumn) -> Column:
        if field is not self._order:
            return field.column
        arrow = " ▼" if self._descending else " ▲"
        return replace(field.column, title=field.column.title + arrow)

    def _row(self, index: int) -> TableRow:
        info = self.runs[index]
        cells = [
            field.text(value)
            if (value := field.value(info)) is not None
            else status_label(info)
            if field is ACCURACY
            else ""
            for field in self._fields
        ]
        if result := info.result:
            figure = "! " * bool(result.warnings) + "F1 " * result.several_labels + percent(result.test_score, 2)
            cells[self._fields.index(ACCURACY)] = safe(figure, "$warning" if result.warnings else "")
        return [safe("●" if info in self.marked else "", "$accent"), *cells]
