"""The base class of every screen."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, TypeVar

from textual import getters
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input, TextArea

from sentilab.backend.errors import describe
from sentilab.backend.progress import Cancelled, Progress
from sentilab.backend.runs.run import Run
from sentilab.tui.frame.bars import KeyBar, StatusBar, TabBar
from sentilab.tui.state.jobs import BackgroundJob
from sentilab.tui.state.navigation import Destination
from sentilab.tui.state.shared import SharedState
from sentilab.tui.widgets.empty import Empty
from sentilab.tui.widgets.text import key_hints

Answer = TypeVar("Answer")
SHARED_STATE = ("corpus", "device", "runs", "logs", "chosen_run")


class Page(Screen[None]):
    """A screen within the app's frame.

    - Write `compose_body`, and a docstring whose first paragraph is the screen's help text.
    - BINDINGS feed the footer (`description`, in order, as many as fit), help and the palette (`tooltip`: a sentence
      of up to 60 characters). Taken: 1-7 ? / q j k esc tab f2 f3. `check_action` hides a key that has no use now.
    - The screen has the class -narrow (under 110 columns) or -wide, and -short (under 34 lines) or -tall. Write
      DEFAULT_CSS as `MyScreen.-narrow #x {...}`. The frame leaves 21 lines of 24.
    - `<name>_changed` is called for each of SHARED_STATE (see `SharedState`) when the screen is first shown and
      after each change. While the screen is hidden the calls wait, so it costs nothing.
    """

    app = getters.app(SharedState)

    AUTO_FOCUS = "RowList"
    NEEDS_CORPUS: ClassVar[bool] = False  # if so, advice stands in for the body until data is open
    KEYS_TITLE = "Everywhere"
    BINDINGS = [
        Binding("slash", "search", "Search", tooltip="Search the list, where there is one", show=False),
        Binding("escape", "back", "Back", tooltip="Leave a text box, or cancel the job in the status bar", show=False),
        Binding("tab", "app.focus_next", "Next panel", tooltip="Go to the next panel or field", show=False),
        Binding("shift+tab", "app.focus_previous", "Previous panel", tooltip="Go to the one before", show=False),
    ]

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name)
        self._stale = set(SHARED_STATE)

    def compose_body(self) -> ComposeResult:
        """The screen's own widgets, stacked in a container that fills the frame."""
        yield from ()

    def corpus_changed(self) -> None: ...

    def device_changed(self) -> None: ...

    def runs_changed(self) -> None: ...

    def logs_changed(self) -> None: ...

    def chosen_run_changed(self) -> None: ...

    def receive(self, destination: Destination) -> None:
        """Take what another screen sent with `app.navigate`. Pending `_changed` calls come first."""

    def shows_run(self, run: Run) -> bool:
        """Whether the screen shows how this run ends, so that no notification need cover it."""
        return False

    def work(
        self,
        name: str,
        task: Callable[[Progress], Answer],
        done: Callable[[Answer], object],
        failed: Callable[[Exception], object] | None = None,
        *,
        serial: bool = False,
    ) -> None:
        """Run `task(progress)` on a thread, then `done(answer)` here. Import heavy modules inside the task.

        `name`, such as "Counting tokens", stands in the status bar until the task reports a stage. Newer work of the
        same name cancels this one, and then neither callback is called; with `serial` it also waits for this one's
        thread. `failed` gets any error, or `Cancelled` after Esc, and defaults to `show_error`.
        """
        self.app.jobs.start(self, (self, name), BackgroundJob(name, done, failed or self.show_error), task, serial)
        for screen in self.app.screen_stack:  # the one on show need not be this one
            for bar in screen.query(StatusBar):
                bar.follow_jobs()

    def drop_work(self, name: str) -> None:
        """Cancel work of this name, if any, without calling its callbacks."""
        self.app.jobs.drop((self, name))

    def show_error(self, error: Exception) -> None:
        if isinstance(error, Cancelled):
            self.app.notify("Cancelled.", timeout=2)
        else:
            self.app.notify(describe(error), severity="error", timeout=12)

    @property
    def typing(self) -> bool:
        return isinstance(self.focused, Input | TextArea)

    def leave_text_box(self) -> None:
        """Focus goes to the AUTO_FOCUS widget, or nowhere if that is a text box too."""
        if self.typing:
            self.set_focus(
                next((home for home in self._default_focus() if not isinstance(home, Input | TextArea)), None)
            )

    def action_back(self) -> None:
        if self.typing:
            self.leave_text_box()
        else:
            self.app.jobs.cancel_shown()

    def action_search(self) -> None:
        """Focus the visible widget with the id or class "search"."""
        boxes = [box for box in self.query("#search, .search") if box in self.focus_chain]
        if boxes:
            self.set_focus(boxes[0])
        else:
            self.app.notify("There is nothing to search here.", timeout=2)

    def compose(self) -> ComposeResult:
        yield TabBar(self.name or "")
        with Vertical(id="body"):
            yield from self.compose_body()
        if self.NEEDS_CORPUS:
            yield Empty(id="no-corpus")
        with Vertical(id="bottom"):
            yield StatusBar()
            yield KeyBar()

    def on_mount(self) -> None:
        for name in SHARED_STATE:
            self.watch(self.app, name, partial(self._note, name), init=False)
        if self.NEEDS_CORPUS:
            self.watch(self.app, "opening", self._advise, init=False)
            self._advise()

    def on_screen_resume(self) -> None:
        self.query_one(StatusBar).follow_jobs()
        self.catch_up()

    def catch_up(self) -> None:
        """Make the `_changed` calls that are due."""
        for name in SHARED_STATE:
            if name in self._stale and self.is_current:
                self._stale.remove(name)
                if name == "corpus" and self.NEEDS_CORPUS:
                    self._advise()
                getattr(self, f"{name}_changed")()

    def _note(self, name: str) -> None:
        self._stale.add(name)
        self.call_later(self.catch_up)

    def _advise(self) -> None:
        body, advice, opening = self.query_one("#body"), self.query_one("#no-corpus", Empty), self.app.opening
        body.display, advice.display = self.app.corpus is not None, self.app.corpus is None
        if opening:
            advice.say(f"Opening {opening.data}", "This screen fills as soon as the data is read.")
        else:
            advice.say("No data is open", key_hints(("1", "opens the Data screen, where you choose some")))
        if self.focused not in self.focus_chain:
            self.set_focus(next(iter(self._default_focus()), None))

    def _default_focus(self) -> list[Widget]:
        return [widget for widget in self.query(self.AUTO_FOCUS or "RowList") if widget in self.focus_chain]
