"""The labels to choose from: on single keys, or by typing a part of a name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.message import Message

from sentilab.backend.labelling.suggestion import Suggestion
from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.text import fit, key_hints, muted, safe

KEYS = "asdfghjkl"


@dataclass(frozen=True)
class Offer:
    labels: Sequence[str] = ()
    suggestion: Suggestion = field(default_factory=Suggestion)
    present: Sequence[str] | None = None  # the row's labels
    has_several: bool = False  # if so, choosing a label ticks it
    ticked: Sequence[str] = ()  # at first


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold()) or [name.casefold()]


class _List(Lines):
    entries: Sequence[tuple[str, Content, Content]] = ()  # a key, a name and a remark
    advice = Content()

    def draw(self, width: int, height: int) -> list[Content]:
        return [
            safe(f"{key:<2}", "bold $accent") + fit(name, width - 2 - remark.cell_length) + remark
            for key, name, remark in self.entries
        ] or list(self.advice.split())


class Choices(Panel):
    """A few labels keep their keys. Of many, the likeliest get them. Where a text can have several, they are ticked."""

    DEFAULT_CSS = "Choices { height: auto; } Choices TextBox { display: none; }"
    BINDINGS = [
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("escape", "stop_typing", show=False),
    ]

    @dataclass
    class Chosen(Message):
        labels: list[str]  # perhaps new ones

    offer, room, heading = Offer(), 5, ""
    listed: Sequence[str] = ()
    ticked: list[str] = []
    _typed_in: list[str] = []  # which keep their keys once they are unticked
    _cursor = 0

    def compose(self) -> ComposeResult:
        self.box, self._list = TextBox(placeholder="Part of a name, or a new label"), _List()
        yield self.box
        yield self._list

    def show(self, offer: Offer, room: int) -> None:
        self.offer, self.room, self.ticked, self._typed_in = offer, room, list(offer.ticked), []
        self._fill()

    def update(self, offer: Offer) -> None:
        """For the same text, so the ticks stay."""
        self.offer = offer
        self._fill()

    def press(self, key: str) -> None:
        if KEYS.index(key) < len(self.listed):
            self._choose(self.listed[KEYS.index(key)])

    def start_typing(self) -> None:
        self.box.display, self.box.value, self._cursor = True, "", 0
        self.screen.set_focus(self.box)
        self._fill()

    def action_stop_typing(self) -> None:
        self.box.display = False
        if self.box.has_focus or self.screen.focused is self.box:
            self.screen.set_focus(next(iter(self.screen.focus_chain), None))
        self._fill()

    def action_move(self, by: int) -> None:
        self._cursor = (self._cursor + by) % max(1, len(self._matches()))
        self._fill()

    def on_descendant_blur(self) -> None:
        if self.screen.focused is not self.box:
            self.action_stop_typing()

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self._list)) and event.widget is self._list and at.y < len(self.listed):
            self._choose(self.listed[at.y])

    @on(TextBox.Changed)
    def _typed(self) -> None:
        self._cursor = 0
        self._fill()

    @on(TextBox.Submitted)
    def _submitted(self, event: TextBox.Submitted) -> None:
        event.stop()
        if matches := self._matches():
            self._choose(matches[min(self._cursor, len(matches) - 1)])

    def _choose(self, label: str) -> None:
        if self.offer.has_several:
            self.ticked = [name for name in self.ticked if name != label] + [label] * (label not in self.ticked)
            self._typed_in = self._typed_in + [label] * (label not in self._keyed())
        else:
            self.post_message(self.Chosen([label]))
        self.action_stop_typing()

    def _keyed(self) -> list[str]:
        offer = self.offer
        if len(every := list(dict.fromkeys([*offer.labels, *self._typed_in]))) <= len(KEYS):
            return every
        certain = list(dict.fromkeys([*offer.suggestion.given, *(offer.present or ())]))
        likeliest = list(dict.fromkeys([*certain, *offer.suggestion.ranked]))[: max(self.room, len(certain))]
        return likeliest[: len(KEYS) - len(self._typed_in)] + self._typed_in

    def _matches(self) -> list[str]:
        """The labels with every typed word: an exact name, then the suggested ones. A new name comes last."""
        typed, offer = self.box.value.strip(), self.offer
        parts = _words(typed) if typed else []
        found = [
            n for n in dict.fromkeys([*offer.suggestion.ranked, *offer.labels]) if all(p in n.casefold() for p in parts)
        ]
        found.sort(key=lambda name: (name.casefold() != typed.casefold(), _words(name) != parts))
        return found + [typed] * bool(typed and all(name.casefold() != typed.casefold() for name in found))

    def _fill(self) -> None:
        offer = self.offer
        if self.box.display:
            first = max(0, self._cursor - self.room + 2)
            self.listed = self._matches()[first : first + self.room - 1]
            keys = ["▸" if first + at == self._cursor else "" for at in range(len(self.listed))]
        else:
            self.listed, keys = self._keyed(), list(KEYS)
        self._list.entries = [(key, *self._entry(name)) for key, name in zip(keys, self.listed, strict=False)]
        self._list.advice = self._advice()
        self._list.redraw()
        hidden = 0 if self.box.display else len(offer.labels) - len(self.listed)
        self.retitle(self.heading, key_hints(("t", f"{hidden:,} more")) if hidden > 0 and self.listed else "")

    def _entry(self, name: str) -> tuple[Content, Content]:
        offer = self.offer
        remarks = {
            "now": name in (offer.present or ()),
            "suggested": name in offer.suggestion.given,
            "new label": name not in offer.labels,
        }
        remark = ", ".join(text for text, holds in remarks.items() if holds)
        tick = (
            (safe("[x] ", "bold $success") if name in self.ticked else muted("[ ] "))
            if offer.has_several
            else Content()
        )
        return tick + safe(name, "bold $primary" if remarks["suggested"] else ""), muted(f" {remark}" if remark else "")

    def _advice(self) -> Content:
        if self.box.display:
            return muted("Type the first label's name.")
        if self.offer.labels:
            return key_hints(("t", "finds a label by its name"))
        return key_hints(("m", "names the labels"), ("t", "gives this text a new label"), between="\n")
