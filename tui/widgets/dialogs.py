"""Modal dialogs. Use as `app.push_screen(Confirm(...), callback)`; the callback gets None after Esc."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from sentilab.backend.errors import UserError, describe
from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList
from sentilab.tui.widgets.text import safe

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer | None]):
    """A titled box over the screen. Subclasses write `compose_body`."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog > .dialog {
        width: 68; max-width: 100%; height: auto; max-height: 100%; padding: 1 2;
        background: $background; border: round $primary;
        border-title-style: bold; border-subtitle-color: $text-muted;
    }
    Dialog .message { margin-bottom: 1; }
    Dialog .problem { color: $error; }
    """
    SCOPED_CSS = False
    BINDINGS = [Binding("escape", "cancel", show=False)]

    def __init__(self, title: str, hint: str = "enter choose · esc cancel", name: str | None = None) -> None:
        super().__init__(name=name)
        self._heading, self._hint = title, hint

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = safe(self._heading), safe(self._hint)
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        yield from ()

    def answer(self, value: Answer | None) -> None:
        if self.is_active:  # keys typed ahead can answer twice
            self.dismiss(value)

    def action_cancel(self) -> None:
        self.answer(None)


class TextDialog(Dialog[None]):
    """A text to read."""

    DEFAULT_CSS = """
    TextDialog > .dialog { width: 80; padding: 0 1; }
    TextDialog Reader { height: auto; max-height: 85vh; }
    """
    BINDINGS = [Binding("enter,q,question_mark", "cancel", show=False)]

    def __init__(self, title: str, text: Content) -> None:
        super().__init__(title, hint="↑↓ scroll · esc close")
        self._text = text

    def compose_body(self) -> ComposeResult:
        yield Reader().remove_class("panel")

    def on_mount(self) -> None:
        self.query_one(Reader).show(self._text)


class Choice(Dialog[str]):
    """A few answers, each with its key: `{"k": "Keep it", "d": "Delete it"}`. Returns the key."""

    DEFAULT_CSS = "Choice RowList { height: auto; }"

    def __init__(self, title: str, message: str, answers: dict[str, str], name: str | None = None) -> None:
        super().__init__(title, name=name)
        self._message, self._answers = message, list(answers.items())

    def compose_body(self) -> ComposeResult:
        yield Static(safe(self._message, multiline=True), classes="message")
        rows = RowList([Column(width=1), Column()], click_selects=True)
        rows.set_rows([(safe(key, "bold $accent"), text) for key, text in self._answers])
        yield rows

    def on_key(self, event: events.Key) -> None:
        if event.key in dict(self._answers):
            event.stop()
            self.answer(event.key)

    def on_row_list_selected(self, event: RowList.Selected) -> None:
        self.answer(self._answers[event.index][0])


class Confirm(Choice):
    """Returns "y" if the user agrees, else None. Enter alone declines."""

    def __init__(self, title: str, message: str, yes: str = "Yes", no: str = "Cancel") -> None:
        super().__init__(title, message, {"n": no, "y": yes})

    def answer(self, value: str | None) -> None:
        super().answer(value if value == "y" else None)


class Pick(Dialog[int]):
    """One row of a table. Returns its position. Typing goes to the row whose name starts so."""

    DEFAULT_CSS = """
    Pick > .dialog { width: 96; padding: 0; }
    Pick RowList { height: auto; max-height: 80vh; }
    Pick #in-full { height: auto; padding: 0 1; border-top: solid $border-blurred; display: none; }
    """
    _typed = ""

    def __init__(
        self, title: str, columns: Sequence[Column], rows: Sequence[Sequence[str | Content]], cursor: int = 0
    ) -> None:
        super().__init__(title, hint="type to find · enter choose · esc cancel")
        self._rows = RowList(columns, click_selects=True)
        self._rows.set_rows(rows, cursor)
        self._name_column = 1 if columns[0].width == 1 else 0  # a column that narrow holds ticks

    def compose_body(self) -> ComposeResult:
        yield self._rows
        yield Static(id="in-full")

    def on_key(self, event: events.Key) -> None:
        """j and k move, unless they continue a name."""
        letter = event.character if event.is_printable and event.character else ""
        prefixes = []
        if letter and self._typed:
            prefixes.append(self._typed + letter)
        if letter not in ("", "j", "k"):
            prefixes.append(letter)
        self._typed = ""
        for start in prefixes:
            if (at := self._find(start)) is not None:
                event.stop()
                self._typed = start
                self._rows.move_to(at)
                return

    def _find(self, start: str) -> int | None:
        names = [str(self._rows.row(at)[self._name_column]) for at in range(self._rows.count)]
        fitting = [at for at, name in enumerate(names) if name.casefold().startswith(start.casefold())]
        return next((at for at in fitting if len(names[at]) == len(start)), fitting[0] if fitting else None)

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_row_list_highlighted)

    def on_row_list_highlighted(self) -> None:
        """Where the last column is a sentence that some row cuts short, spell it out below."""
        rows, in_full = self._rows, self.query_one("#in-full", Static)
        if rows.count and rows.size.width and rows.columns[-1].width is None:
            cells = [rows.row(at)[-1] for at in range(rows.count)]
            in_full.display = any(len(cell) > rows.widths()[-1] for cell in cells)
            in_full.update(safe(cells[rows.cursor]))

    def on_row_list_selected(self, event: RowList.Selected) -> None:
        self.answer(event.index)


class Prompt(Dialog[str]):
    """A line of text. If `check` raises UserError or OSError, the dialog shows why and stays open."""

    def __init__(self, title: str, message: str, value: str = "", check: Callable[[str], object] = str) -> None:
        super().__init__(title, hint="enter accept · esc cancel")
        self._message, self._value, self._check = message, value, check

    def compose_body(self) -> ComposeResult:
        yield Static(safe(self._message, multiline=True), classes="message")
        yield TextBox(self._value)
        yield Static(classes="problem")

    def on_input_submitted(self, event: TextBox.Submitted) -> None:
        try:
            self._check(event.value)
        except (UserError, OSError) as error:
            self.query_one(".problem", Static).update(safe(describe(error)))
        else:
            self.answer(event.value)
