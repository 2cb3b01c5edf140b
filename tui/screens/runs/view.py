"""What the Runs screen's views of a run have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, cast

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from sentilab.backend.errors import describe
from sentilab.backend.progress import Cancelled, Progress
from sentilab.backend.runs.run import RESUMABLE
from sentilab.tui.frame.page import Page
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.empty import Empty
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.tabs import clickable
from sentilab.tui.widgets.text import key_hints, muted, safe


@dataclass(frozen=True)
class RunSelection:
    info: RunInfo
    marked: tuple[RunInfo, ...]  # in the order of marking


class RunView(Vertical):
    """Subclasses write `compose_view`, `read`, which runs on a thread, and `fill`, which gets what it returned."""

    DEFAULT_CSS = "RunView > .content { display: none; }"
    TITLE: ClassVar[str]
    NEEDS_RESULT: ClassVar[bool] = True
    NEEDS_ROOM: ClassVar[bool] = False  # whether the table of runs gives way to it

    HOME: ClassVar[str] = "RowList"  # what Enter goes to

    selection: RunSelection | None = None
    _entering = False

    def compose_view(self) -> ComposeResult:
        raise NotImplementedError

    def read(self, selection: RunSelection, progress: Progress) -> Any:
        raise NotImplementedError

    def fill(self, found: Any) -> None:
        raise NotImplementedError

    @property
    def page(self) -> Page:
        return cast(Page, self.screen)

    @property
    def filled(self) -> bool:
        return self.display and self.query_one(".content").display

    @property
    def _stage(self) -> str:
        return f"Reading the run's {self.TITLE.lower()}"

    def compose(self) -> ComposeResult:
        yield Empty("", "Reading…", classes="panel")
        with Horizontal(classes="content"):
            yield from self.compose_view()

    def present(self, selection: RunSelection) -> None:
        if selection == self.selection:
            return
        self.selection, self._entering = selection, False
        if obstacle := self.obstacle(selection):
            self.page.drop_work(self._stage)
            self._say(*obstacle)
        else:
            self.page.work(self._stage, partial(self.read, selection), self._read, self._failed, serial=True)

    def enter(self) -> None:
        """Take the focus, at once or as soon as there is something to give it to."""
        homes = [widget for widget in self.query(self.HOME) if widget in self.page.focus_chain]
        self._entering = not self.filled and (self.page, self._stage) in self.page.app.jobs
        if homes:
            self.page.set_focus(homes[0])

    def obstacle(self, selection: RunSelection) -> tuple[str, Content] | None:
        """Why there is nothing to show, and what to do."""
        info, state = selection.info, selection.info.state
        if info.result or not (self.NEEDS_RESULT or state.status == "damaged"):
            return None
        hint = ("w", "watch it") if info.live else ("r", "resume it") if state.status in RESUMABLE else None
        lines = [safe(state.message, multiline=True), key_hints(hint or ("d", "delete it"))]
        return f"{info.run.name}: {state.status}", Content("\n").join(filter(None, lines))

    def _read(self, found: Any) -> None:
        self.query_one(Empty).display, self.query_one(".content").display = False, True
        self.fill(found)
        if self._entering:
            self.enter()
        self.page.refresh_bindings()

    def _failed(self, error: Exception) -> None:
        self.selection = None  # so that it is read again when next shown
        self._say(*(("Cancelled", "") if isinstance(error, Cancelled) else ("Nothing to show", describe(error))))

    def _say(self, headline: str, advice: str | Content) -> None:
        if self.has_focus_within:
            self.page.set_focus(self.page.query_one("#runs"))
        self.query_one(Empty).say(headline, advice)
        self.query_one(Empty).display, self.query_one(".content").display = True, False
        self.page.refresh_bindings()


class ViewTabs(Lines):
    DEFAULT_CSS = "ViewTabs { height: 1; padding: 0 1; }"
    _views: Sequence[RunView] = ()

    def on_mount(self) -> None:
        self.auto_links = False

    def show(self, views: Sequence[RunView]) -> None:
        self._views = views
        self.redraw()

    def draw(self, width: int, height: int) -> list[Content]:
        tabs = [
            clickable(
                safe(view.TITLE, "bold underline $primary") if view.display else muted(view.TITLE),
                f"screen.view({position})",
            )
            for position, view in enumerate(self._views)
        ]
        line = Content("  ").join(tabs)
        return [Content.assemble(muted("← "), line, muted(" →")) if line.cell_length + 4 <= width else line]
