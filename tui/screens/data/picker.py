"""The dialog that chooses a data set."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from sentilab.backend.data.source import FLAG_JOINER, Source
from sentilab.backend.errors import describe
from sentilab.backend.progress import Progress
from sentilab.tui.frame.page import Page
from sentilab.tui.widgets.dialogs import Dialog
from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList
from sentilab.tui.widgets.text import muted, safe

if TYPE_CHECKING:
    from sentilab.backend.io.preview import Preview

LISTING, PREVIEWING = "Listing the folder", "Reading the first rows"
ROOM_FOR_A_COLUMN = 30  # a preview shows one column beside the chosen ones for each so many cells of its width
OPTIONS = [  # rows of a Source's fields, each with its title and placeholder
    {"encoding": ("Encoding", "auto"), "delimiter": ("Delimiter", "auto"), "quote": ("Quote", "auto")},
    {"test": ("Test data", "optional"), "config": ("Hub configuration", "optional")},
]


class PickerEntry(NamedTuple):
    name: str
    note: str
    data: str  # what Enter opens, or for a folder what it types into the box
    folder: bool = False


BUILT_IN = [
    PickerEntry("demo", "a few hundred model-written reviews", "demo"),
    PickerEntry("imdb", "50,000 film reviews, from the hub", "imdb"),
]


class Picker(Dialog[Source]):
    """What is typed narrows the list of files, and the highlighted one is previewed."""

    DEFAULT_CSS = """
    Picker > .dialog { width: 130; height: 40; padding: 0 1; }
    Picker #entries { margin-top: 1; }
    Picker #preview { height: 1fr; max-height: 13; }
    Picker .options { height: 1; }
    Picker .options Static { width: auto; min-width: 11; padding: 0 1; }
    Picker .options TextBox { width: 1fr; }
    """
    AUTO_FOCUS = "#path"
    BINDINGS = [
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("pageup", "move(-10)", show=False),
    ]

    def __init__(self, page: Page, start: Source | None = None) -> None:
        super().__init__("Open data", hint="↑↓ choose · enter open · tab more · esc cancel")
        self._page, self._start = page, start
        self._entries: list[PickerEntry] = []
        self._path = TextBox(
            start.data if start else "", "A file, a folder or a hub data set", id="path", select_on_focus=False
        )
        self._list = RowList([Column(), Column()], id="entries", classes="-active")
        self._sample, self._remark = RowList(), Static()
        self._list.can_focus = self._sample.can_focus = self._sample.show_cursor = False

    def compose_body(self) -> ComposeResult:
        yield self._path
        yield self._list
        yield Panel("Preview", self._remark, self._sample, id="preview")
        for row in OPTIONS:
            with Horizontal(classes="options"):
                for name, (title, placeholder) in row.items():
                    yield Static(title, classes="muted")
                    yield TextBox(getattr(self._start, name, None) or "", placeholder, id=name, classes="option")

    def on_mount(self) -> None:
        self._typed()
        if self._start:
            self.query_one("#encoding").focus()

    def on_unmount(self) -> None:
        self._page.drop_work(LISTING)
        self._page.drop_work(PREVIEWING)

    def action_move(self, by: int) -> None:
        self._list.action_move(by)

    @on(TextBox.Changed, "#path")
    def _typed(self) -> None:
        typed = self._path.value.strip()
        first = [PickerEntry(typed, "open this", typed)] if typed else BUILT_IN

        def show(found: list[PickerEntry], cursor: int) -> None:
            self._entries = entries = first + found
            self._list.show(len(entries), lambda at: (entries[at].name, muted(entries[at].note)), cursor)

        show([], 0)
        self._page.work(LISTING, lambda _: _entries_like(typed), lambda found: show(found, self._list.cursor), repr)

    @on(TextBox.Submitted)
    @on(RowList.Selected, "#entries")
    def _choose(self) -> None:
        entry = self._entries[self._list.cursor]
        if entry.folder:
            self._path.value = entry.data
            self._path.action_end()
        else:
            self.answer(self._source(entry.data))

    def _source(self, data: str) -> Source:
        options: dict[str, Any] = {
            box.id or "": box.value.strip() or None for box in self.query(".option").results(TextBox)
        }
        if self._start and self._start.data == data:  # its columns may be others now
            return replace(self._start, text=(), label=None, **options)
        return Source(data, **options)

    @on(TextBox.Changed, ".option")
    @on(RowList.Highlighted, "#entries")
    def _preview(self) -> None:
        entry = self._entries[self._list.cursor]
        self._page.drop_work(PREVIEWING)
        self._say(muted("Enter looks inside this folder." if entry.folder else ""))
        if not entry.folder:
            look = partial(_look_at, self._source(entry.data))
            self._page.work(PREVIEWING, look, self._show, lambda error: self._say(muted(describe(error))), serial=True)

    def _say(self, remark: Content) -> None:
        self._remark.update(remark)
        self._sample.display = False

    def _show(self, preview: "Preview | None") -> None:
        if preview is None:
            self._say(muted("Not a file here. Enter asks the Hugging Face hub, and downloads it once."))
            return
        roles = {
            **dict.fromkeys(preview.text, "text"),
            **dict.fromkeys((preview.label or "").split(FLAG_JOINER), "label"),
        }
        others = [name for name in preview.columns if name not in roles][: self._path.size.width // ROOM_FOR_A_COLUMN]
        shown = [(at, name) for at, name in enumerate(preview.columns) if name in roles or name in others]
        columns = []
        for at, name in shown:
            title = f"{name} ({roles[name]})" if name in roles else name
            needed = max(safe(cell[:40]).cell_length for cell in (title, *(row[at] for row in preview.rows)))
            columns.append(Column(title, None if name in preview.text_candidates else min(needed, 16)))
        note = "" if preview.label_candidates else "; no labels"
        if not preview.text or (preview.label_candidates and not preview.label):
            note = "; you will be asked about its columns"
        self._remark.update(safe(preview.format + note))
        self._sample.set_rows([[row[at] for at, _ in shown] for row in preview.rows], columns=columns)
        self._sample.display = True


def _entries_like(typed: str) -> list[PickerEntry]:
    """What lies in the typed folder and holds the typed part of a name, folders first."""
    folder, slash, part = typed.rpartition("/")
    folder += slash
    place = Path(folder).expanduser().absolute()
    found = []
    with os.scandir(place) as inside:
        for item in inside:
            if part.casefold() not in item.name.casefold() or (item.name[0] == "." and part[:1] != "."):
                continue
            if item.is_dir():
                found.append(PickerEntry(f"{item.name}/", "", f"{folder}{item.name}/", folder=True))
            elif item.is_file():
                found.append(PickerEntry(item.name, _size(item.stat().st_size), item.path))
    found.sort(key=lambda entry: (not entry.folder, entry.name.casefold()))
    above = PickerEntry("../", "", f"{place.resolve().parent}/".replace("//", "/"), folder=True)
    return found if part else [above, *found]


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def _look_at(source: Source, progress: Progress) -> "Preview | None":
    """None for what is not on this computer: moving a cursor must not start a download."""
    if source.data == "imdb" or (source.data != "demo" and not Path(source.data).expanduser().exists()):
        return None
    from sentilab.backend.io.preview import preview

    return preview(source, rows=9, progress=progress)
