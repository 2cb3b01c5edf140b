"""The three lines around every screen: tabs, status and keys."""

from textual import getters
from textual.content import Content
from textual.timer import Timer

from sentilab.tui.plain import duration
from sentilab.tui.state.navigation import SCREENS
from sentilab.tui.state.shared import SharedState
from sentilab.tui.widgets.bars import bar
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.tabs import clickable, tabs
from sentilab.tui.widgets.text import fit, key_hints, muted, safe

ALWAYS = ("help", "quit", "command_palette")  # the last gives way first
SECONDS_BETWEEN = 0.25  # redraws of a running job's progress


def _spread(left: Content, right: Content, width: int) -> list[Content]:
    """One line with `right` at its end, for which `left` makes room."""
    return [fit(left, width - right.cell_length) + right]


class _FrameBar(Lines):
    DEFAULT_CSS = "_FrameBar { height: 1; padding: 0 1; }"
    app = getters.app(SharedState)

    def on_mount(self) -> None:
        self.auto_links = False


class TabBar(_FrameBar):
    DEFAULT_CSS = "TabBar { dock: top; background: $panel; padding: 0 1 0 0; }"

    def __init__(self, current: str) -> None:
        super().__init__()
        self._current = current

    def draw(self, width: int, height: int) -> list[Content]:
        titles = [(str(number), name.title(), f"app.go('{name}')") for number, name in enumerate(SCREENS, 1)]
        row = tabs(titles, self._current.title(), "bold reverse $primary")
        return _spread(row, safe("sentilab" if width > row.cell_length + 9 else "", "bold $primary"), width)


class StatusBar(_FrameBar):
    """Data set, device, and the progress of the newest slow job or else of a live run."""

    DEFAULT_CSS = "StatusBar { background: $panel; }"

    _timer: Timer | None = None

    def on_mount(self) -> None:
        for name in ("corpus", "opening", "device", "runs", "logs"):
            self.watch(self.app, name, self.redraw, init=False)

    def follow_jobs(self) -> None:
        """Keep the bar up to date for as long as there are jobs."""
        self.redraw()
        if self.app.jobs and self.screen.is_current and not self._timer:
            self._timer = self.set_timer(SECONDS_BETWEEN, self._look_again)

    def _look_again(self) -> None:
        self._timer = None
        self.follow_jobs()

    def draw(self, width: int, height: int) -> list[Content]:
        app = self.app
        name = safe(app.corpus.name if app.corpus else "none")
        name = fit(name, min(name.cell_length, max(20, width // 4)))
        left = Content.assemble(muted("data "), name, muted("  device "), safe(app.device), "  ")
        return _spread(left, self._progress(width - left.cell_length), width)

    def _progress(self, room: int) -> Content:
        live = [info for info in self.app.runs if info.live]
        if job := self.app.jobs.shown():
            what, done, tail = job.stage, job.done, "esc cancels"
        elif live:
            info = min(live, key=lambda info: info.state.status != "running")
            log = self.app.logs.get(info.run) if info.state.status == "running" else None
            what = f"{info.run.name}: {log.stage if log else info.state.status}"
            done = log.done if log else None
            tail = f"{duration(log.seconds_left)} left" if log and log.seconds_left else ""
            tail = f"+{len(live) - 1} more" if len(live) > 1 else tail
        else:
            return Content()
        end = Content("" if done is None else f" {done:4.0%}") + muted(f"  {tail}" if tail else "")
        spare = room - end.cell_length - len(what)
        if done is not None and spare > 8:  # the words come first
            end = bar(done, 20 if room > 70 and spare > 20 else 8).pad_left(1) + end
        return fit(what, room - end.cell_length, right=True) + end


class KeyBar(_FrameBar):
    """The keys that work now, as many as fit. Help lists them all."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda screen: self.redraw())

    def draw(self, width: int, height: int) -> list[Content]:
        screen_keys: dict[str, Content] = {}
        app_keys: dict[str, Content] = {}
        active = self.screen.active_bindings.values()
        # Of the app's keys for one action, the plain one is shown, unless a text box takes it.
        for node, binding, enabled, _ in sorted(active, key=lambda it: it.node is self.app and "+" in it.binding.key):
            if binding.show and enabled and binding.description:
                hint = key_hints((self.app.get_key_display(binding), binding.description))
                hints = app_keys if node is self.app else screen_keys
                hints.setdefault(binding.action, clickable(hint, f"app.simulate_key('{binding.key}')"))
        gap, left, right = (
            Content("  "),
            list(screen_keys.values()),
            [app_keys[name] for name in ALWAYS if name in app_keys],
        )
        while gap.join(left + right).cell_length > width and left:
            (right if len(right) > 1 else left).pop()
        return _spread(gap.join(left), gap.join(right), width)
