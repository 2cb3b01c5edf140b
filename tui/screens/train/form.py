"""The Train screen's form. Its fields derive from the chosen model's config type."""

from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message
from textual.widgets import Static

from sentilab.backend.errors import UserError
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.registry import PRESETS, family_of
from sentilab.backend.models.settings import AUTO, SEEDS, SWEEP_SETTINGS, Config, checked_seed, format_setting
from sentilab.backend.runs import store
from sentilab.backend.runs.run import Spec
from sentilab.tui.widgets.dialogs import Pick, Prompt
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import muted, safe

START, MODEL, DEVICE, NAME, SEED = FIXED = ("start", "model", "device", "name", "seed")
PRESELECTED = "auto"
HELP = {
    START: "The defaults are good ones. To change a setting, choose it and press Enter.",
    DEVICE: "Where to train; auto takes the least busy GPU.",
    NAME: "The run's name; by default the model's and a number.",
    SEED: SEEDS.help,
}


class SettingsForm(Panel):
    """A list of settings, so that single keys work all the time. Only checked values get in."""

    DEFAULT_CSS = """
    SettingsForm { padding: 0; }
    SettingsForm > Static { height: 5; padding: 0 1; border-top: solid $border-blurred; color: $text-muted; }
    """
    KEYS_TITLE = "Settings"
    BINDINGS = [
        Binding("right,l", "step(1)", "Next value", tooltip="Give the setting its next value", show=False),
        Binding("left,h", "step(-1)", "Previous value", tooltip="Give the setting its previous value", show=False),
        Binding("backspace,delete", "reset", "Default", tooltip="Give the setting its default value", show=False),
    ]

    class Start(Message):
        pass

    class ChooseDevice(Message):
        pass

    def __init__(self) -> None:
        super().__init__("New run")
        self.model, self.run_name, self.seed, self.device = PRESELECTED, "", Spec.seed, "auto"
        self._configs: dict[str, Config] = {}  # each model keeps its changes
        self._list, self._help = RowList(id="settings"), Static()

    @property
    def config(self) -> Config:
        return self._configs.get(self.model, PRESETS[self.model].config)

    @property
    def field(self) -> str:
        return self.fields[self._list.cursor]

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._help

    def on_mount(self) -> None:
        self.show()

    def fill(self, spec: Spec) -> None:
        self.model = spec.model if spec.model in PRESETS else _model_like(spec.config)
        self._configs[self.model], self.seed, self.run_name = spec.config, spec.seed, ""
        self.show()

    def show(self) -> None:
        unusable = () if self.config.can_be_swept else SWEEP_SETTINGS
        self.fields = [*FIXED, *(name for name in self.config.settings() if name not in unusable)]
        rows = [self._row(field) for field in self.fields]
        self._list.set_rows(rows, self._list.cursor, [Column(width=13), Column()])
        self.border_subtitle = self.model  # a narrow list cuts it short

    def choose_model(self) -> None:
        def chosen(position: int | None) -> None:
            if position is not None:
                self.model = list(PRESETS)[position]
                self.show()

        rows = [(name, muted(preset.summary)) for name, preset in PRESETS.items()]
        columns = [Column(width=max(map(len, PRESETS))), Column()]
        self.app.push_screen(Pick("Model", columns, rows, list(PRESETS).index(self.model)), chosen)

    def action_step(self, by: int) -> None:
        def stepped(values: list[str], value: str) -> str:
            return values[(values.index(value) + by) % len(values)]

        if self.field == MODEL:
            self.model = stepped(list(PRESETS), self.model)
            self.show()
        elif self.field not in FIXED and not (setting := self.config.settings()[self.field]).is_typed:
            self._try(
                stepped(list(setting.choices or ("true", "false")), format_setting(self.config.as_dict()[self.field]))
            )

    def action_reset(self) -> None:
        if self.field in (NAME, SEED):
            self._try("" if self.field == NAME else Spec.seed)
        elif self.field not in FIXED:
            self._try(PRESETS[self.model].config.as_dict()[self.field])

    @on(RowList.Highlighted)
    def _explain(self) -> None:
        field = self.field
        text = PRESETS[self.model].summary + "." if field == MODEL else HELP.get(field)
        if field == START and isinstance(self.config, RecurrentConfig) and self.config.hints:
            text = "To compare cells, press 4, then p: here pooling and hints hide the gap."
        if field == DEVICE and not self.config.uses_device:
            text = "This model trains on the CPU, whichever device is chosen."
        elif field == DEVICE and "," in self.device and not self.config.is_distributed:
            text = "This model takes the least busy of these cards."
        self._help.update(safe(text or self.config.settings()[field].help), layout=False)

    @on(RowList.Selected)
    def _edit(self) -> None:
        field, setting = self.field, SEEDS if self.field == SEED else self.config.settings().get(self.field)
        if field == MODEL:
            self.choose_model()
        elif field in (START, DEVICE):
            self.post_message(self.Start() if field == START else self.ChooseDevice())
        elif setting is None:
            self._ask(HELP[NAME], self.run_name)
        elif setting.is_typed:
            value = self.seed if field == SEED else self.config.as_dict()[field]
            self._ask(f"{setting.help}\nGive {setting.expects()}.", setting.format(value))
        else:
            self.action_step(1)

    def _ask(self, message: str, value: str) -> None:
        self.app.push_screen(Prompt(self.field, message, value, check=self._set))

    def _try(self, value: Any) -> None:
        try:
            self._set(value)
        except UserError as error:
            self.app.notify(str(error), severity="error")

    def _set(self, value: Any) -> None:
        """Raises UserError, and then changes nothing."""
        if self.field == NAME:
            self.run_name = store.checked_name(value.strip()) if value.strip() else ""
        elif self.field == SEED:
            self.seed = checked_seed(value)
        else:
            self._configs[self.model] = self.config.changed({self.field: value})
        self.show()

    def _row(self, field: str) -> TableRow:
        if field == START:
            return safe("▶ Train", "bold $success"), muted("enter or t")
        if field in FIXED:
            value = {MODEL: self.model, DEVICE: self.device, NAME: self.run_name or AUTO, SEED: str(self.seed)}[field]
            return muted(field), safe(value, "bold" if field == MODEL else "")
        value = self.config.as_dict()[field]
        changed = value != PRESETS[self.model].config.as_dict().get(field)
        text = self.config.settings()[field].format(value)
        return muted(field), safe(f"{text} *", "bold $accent") if changed else safe(text)


def _model_like(config: Config) -> str:
    return next(name for name, preset in PRESETS.items() if preset.family == family_of(config))
