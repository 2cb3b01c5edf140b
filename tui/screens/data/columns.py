"""The dialog that settles which columns hold the text and the label."""

from dataclasses import replace
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from sentilab.backend.data.source import FLAG_JOINER, Source, joined_columns
from sentilab.tui.widgets.dialogs import Dialog
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import key_hints, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.io.preview import Preview

WIDEST_NAME = 32


class ColumnQuestion(Dialog[Source]):
    """Starts from the best guess. Returns the source with its columns named, or without if they must be read anew."""

    DEFAULT_CSS = """
    ColumnQuestion > .dialog { width: 110; }
    ColumnQuestion RowList { height: auto; max-height: 50vh; margin-bottom: 1; }
    """
    BINDINGS = [
        Binding("t", "text", show=False),
        Binding("a", "add_text", show=False),
        Binding("l", "label", show=False),
        Binding("f", "flag", show=False),
        Binding("n", "no_label", show=False),
        Binding("g", "group", show=False),
        Binding("h", "header", show=False),
    ]

    def __init__(self, source: Source, preview: "Preview", problem: str = "") -> None:
        super().__init__("Columns", hint="enter open · esc cancel")
        self._source, self._preview, self._problem = source, preview, problem
        self._text = list(preview.text or preview.text_candidates[:1])
        self._label = preview.label or next((c for c in preview.label_candidates if c not in self._text), None)
        self._group = source.group if source.group in preview.columns else None
        names = min(WIDEST_NAME, max(safe(name).cell_length for name in ("Column", *preview.columns)))
        self._list = RowList([Column("Use as", 6), Column("Column", names), Column("First values")])
        self._list.show(len(preview.columns), self._row)

    def compose_body(self) -> ComposeResult:
        yield Static("Which columns hold the text and the label? A ? marks another candidate.", classes="message")
        yield self._list
        yield Static(
            key_hints(("t", "use as the text"), ("a", "add to the text"), ("l", "use as the label"), ("n", "no label"))
        )
        yield Static(key_hints(("f", "add to the labels, where each has a column of 1 and 0")))
        yield Static(key_hints(("g", "group by it: rows of one author, say, stay on one side of a split")))
        if self._preview.header is not None:
            yield Static(
                key_hints(("h", f"take the first row as {'data' if self._preview.header else 'column names'}"))
            )
        yield Static(safe(self._problem), classes="problem")

    def _row(self, at: int) -> TableRow:
        preview, name = self._preview, self._preview.columns[at]
        roles = {self._group: "group"} | dict.fromkeys(self._labels, "label") | dict.fromkeys(self._text, "text")
        if name in roles:
            role = safe(roles[name], "bold $accent")
        elif name in preview.text_candidates:
            role = muted("text?")
        else:
            role = muted("label?" if name in preview.label_candidates else "")
        half = WIDEST_NAME // 2  # a survey's questions often differ only at their ends
        shown = name if len(name) <= WIDEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
        return role, shown, " · ".join(row[at][:60] for row in preview.rows)

    @property
    def _column(self) -> str:
        return self._preview.columns[self._list.cursor]

    def action_text(self) -> None:
        self._text.clear()
        self.action_add_text()

    def action_add_text(self) -> None:
        if self._column not in self._text:
            self._text.append(self._column)
        self._label = None if self._label == self._column else self._label
        self._list.refresh()

    def action_label(self) -> None:
        self._label, self._text = self._column, [name for name in self._text if name != self._column]
        self._list.refresh()

    def action_flag(self) -> None:
        others = [name for name in self._labels if name != self._column]
        if self._column not in self._text:
            self._label = joined_columns(others + [self._column] * (self._column not in self._labels))
            self._list.refresh()

    @property
    def _labels(self) -> list[str]:
        return (
            [self._label]
            if self._label in self._preview.columns
            else (self._label or "").split(FLAG_JOINER)
            if self._label
            else []
        )

    def action_no_label(self) -> None:
        self._label = None
        self._list.refresh()

    def action_group(self) -> None:
        if self._column not in (self._label, *self._text):
            self._group = None if self._group == self._column else self._column
            self._list.refresh()

    def action_header(self) -> None:
        if self._preview.header is not None:
            self.answer(replace(self._source, text=(), label=None, group=None, header=not self._preview.header))

    @on(RowList.Selected)
    def _accept(self) -> None:
        if self._text:
            group = None if self._group in (self._label, *self._text) else self._group
            self.answer(replace(self._source, text=tuple(self._text), label=self._label or "", group=group))
        else:
            self.query_one(".problem", Static).update("First mark the text with t.")
