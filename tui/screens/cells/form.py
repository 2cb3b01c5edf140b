"""The dialog with a cell check's sizes, seed, dtype and device."""

from dataclasses import replace

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid
from textual.widgets import Static

from sentilab.backend.cells.case import SETTINGS, Case
from sentilab.backend.errors import UserError
from sentilab.tui.widgets.dialogs import Dialog
from sentilab.tui.widgets.inputs import Menu, TextBox
from sentilab.tui.widgets.text import muted, safe

FIELDS = ("inputs", "hidden", "steps", "seed", "dtype")


class CaseForm(Dialog[Case]):
    DEFAULT_CSS = """
    CaseForm Grid { height: auto; grid-size: 3; grid-columns: 7 14 1fr; grid-rows: 1; grid-gutter: 0 2; }
    CaseForm .problem { margin-top: 1; }
    """
    BINDINGS = [
        Binding("enter", "accept", show=False, priority=True),
        Binding("down", "app.focus_next", show=False, priority=True),
        Binding("up", "app.focus_previous", show=False, priority=True),
    ]

    def __init__(self, case: Case, devices: list[str]) -> None:
        super().__init__("Settings", hint="↑↓ field · ←→ choice · enter accept · esc cancel")
        self._case, self._devices = case, devices

    def compose_body(self) -> ComposeResult:
        with Grid():
            for name in FIELDS:
                setting, value = SETTINGS[name], str(getattr(self._case, name))
                yield Static(name)
                yield Menu(setting.choices, value, id=name) if setting.choices else TextBox(value, id=name)
                yield Static(muted(setting.help))
            yield Static("device")
            yield Menu(self._devices, self._case.device, id="device")
            yield Static(muted("Where both sides run."))
        yield Static(classes="problem")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not any(menu.expanded for menu in self.query(Menu))  # an open menu needs these keys

    def action_accept(self) -> None:
        fields: list[TextBox | Menu] = [*self.query(TextBox), *self.query(Menu)]
        values = {str(field.id): str(field.value) for field in fields}
        device = values.pop("device")
        try:
            self.answer(replace(replace(self._case, device="cpu").changed(values), device=device))
        except UserError as error:
            self.query_one(".problem", Static).update(safe(error))
