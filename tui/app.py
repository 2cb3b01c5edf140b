"""The app: switching screens, the keys that work everywhere, and quitting."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import NoReturn

from textual import events, on
from textual.app import SystemCommand
from textual.binding import Binding
from textual.filter import LineFilter
from textual.screen import Screen
from textual.widgets import Input, TextArea

from sentilab.backend.data.source import Source
from sentilab.backend.wording import percent
from sentilab.tui.frame.help import Action, actions, help_text
from sentilab.tui.frame.page import Page
from sentilab.tui.state import preferences
from sentilab.tui.state.labelling import LabellingOptions
from sentilab.tui.state.navigation import SCREENS, Destination
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.state.shared import SharedState
from sentilab.tui.terminal import process
from sentilab.tui.terminal.ascii import AsciiFilter
from sentilab.tui.terminal.typeahead import OrderedKeys
from sentilab.tui.widgets import themes
from sentilab.tui.widgets.dialogs import Choice, TextDialog


def _page(name: str) -> Page:
    return getattr(import_module(f"sentilab.tui.screens.{name}.screen"), f"{name.title()}Screen")(name=name)


class SentilabApp(SharedState, OrderedKeys):
    """Opens `source`, if there is one, once the first frame is up."""

    TITLE = "sentilab"
    CSS_PATH = "app.tcss"
    MODES = {name: partial(_page, name) for name in SCREENS}
    DEFAULT_MODE = SCREENS[0]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]
    KEYS_TITLE = "Everywhere"
    BINDINGS = [
        *(
            Binding(str(number), f"go('{name}')", name.title(), tooltip=f"Go to the {name.title()} screen", show=False)
            for number, name in enumerate(SCREENS, 1)
        ),
        Binding("question_mark,f1", "help", "Help", tooltip="List the keys"),
        Binding("q,ctrl+q", "quit", "Quit", tooltip="Quit; training can continue in the background"),
        Binding("ctrl+p", "command_palette", "Palette", tooltip="Find any action by name", priority=True),
        Binding("f2", "next_theme", "Theme", tooltip="Change the colours: dark, light or the terminal's", show=False),
        Binding("f3", "toggle_ascii", "ASCII", tooltip="Switch ASCII charts and frames on or off", show=False),
    ]

    def __init__(
        self, source: Source | None = None, ascii_only: bool = False, labelling: LabellingOptions | None = None
    ) -> None:
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)  # or Textual would paint in greys
        self.set_reactive(SharedState.requested_source, source)
        self.labelling, self._begins_labelling = labelling or self.labelling, labelling is not None
        self.animation_level = "none"
        encoding = getattr(sys.__stderr__, "encoding", None) or "utf-8"  # Textual draws on standard error
        self._ascii_filter = AsciiFilter(encoding)
        self.set_reactive(SharedState.ascii_only, ascii_only or not encoding.lower().startswith("utf"))
        for theme in themes.THEMES.values():
            self.register_theme(theme)
        few_colours = self.no_color or self.console.color_system in (None, "standard")
        self.theme = themes.TERMINAL.name if few_colours else themes.remembered()

    def run_to_exit(self) -> NoReturn:
        process.run(self)

    def clear_selection(self) -> None:
        """From Python 3.12 on, Textual starts tasks eagerly, so an Input may call this before any screen is up."""
        if self.screen_stack:
            super().clear_selection()

    @on(SharedState.NavigationRequested)
    async def _navigate(self, event: SharedState.NavigationRequested) -> None:
        await self.action_go(event.destination.screen, event.destination)

    async def action_go(self, name: str, destination: Destination | None = None) -> None:
        if not isinstance(self.screen, Page):
            return
        if name != self.current_mode:
            self.screen.leave_text_box()
            await self.switch_mode(name)
        if destination and isinstance(page := self.screen, Page):
            page.call_later(page.catch_up)
            page.call_later(page.receive, destination)

    def on_mount(self) -> None:
        self.watch(self, "corpus", self._begin_labelling, init=False)

    async def _begin_labelling(self) -> None:
        """The Data screen comes first, since it asks about columns, and says why data does not open."""
        if self._begins_labelling:
            self._begins_labelling = False
            await self.action_go("label")

    def watch_runs(self, before: tuple[RunInfo, ...], after: tuple[RunInfo, ...]) -> None:
        """Say how a run ended, unless the current screen shows that already."""
        were_live = {info.run for info in before if info.live}
        pages = [screen for screen in self.screen_stack if isinstance(screen, Page)]  # also beneath a dialog
        for info in after:
            if info.run not in were_live or any(page.shows_run(info.run) for page in pages):
                continue
            if info.result:
                self.notify(f"{info.run.name} is done: test {info.result.metric} {percent(info.result.test_score)}.")
            elif info.state.status in ("failed", "interrupted"):
                self.notify(
                    info.state.message, title=f"{info.run.name} {info.state.status}", severity="error", timeout=12
                )

    def action_help(self) -> None:
        self.push_screen(TextDialog("Help", help_text(self.screen)))

    def get_system_commands(self, screen: Screen) -> Iterable[SystemCommand]:
        for action in actions(screen):
            binding = action.binding
            if action.section != "Lists" and binding.action != "command_palette":
                run = partial(self._run_command, action)
                yield SystemCommand(f"{binding.description} ({action.keys})", binding.tooltip, run)

    async def _run_command(self, action: Action) -> None:
        if not await self.run_action(action.binding.action, action.node):
            self.notify(f"“{action.binding.description}” has nothing to act on here now.", timeout=3)

    def action_next_theme(self) -> None:
        names = list(themes.THEMES)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]
        preferences.remember(theme=self.theme)

    def action_toggle_ascii(self) -> None:
        self.ascii_only = not self.ascii_only
        self.refresh_css(animate=False)

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = super().get_line_filters()
        return [*filters, self._ascii_filter] if self.ascii_only else filters

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(event.widget, Input | TextArea):
            event.widget.cursor_blink = False  # blinking is constant traffic over SSH

    async def action_quit(self) -> None:
        live = [info.run for info in self.runs if info.live]

        def leave(answer: str | None) -> None:
            for run in live if answer == "s" else ():
                with suppress(OSError):  # deleted meanwhile
                    run.request("stop")
            if answer in ("b", "s"):
                self.exit()

        if not live:
            self.exit()
        elif self.screen.name != "quit":
            names = ", ".join(run.name for run in live)
            answers = {"b": "Keep training in the background", "s": "Stop, and keep the checkpoint", "n": "Stay"}
            self.push_screen(Choice("Quit", f"Not finished yet: {names}.", answers, name="quit"), leave)
