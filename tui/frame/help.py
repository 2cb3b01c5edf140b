"""Help and the palette, both read from the BINDINGS that make the keys work."""

from collections.abc import Iterator
from typing import NamedTuple

from textual.binding import Binding
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen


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
            if owner.__module__.startswith("sentilab.tui.") and owner not in seen:
                seen.add(owner)
                section = vars(owner).get("KEYS_TITLE", "This screen")
                for binding in vars(owner).get("BINDINGS", ()):
                    binding = binding if isinstance(binding, Binding) else Binding(*binding)
                    if binding.description:
                        yield Action(section, node, binding)


def help_text(screen: Screen) -> Content:
    """The first paragraph of the screen's docstring, then the keys."""
    sections: dict[str, list[Content]] = {}
    for action in actions(screen):
        what = action.binding.tooltip or action.binding.description
        sections.setdefault(action.section, []).append(Content.assemble((f"{action.keys:<11} ", "bold $accent"), what))
    lines = [Content(" ".join((type(screen).__doc__ or "").split("\n\n")[0].split()))]
    for section in sorted(sections, key=lambda name: (name != "This screen", name == "Everywhere")):
        lines += [Content(), Content.styled(section, "bold $primary"), *sections[section]]
    return Content("\n").join(lines)
