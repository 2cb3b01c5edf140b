"""The dialog that adds, renames and merges labels."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding

from sentilab.backend.errors import UserError
from sentilab.backend.wording import quoted
from sentilab.tui.state.labelling import split_names
from sentilab.tui.widgets.dialogs import Confirm, Dialog, Pick, Prompt
from sentilab.tui.widgets.rows import Column, RowList

if TYPE_CHECKING:
    from sentilab.backend.labelling.labeller import Labeller

COLUMNS = [Column("Label"), Column("Rows", 9, right=True)]


class Names(Dialog[None]):
    DEFAULT_CSS = "Names > .dialog { padding: 0; } Names RowList { height: auto; min-height: 4; max-height: 80vh; }"
    BINDINGS = [
        Binding("a", "add", show=False),
        Binding("r", "rename", show=False),
        Binding("m", "merge", show=False),
        Binding("s", "several", show=False),
    ]

    def __init__(self, labeller: "Labeller") -> None:
        several = "" if labeller.decisions.has_several else "s several a text · "
        super().__init__("Labels", hint=f"a add · r rename · m merge · {several}esc close")
        self._labeller, self._list = labeller, RowList(COLUMNS, empty="None yet")

    def compose_body(self) -> ComposeResult:
        yield self._list

    def on_screen_resume(self) -> None:
        self._list.set_rows(self._rows(), self._list.cursor)

    def _rows(self) -> list[tuple[str, str]]:
        return [(name, f"{count:,}") for name, count in self._labeller.decisions.counts().items()]

    def action_several(self) -> None:
        def allow(yes: str | None) -> None:
            if yes:
                self._labeller.allow_several()
                self.call_later(self.answer, None)

        if not self._labeller.decisions.has_several:
            question = "Let a text have any number of labels? Their keys then tick them, and Enter saves."
            self.app.push_screen(Confirm("Several labels", question), allow)

    def action_add(self) -> None:
        self.app.push_screen(adding(self._labeller))

    def action_rename(self) -> None:
        def rename(name: str) -> None:
            if (
                (owner := self._labeller.decisions.present_name(name))
                and owner != label
                and owner.casefold() == name.strip().casefold()
            ):
                raise UserError(f"There is a label {quoted(name)} already. To join the two, merge them with m.")
            self._labeller.rename(label, name)

        if self._list.count:
            label = str(self._list.row(self._list.cursor)[0])
            self.app.push_screen(Prompt("Rename", f"A new name for {quoted(label)}:", label, check=rename))

    def action_merge(self) -> None:
        def merge(at: int | None) -> None:
            try:
                if at is not None:
                    self._labeller.rename(label, others[at][0])
                    self.on_screen_resume()
            except UserError as error:
                self.app.notify(str(error), severity="error")

        if self._list.count > 1:
            label = str(self._list.row(self._list.cursor)[0])
            others = [row for row in self._rows() if row[0] != label]
            self.app.push_screen(Pick(f"Merge {quoted(label)} into", COLUMNS, others), merge)


def adding(labeller: "Labeller") -> Prompt:
    message = "Their names, with commas between them. Names that say what they mean give better first suggestions."
    return Prompt("New labels", message, check=lambda typed: [*map(labeller.add, split_names(typed))])
