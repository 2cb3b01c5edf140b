"""The Train screen's view of one run: progress or result, curves, stages, and the classic recipes' table."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs.events import Stage
from sentilab.backend.runs.run import RESUMABLE, Result, Spec
from sentilab.backend.training import reproduce
from sentilab.backend.wording import percent
from sentilab.tui.plain import capitalised, duration
from sentilab.tui.state.run_info import LogSnapshot, RunInfo
from sentilab.tui.widgets.bars import Bar, bar, bar_lines
from sentilab.tui.widgets.chart import Chart, Series
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.run_format import default_smoothing, leaderboard, status_label
from sentilab.tui.widgets.text import fit, key_hints, muted, safe

VIEWS = CURVES, STAGES, RECIPES = ("curves", "stages", "recipes")
# Title, scale and best value: an axis that holds the best rarely moves.
METRICS = {"loss": ("Loss", 1, 0), "accuracy": ("{}, %", 100, 100)}
ADVICE = {
    "queued": "It starts when its device is free.",
    "paused": "Paused; p continues. Meanwhile, a queued run may use the device.",
    "stopped": "Stopped.",
    "interrupted": "It was interrupted before it had finished.",
}


class ProgressMeter(Lines):
    """A live run's stage, and how fast it goes."""

    snapshot: LogSnapshot | None = None

    def draw(self, width: int, height: int) -> list[Content]:
        if (log := self.snapshot) is None:
            return [Content("Starting"), Content()]
        stage = fit(log.stage, width if log.done is None else min(len(log.stage), width // 2))
        meter = Content() if log.done is None else bar(log.done, width - stage.cell_length - 6).pad_left(1)
        figures = [
            *([f"{log.rate:,.0f} texts/s"] if log.rate else []),
            *([f"{duration(log.seconds_left)} left"] if log.seconds_left is not None else []),
            *([f"{log.memory / 2**30:.1f} GiB"] if log.memory else []),
        ]
        percentage = "" if log.done is None else f" {log.done:4.0%}"
        return [stage + meter + percentage, muted(" · ".join(figures))]


class StageTimes(Lines):
    """The last stages that fit, each with its time."""

    DEFAULT_CSS = "StageTimes { height: 1fr; }"
    _bars: Sequence[Bar] = ()

    def show(self, stages: Sequence[Stage], finished: bool) -> None:
        full = 2 ** int(max((stage.seconds for stage in stages), default=0)).bit_length()  # so that bars rarely move
        marks = ["✓" if finished or stage is not stages[-1] else "▸" for stage in stages]
        self._bars = [
            Bar(f"{mark} {stage.name}", stage.seconds / full, duration(stage.seconds))
            for mark, stage in zip(marks, stages, strict=True)
        ]
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Content]:
        return bar_lines(self._bars[-height:], width) or [muted("Reading its log…")]


class RunDashboard(Vertical):
    """A small screen shows one of VIEWS at a time, and a large one all that the run has."""

    DEFAULT_CSS = """
    RunDashboard #summary { height: auto; max-height: 75%; overflow-y: auto; }
    RunDashboard #curves { height: 2fr; }
    RunDashboard #tables { height: 1fr; }
    RunDashboard #tables.-long { height: 2fr; }
    RunDashboard #tables > #stages { width: 2fr; }
    RunDashboard #tables > #recipes { width: 3fr; padding: 0; }
    """

    def compose(self) -> ComposeResult:
        yield Panel("", ProgressMeter(), Static(id="outcome"), Static(id="leaderboard"), id="summary")
        with Container(id=CURVES):
            yield from (Chart(x_label="epoch", id=metric) for metric in METRICS)
        with Horizontal(id="tables"):
            yield Panel("Time in each stage", StageTimes(), id=STAGES)
            columns = [Column("Recipe"), Column("Published", 9, True), Column("Measured", 8, True), Column(width=1)]
            recipes = Panel("Recipes, beside the figures for IMDB", RowList(columns), id=RECIPES)
            recipes.border_subtitle = "✓ as published · ≠ not"
            yield recipes

    def show(
        self, info: RunInfo, log: LogSnapshot | None, recipes: Sequence[reproduce.RecipeResult], views: Sequence[str]
    ) -> None:
        for view in VIEWS:
            self.query_one(f"#{view}").display = view in views
        self.query_one("#tables").set_class(RECIPES in views, "-long").display = list(views) != [CURVES]
        self._summarise(info, log, brief=STAGES not in views)
        if CURVES in views and log:
            self._plot(log)
        if STAGES in views:
            self.query_one(StageTimes).show(log.stages if log else (), finished=bool(info.result))
        if RECIPES in views:
            table = self.query_one(RowList)
            rows = [_recipe_row(recipe) for recipe in recipes]
            if rows != [table.row(at) for at in range(table.count)]:
                table.set_rows(rows, table.cursor)

    def _summarise(self, info: RunInfo, log: LogSnapshot | None, brief: bool) -> None:
        spec = None if info.state.status == "damaged" else info.run.spec
        about = f"{spec.model} on {spec.source.data.rstrip('/').rpartition('/')[2]}" if spec else ""
        about += f" · {log.device}" if log and log.device else ""
        self.query_one("#summary", Panel).retitle(safe(f"{info.run.name} · ") + status_label(info), about)
        meter, outcome = self.query_one(ProgressMeter), self.query_one("#outcome", Static)
        meter.display = info.state.status == "running"
        outcome.display = not meter.display
        meter.snapshot = log
        meter.redraw()
        text = _result(info.result, spec, brief) if info.result and spec else _unfinished(info)
        if text != outcome.content:
            outcome.update(text)
        board = self.query_one("#leaderboard", Static)
        text = leaderboard(log.leaderboard if log and not brief and not info.result else (), narrow=True)
        if text and info.interim_model:
            text += Content("\n") + key_hints(("5", "classify with the best so far"))
        board.display = bool(text)
        if text != board.content:
            board.update(text)

    def _plot(self, log: LogSnapshot) -> None:
        """An ensemble trains one part after another, and the curves are those of the last: "Training lstm"."""
        parts = [stage.name.removeprefix("Training ") for stage in log.stages if stage.name.startswith("Training ")]
        for metric, (title, scale, best) in METRICS.items():
            chart = self.query_one(f"#{metric}", Chart)
            title = title.format(capitalised(log.metric))
            chart.retitle(f"{title} · part: {parts[-1]}" if parts else title)
            series = []
            for split in ("train", "validation"):
                points = [(x, y * scale) for x, y in log.curves.get((metric, split), [])]
                series.append(Series(split, points, default_smoothing(split, len(points))))
            chart.show(series, x_range=(0, log.epochs or 0), y_range=(best, best))


def _result(result: Result, spec: Spec, brief: bool) -> Content:
    """If `brief`, it leaves the room of its notes to the curves."""

    def figures(*pairs: tuple[str, str]) -> Content:
        return Content("  ").join(muted(f"{name} ") + value for name, value in pairs if value != "-")

    published = PRESETS[spec.model].published if spec.model in PRESETS else None
    macro_f1 = "-" if result.macro_f1 is None else f"{result.macro_f1:.3f}"
    details = key_hints(("v", "details")) if brief else Content()
    lines = [
        Content.assemble(f"Test {result.metric} ", (percent(result.test_score, 2), "bold $success"), "  ")
        + figures(("validation", percent(result.validation_score)), ("published on IMDB", percent(published, 2))),
        figures(
            ("macro-F1", macro_f1),
            ("precision at 1", percent(result.precision_at_1))
            if result.several_labels
            else ("majority baseline", percent(result.majority_baseline)),
        ),
        figures(("trained in", duration(result.train_seconds))) + "  " + details,
    ]
    lines += [] if brief else [leaderboard(result.leaderboard, narrow=True)]
    lines += [safe(warning, "$warning") for warning in result.warnings]
    lines += [muted(note) for note in result.notes if not brief and note not in result.warnings]
    lines += [safe(advice, "$warning") for advice in result.advice(spec.config)]
    return Content("\n").join([*filter(None, lines), key_hints(("5", "classify a text"), ("6", "see its mistakes"))])


def _unfinished(info: RunInfo) -> Content:
    cause = safe(info.state.message or ADVICE.get(info.state.status, ""), multiline=True)
    if info.state.status in RESUMABLE:
        return cause + "\n" + key_hints(("r", "resume from the last checkpoint"))
    return cause


def _recipe_row(row: reproduce.RecipeResult) -> TableRow:
    measured = percent(row.test_accuracy, 2) if row.status == "done" else muted(row.status)
    verdict = {True: safe("✓", "$success"), False: safe("≠", "$warning"), None: Content()}[row.reproduced]
    name = row.model.removeprefix("classic-") + ("" if row.accept else f", seed {row.seed}")
    return name, percent(row.published, 2), measured, verdict
