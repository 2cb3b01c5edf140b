"""Help and the palette, both read from the BINDINGS that make the keys work."""

from collections.abc import Iterator
from typing import NamedTuple

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Static

from tui.dialogs import Dialog
from tui.widgets.scrolling import SCROLL_KEYS


class Action(NamedTuple):
    section: str
    node: DOMNode  # whose action it is
    binding: Binding

    @property
    def keys(self) -> str:
        binding, app = self.binding, self.node.app
        each = (app.get_key_display(binding.with_key(key)) for key in binding.key.split(","))
        return binding.key_display or " ".join(each)


def actions(screen: Screen) -> Iterator[Action]:
    """Every described binding that this project declares on a screen, on its widgets and on the app."""
    seen = set()
    for node in (screen, *screen.query("*"), screen.app):
        for owner in type(node).__mro__:
            if owner.__module__.startswith("tui.") and owner not in seen:
                seen.add(owner)
                section = vars(owner).get("KEYS_TITLE", "This screen")
                for binding in vars(owner).get("BINDINGS", ()):
                    binding = binding if isinstance(binding, Binding) else Binding(*binding)
                    if binding.description:
                        yield Action(section, node, binding)


class Help(Dialog[None]):
    DEFAULT_CSS = """
    Help > .dialog { width: 78; }
    Help VerticalScroll { height: auto; max-height: 80vh; }
    Help .section { color: $primary; text-style: bold; margin-top: 1; }
    """
    BINDINGS = [Binding("question_mark,q", "cancel", show=False)]
    AUTO_FOCUS = "VerticalScroll"

    def __init__(self, app: App) -> None:
        super().__init__("Help", hint="↑↓ scroll · esc close")
        self._about = " ".join((type(app.screen).__doc__ or "").split("\n\n")[0].split())
        self._sections: dict[str, list[Action]] = {}
        for action in actions(app.screen):
            self._sections.setdefault(action.section, []).append(action)

    def compose_body(self) -> ComposeResult:
        with _Scroll():
            yield Static(Content(self._about))
            for section in sorted(self._sections, key=lambda name: (name != "This screen", name == "Everywhere")):
                yield Static(section, classes="section")
                yield Static(Content("\n").join(map(_entry, self._sections[section])))


class _Scroll(VerticalScroll):
    BINDINGS = SCROLL_KEYS


def _entry(action: Action) -> Content:
    return Content.assemble(
        (f"{action.keys:<11} ", "bold $accent"), action.binding.tooltip or action.binding.description
    )
