"""The Cells screen."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from sentilab.backend.cells.case import NO_MISTAKE, Case
from sentilab.backend.cells.catalog import KINDS, MISTAKES, signature
from sentilab.backend.cells.report import CheckReport
from sentilab.backend.cells.user_process import CheckOutput, check_file, python_file
from sentilab.backend.errors import describe
from sentilab.backend.progress import Cancelled, Progress
from sentilab.backend.runs.run import Run
from sentilab.tui.frame.page import Page
from sentilab.tui.plain import printable
from sentilab.tui.screens.cells.flow import GradientFlow
from sentilab.tui.screens.cells.form import CaseForm
from sentilab.tui.screens.cells.pages import TITLES, ComparisonTable, inputs, numbers, outcome, overview, report_pages
from sentilab.tui.widgets.dialogs import Pick, Prompt
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.scrolling import SCROLL_KEYS
from sentilab.tui.widgets.text import key_hints, muted, safe

CHECKING = "Checking the cell"


class _ReportScroll(VerticalScroll):
    DEFAULT_CLASSES = "panel"
    BINDINGS = SCROLL_KEYS

    def on_resize(self) -> None:
        """A long verdict takes lines from the page."""
        self.call_after_refresh(self.query_one(ComparisonTable).reveal_failure)


class CellsScreen(Page):
    """A cell written from its equations runs beside torch's, with the same weights and inputs. Step through time to
    see each gate and state on both sides, plant a mistake to see where the check catches it, or check your own cell.
    To see why an LSTM beats an RNN, train a small pair on the open data and compare how far back each remembers.
    """

    DEFAULT_CSS = """
    CellsScreen #check { width: 1fr; }
    CellsScreen #verdict { height: auto; }
    CellsScreen #tabs { text-wrap: nowrap; text-overflow: ellipsis; }
    CellsScreen #page { height: 1fr; padding: 0 1; }
    CellsScreen #timeline { height: 9; }
    CellsScreen.-short #timeline, CellsScreen.-short #code, CellsScreen.-tall #code { display: none; }
    CellsScreen #code { height: 12; }
    CellsScreen.-wide #check { width: 55%; min-width: 80; }
    CellsScreen.-narrow GradientFlow, CellsScreen.-narrow.-plotting #check { display: none; }
    CellsScreen.-narrow.-plotting GradientFlow { display: block; }
    """
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall"), (50, "-roomy")]
    AUTO_FOCUS = "#page"
    BINDINGS = [
        Binding(
            "right,l",
            "turn(1)",
            "Step",
            key_display="←→",
            tooltip="Step through time, and on to the other checks",
            priority=True,
        ),
        Binding("left,h", "turn(-1)", "Step back", tooltip="Go one step back", show=False, priority=True),
        Binding("r", "check", "Again", tooltip="Check your file again, after an edit"),
        Binding("c", "next_cell", "Cell", tooltip="Change the cell: LSTM, GRU or RNN"),
        Binding("m", "mistake", "Mistake", tooltip="Plant a typical mistake, and watch the check fail"),
        Binding("w", "weights", "Weights", tooltip="Plot untrained weights, or those of trained runs"),
        Binding("g", "plot(True)", "Why LSTM", tooltip="Plot gradient size against steps back in time"),
        Binding("g", "plot(False)", "Check", tooltip="Go back from the plot to the check"),
        Binding("o", "choose_file", "Own cell", tooltip="Check a cell from a Python file of yours"),
        Binding("s", "settings", "Settings", tooltip="Change sizes, seed, dtype and device"),
        Binding("t", "teaching_case", "Reset", tooltip="Go back to the teaching case"),
        Binding("p", "pair", "Train RNN and LSTM", tooltip="Train a small RNN and LSTM, and plot what they remember"),
    ]

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.case = Case()
        self.file = ""  # a user's, if that is what is checked
        self.report: CheckReport | None = None
        self.at = 0  # the page
        self._last_file, self._checked_file, self._devices = "", "", ["cpu"]

    def compose_body(self) -> ComposeResult:
        with Horizontal():
            with Vertical(id="check"):
                with Panel(id="verdict"):
                    yield Static(id="finding")
                    yield Static(id="tabs")
                with _ReportScroll(id="page"):
                    yield ComparisonTable()
                    yield Static(id="message")
                yield RowList(id="timeline", classes="panel")
                yield Reader(id="code")
            yield GradientFlow(self)

    def on_mount(self) -> None:
        self.query_one("#tabs").auto_links = False
        self.query_one("#timeline").border_title = "Through time"
        kind = KINDS[self.case.cell]
        self._message(
            "\n".join([*map(kind.equation, kind.quantities), "", "The numbers follow once torch has loaded."])
        )
        self.call_after_refresh(self.action_check)

    def on_resize(self) -> None:
        self.call_after_refresh(self.refresh_bindings)

    def runs_changed(self) -> None:
        self.query_one(GradientFlow).follow_runs()

    def logs_changed(self) -> None:
        self.query_one(GradientFlow).follow_pair()

    def shows_run(self, run: Run) -> bool:
        return self.query_one(GradientFlow).shows_run(run)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        narrow, plotting = self.has_class("-narrow"), self.has_class("-plotting")
        if action == "plot":
            return narrow and parameters != (plotting,)
        if action == "weights":
            return plotting or not narrow
        if action == "check":
            return bool(self.file) and not (narrow and plotting)
        return not (narrow and plotting and action in ("turn", "next_cell", "mistake", "choose_file", "teaching_case"))

    def action_check(self) -> None:
        case, file = self.case, self.file

        def task(progress: Progress) -> tuple[CheckOutput, list[str]]:
            from sentilab.backend.devices import survey

            if file:  # the file may lack this cell: then take the next that it has
                checked = check_file(file, [replace(case, cell=cell) for cell in _cycle(case.cell)], progress, most=1)
            else:
                from sentilab.backend.cells.check import check

                checked = CheckOutput([check(case, progress)])
            return checked, [device.id for device in survey().devices]

        if file:  # that takes a while, and the last check's ticks must not pass for this file's
            self._clear()
        self._say(muted("Checking…"))
        self.query_one(GradientFlow).measure(case.seed)
        self.work(CHECKING, task, lambda answer: self._checked(*answer), self._failed, serial=True)
        self.refresh_bindings()

    def _checked(self, checked: CheckOutput, devices: list[str]) -> None:
        (report,) = checked.reports
        if report.case.cell != self.case.cell and self.file == self._checked_file:
            self.app.notify(f"{Path(self.file).name} has no {self.case.cell}_cell.")
        self._checked_file = self.file
        self.report, self.case, self._devices = report, report.case, devices
        word = safe(" PASS ", "bold reverse $success") if report.passed else safe(" FAIL ", "bold reverse $error")
        notes = [MISTAKES[report.case.mistake].lesson] if report.case.mistake in MISTAKES else report.hints
        self._say(Content("\n").join([word + " " + safe(report.verdict()), *(safe(n, "$warning") for n in notes)]))
        self._message(f"\nYour file printed:\n{checked.printed}" if checked.printed else "")
        self._show_code(report)

        pages = report_pages(report)
        failing = [at for at, page in enumerate(pages) if report.first_failure in page.comparisons]
        at = failing[0] if failing else min(self.at, len(pages) - 1)
        states = KINDS[report.case.cell].states[::-1]
        columns = [Column("step", 9), Column("x", 6 if report.case.uses_teaching_input else 8), *map(Column, states)]
        timeline = self.query_one(RowList)
        timeline.show(len(pages), partial(_row, report), at, [*columns, Column("difference", 10, right=True)])
        self.action_show(at)

    def _failed(self, error: Exception) -> None:
        self._clear()
        cancelled = isinstance(error, Cancelled)
        self._say(
            muted("Cancelled.") if cancelled else safe(" ERROR ", "bold reverse $error") + " The check could not run."
        )
        hints = [("t", "goes back to the teaching case")]
        if self.file:
            hints.insert(0, ("r", "checks the file again"))
        self.query_one("#tabs", Static).update(key_hints(*hints))
        self.query_one("#page").border_title = None if cancelled else "What went wrong"
        self._message("" if cancelled else describe(error))

    def _clear(self) -> None:
        self.report, page = None, self.query_one("#page")
        page.border_title = page.border_subtitle = None
        self.query_one("#tabs", Static).update()
        self.query_one(ComparisonTable).display = False
        self.query_one(RowList).set_rows([])
        self.query_one(Reader).show("", "The cell")
        self._message("")

    def _say(self, finding: Content) -> None:
        cell = self.case.cell.upper() if self.report or not self.file else "A cell"
        side = f"from {Path(self.file).name}" if self.file else "from scratch"
        planted = f", with {self.case.mistake}," if self.case.mistake != NO_MISTAKE else ""
        title = f"{cell} {side}{planted} against torch's"
        self.query_one("#verdict", Panel).retitle(title, self.case.summary())
        self.query_one("#finding", Static).update(finding)

    def _message(self, text: str) -> None:
        message = self.query_one("#message", Static)
        message.update(safe(text, multiline=True))
        message.display = bool(text)

    def _show_code(self, report: CheckReport) -> None:
        from textual.highlight import highlight

        title = "The cell" if report.case.mistake == NO_MISTAKE else "The cell, before the mistake is planted"
        self.query_one(Reader).show(
            highlight(printable(report.source.rstrip().expandtabs(4), multiline=True), language="python"), title
        )

    def action_show(self, at: int) -> None:
        if (report := self.report) is None:
            return
        pages, page, values = (
            report_pages(report),
            self.query_one("#page", _ReportScroll),
            self.query_one(ComparisonTable),
        )
        self.at = at = max(0, min(at, len(pages) - 1))
        page.border_title = TITLES.get(pages[at].group, f"Step {at + 1} of {report.case.steps}")
        page.border_subtitle = f"limit {report.case.tolerance:.0e}, relative above 1"
        page.scroll_home(animate=False, immediate=True)
        values.display = True
        values.show(report, at, from_file=bool(self.file))
        self.call_after_refresh(values.reveal_failure)
        self.query_one("#tabs", Static).update(overview(report, at))
        self.query_one(RowList).move_to(at)

    def action_turn(self, by: int) -> None:
        self.action_show(self.at + by)

    def on_row_list_highlighted(self, event: RowList.Highlighted) -> None:
        if event.index != self.at:
            self.action_show(event.index)

    def _change(self, case: Case | None, file: str | None = None) -> None:
        if case:
            self.case, self.file = case, self.file if file is None else file
            self.action_check()

    def action_next_cell(self) -> None:
        cell, mistake = _cycle(self.case.cell)[1], self.case.mistake
        self._change(replace(self.case, cell=cell, mistake=mistake if mistake in _mistakes(cell) else NO_MISTAKE))

    def action_mistake(self) -> None:
        lessons = _mistakes(self.case.cell)
        names = list(lessons)

        def plant(index: int | None) -> None:
            if index is not None:
                self._change(replace(self.case, mistake=names[index]), file="")

        columns = [Column(width=max(map(len, names))), Column()]
        self.app.push_screen(
            Pick("Plant a mistake", columns, [*lessons.items()], names.index(self.case.mistake)), plant
        )

    def action_choose_file(self) -> None:
        def open_file(file: str | None) -> None:
            if file:
                self._last_file = file
                self._change(replace(self.case, mistake=NO_MISTAKE), file)

        functions = "\n".join(f"  {signature(cell)}: return {', '.join(kind.states)}" for cell, kind in KINDS.items())
        message = (
            f"Name a Python file with one or more of these functions:\n\n{functions}\n\n"
            "Each computes one step. x, h and c are vectors. The weights are torch's, with their rows in the order "
            "i, f, g, o or r, z, n. The file is run as a script would be."
        )
        self.app.push_screen(Prompt("Check your own cell", message, self._last_file, python_file), open_file)

    def action_settings(self) -> None:
        self.app.push_screen(CaseForm(self.case, self._devices), self._change)

    def action_teaching_case(self) -> None:
        self.at = 0
        self._change(Case(self.case.cell), file="")

    def action_plot(self, plotting: bool) -> None:
        self.set_class(plotting, "-plotting")
        self.set_focus(None if plotting else self.query_one("#page"))
        self.refresh_bindings()

    def action_weights(self) -> None:
        self.query_one(GradientFlow).choose()

    def action_pair(self) -> None:
        if self.has_class("-narrow"):
            self.action_plot(True)
        self.query_one(GradientFlow).train_pair()


def _cycle(cell: str) -> list[str]:
    """All cells, starting at this one."""
    cells = list(KINDS)
    return cells[cells.index(cell) :] + cells[: cells.index(cell)]


def _mistakes(cell: str) -> dict[str, str]:
    fitting = {name: mistake.lesson for name, mistake in MISTAKES.items() if cell in mistake.cells}
    return {NO_MISTAKE: "The right cell.", **fitting}


def _row(report: CheckReport, at: int) -> TableRow:
    page, states = report_pages(report)[at], KINDS[report.case.cell].states[::-1]
    if page.group != "steps":
        return [page.group, "", *[""] * len(states), outcome(page.comparisons)]
    values = [numbers(v.ours[0], v.shape[-1], 4) for v in page.comparisons if v.name in states]
    return [str(at + 1), inputs(report, at, 1), *values, outcome(page.comparisons)]
