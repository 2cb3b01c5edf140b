"""The Threshold view: what a cut in confidence gives on the held-out rows."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.geometry import clamp

from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress
from sentilab.backend.wording import percent
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.widgets.chart import Chart, Series, preload_plotext
from sentilab.tui.widgets.dialogs import Pick, Prompt
from sentilab.tui.widgets.facts import Facts
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column
from sentilab.tui.widgets.text import muted, safe

if TYPE_CHECKING:
    from sentilab.backend.evaluation.thresholds import Outcome
    from sentilab.backend.models.threshold import Threshold
    from sentilab.backend.runs.thresholds import Rankings

STEPS = 100


@dataclass(frozen=True)
class Choices:
    rankings: "Rankings"
    steps: "dict[float, Outcome]"  # by threshold, the lowest first
    kept: "Threshold | None"


class Cut(Facts, can_focus=True):
    """The figures at the cut. It has the focus while the cut is moved."""


class ThresholdView(RunView):
    """Only a threshold that is kept gets figures from the test split, so that those cannot guide the choice."""

    DEFAULT_CSS = """
    ThresholdView #cut { width: 33; }
    .-narrow ThresholdView Chart.-second { display: none; }
    """
    SCOPED_CSS = False
    TITLE, HOME = "Threshold", "Cut"
    NEEDS_ROOM = True
    BINDINGS = [
        Binding("left", "move(1)", "Move", key_display="←→", tooltip="Move the cut; with shift, ten steps"),
        Binding("right", "move(-1)", show=False),
        Binding("shift+left", "move(10)", show=False),
        Binding("shift+right", "move(-10)", show=False),
        Binding("g", "goal", "Goal", tooltip="Find the cut that promises a precision or a recall"),
        Binding("enter", "keep", "Keep", tooltip="Keep this threshold with the run"),
        Binding("l", "label", "Label", tooltip="Flag one label, or decide on all answers"),
        Binding("x", "clear", "Clear", tooltip="Remove the run's threshold"),
        Binding("a", "other_chart", "Chart", tooltip="On a narrow screen: coverage, or precision and recall"),
    ]

    choices: Choices
    cut: "Threshold"
    _asked: tuple[RunSelection, str | None] | None = None  # a label that was picked, and for which run

    def compose_view(self) -> ComposeResult:
        yield Panel("Cut", Cut(), id="cut")
        yield Chart("Precision by coverage, %", x_label="accepted", id="coverage")
        yield Chart("Precision by recall, %", x_label="recall", id="recall").add_class("-second")

    def read(self, selection: RunSelection, progress: Progress) -> Choices:
        from sentilab.backend.runs import saved, thresholds

        preload_plotext()
        kept = saved.load_threshold(selection.info.run)
        label = self._asked[1] if self._asked and self._asked[0] == selection else kept.label if kept else None
        rankings = thresholds.Rankings.of(selection.info.run, label)
        values = sorted(map(rankings.held_out.value_at, rankings.held_out.spread_cuts(STEPS))) or [1.0]
        return Choices(rankings, {value: rankings.held_out.outcome(value) for value in values}, kept)

    def fill(self, found: Choices) -> None:
        from sentilab.backend.models.threshold import Threshold

        self.choices, label = found, found.rankings.held_out.label
        start = next(iter(found.steps)) if label is None else 0.5
        self._show(found.kept if found.kept and found.kept.label == label else Threshold(start, label))

    def action_move(self, by: int) -> None:
        from sentilab.backend.models.threshold import Threshold

        values = list(self.choices.steps)
        at = bisect_left(values, self.cut.value) + by - (by > 0 and self.cut.value not in values)
        self._show(Threshold(values[clamp(at, 0, len(values) - 1)], self.cut.label))

    def action_goal(self) -> None:
        def find(text: str) -> None:
            if not (goal := re.fullmatch(r"\s*(precision|recall|)\s*(\d*\.?\d+)\s*(%?)\s*", text.lower())):
                raise UserError("Type a measure and a share, such as: precision 95%")
            share = float(goal[2]) / (100 if goal[3] or float(goal[2]) > 1 else 1)
            self._show(self.choices.rankings.held_out.threshold_for(goal[1] or "precision", share))

        self.app.push_screen(Prompt("Goal", "The precision or recall to promise:", "precision 95%", check=find))

    def action_label(self) -> None:
        def picked(at: int | None) -> None:
            if at is not None and self.selection:
                self._asked = self.selection, labels[at]
                self._read_again()

        labels = [None, *(self.selection.info.run.finished().labels if self.selection else ())]
        rows = [(muted("all answers") if label is None else label,) for label in labels]
        self.app.push_screen(Pick("Decide on", [Column()], rows, labels.index(self.cut.label)), picked)

    def action_keep(self) -> None:
        self._keep(self.cut)

    def action_clear(self) -> None:
        self._keep(None)

    def action_other_chart(self) -> None:
        for chart in self.query(Chart):
            chart.toggle_class("-second")

    def _keep(self, threshold: "Threshold | None") -> None:
        from sentilab.backend.runs.thresholds import keep

        if self.selection:
            run = self.selection.info.run
            self.page.work("Keeping the threshold", lambda _: keep(run, threshold), lambda _: self._read_again())

    def _read_again(self) -> None:
        if selection := self.selection:
            self.selection = None
            self.present(selection)

    def _show(self, cut: "Threshold") -> None:
        self.cut, is_kept = cut, cut == self.choices.kept
        outcomes = self.choices.rankings.outcomes(cut.value)
        here = outcomes["held_out"]
        pairs: list[tuple[str, str | Content]] = [("confidence from", safe(f"{cut.value:.4f}", "bold"))]
        if cut.measure and cut.goal:
            pairs.append((f"promised {cut.measure}", safe(percent(cut.goal), "$success")))
        pairs += _figures(f"{here.rows:,} held-out rows", here)
        if is_kept and "test" in outcomes:
            pairs += _figures(f"{outcomes['test'].rows:,} test rows", outcomes["test"])
        self.query_one(Cut).show(pairs)
        state = safe("kept", "$success") if is_kept else muted("not kept")
        self.query_one("#cut", Panel).retitle("All answers" if cut.label is None else f"Flag {cut.label}", state)
        for measure in ("coverage", "recall"):
            points = [
                (100 * (getattr(step, measure) or 0), 100 * step.precision)
                for step in reversed(self.choices.steps.values())
                if step.precision is not None
            ]
            x, lowest = 100 * (getattr(here, measure) or 0), min([99.0, *(y for _, y in points)])
            self.query_one(f"#{measure}", Chart).show([Series("", points), Series("cut", [(x, lowest), (x, 100)])])


def _figures(title: str, outcome: "Outcome") -> list[tuple[str, str | Content]]:
    interval = "–".join(map(percent, outcome.precision_interval or ()))
    return [
        (title, ""),
        ("  accepted", percent(outcome.coverage)),
        ("  precision", safe(percent(outcome.precision), "bold")),
        ("  95% interval", interval or "-"),
        ("  recall", percent(outcome.recall)),
    ]
