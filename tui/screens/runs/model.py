"""How a run learnt, and what: its curves, its settings and its heaviest n-grams."""

from textual.app import ComposeResult
from textual.content import Content

from sentilab.backend.errors import UserError
from sentilab.backend.models.configs import RecurrentConfig
from sentilab.backend.progress import Progress
from sentilab.backend.runs import origin
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import Run
from sentilab.tui.screens.runs.table import changes
from sentilab.tui.screens.runs.view import Subject, View
from sentilab.tui.screens.train.dashboard import usual_smoothing
from sentilab.tui.screens.train.form import shown
from sentilab.tui.state import run_cache
from sentilab.tui.state.watcher import Reading, RunInfo
from sentilab.tui.widgets.chart import Chart, Series
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, Row, RowList
from sentilab.tui.widgets.text import Reader, muted, safe
from sentilab.tui.widgets.themes import series_colour

SMOOTHINGS = (None, 0.0, 0.6, 0.9, 0.97)  # None: as on the Train screen, only long training curves
METRICS = {"loss": ("Loss", 1), "accuracy": ("Accuracy, %", 100)}
SPLITS = ("train", "validation")


class CurvesView(View):
    """One run's training against its validation, or one of the two for the marked runs as well."""

    TITLE = "Curves"
    NEEDS_RESULT = False

    smoothing, log_scale, split, metric = SMOOTHINGS[0], False, "validation", "loss"
    logs: dict[Run, Reading] = {}

    def compose_view(self) -> ComposeResult:
        for metric in METRICS:
            yield Chart(x_label="epoch", empty="No curve was logged", id=metric)

    def read(self, subject: Subject, progress: Progress) -> dict[Run, Reading]:
        import textual_plotext  # noqa: F401  (for the chart)

        logs = {}
        for info in subject.marked + (subject.info,) * (subject.info not in subject.marked):
            progress(f"Reading the log of {info.run.name}", None)
            follower = Follower(info.run)
            follower.poll()
            logs[info.run] = Reading.of(follower)
        return logs

    def fill(self, found: dict[Run, Reading]) -> None:
        self.logs = found
        self.plot()

    def change(self, option: str) -> None:
        values = {"smoothing": SMOOTHINGS, "log_scale": (False, True), "split": SPLITS, "metric": (*METRICS,)}[option]
        setattr(self, option, values[(values.index(getattr(self, option)) + 1) % len(values)])
        self.plot()

    def plot(self) -> None:
        logs = {run: self.page.app.logs.get(run, log) for run, log in self.logs.items()}  # live ones go on
        overlaid = len(logs) > 1
        for metric, (title, scale) in METRICS.items():
            series = []
            for run, log in logs.items():
                for split in [self.split] if overlaid else SPLITS:
                    points = [(x, y * scale) for x, y in log.curves.get((metric, split), [])]
                    series.append(Series(run.name if overlaid else split, points, self._weight(split, len(points))))
            chart, log_y = self.query_one(f"#{metric}", Chart), self.log_scale and metric == "loss"
            chart.display = metric == self.metric or self.page.has_class("-wide")
            notes = [self.split] * overlaid + ["log scale"] * log_y
            notes += [f"smoothing {self.smoothing:g}"] if self.smoothing is not None else []
            notes += [f"none for {curve.name}" for curve in series if overlaid and not curve.points]
            chart.retitle(" · ".join([title, *notes]))
            chart.show(series, log_y=log_y)

    def _weight(self, split: str, points: int) -> float:
        return usual_smoothing(split, points) if self.smoothing is None else self.smoothing


class ModelView(View):
    DEFAULT_CSS = """
    ModelView #run-settings { width: 34; padding: 0; }
    ModelView Reader { width: 1fr; }
    """
    TITLE = "Model"
    HOME = "Reader"
    NEEDS_RESULT = False

    def compose_view(self) -> ComposeResult:
        yield Panel("Settings · * changed", RowList([Column(width=13), Column()]), id="run-settings")
        yield Reader("What it learnt")

    def read(self, subject: Subject, progress: Progress) -> tuple[list[Row], Content]:
        info, spec = subject.info, subject.info.run.spec
        changed, settings = changes(spec), {**origin.settings(info.run), "data": spec.source.name}
        texts = {name: value if isinstance(value, str) else shown(value) for name, value in settings.items()}
        rows: list[Row] = [
            (muted(name), safe(f"{text} *", "bold $accent") if name in changed else text)
            for name, text in texts.items()
        ]
        notes = [*(info.result.notes if info.result else ()), f"Data: {spec.source.data}", f"Folder: {info.run.folder}"]
        return rows, Content("\n\n").join([*_weights(info), Content("\n").join(map(muted, notes))])

    def fill(self, found: tuple[list[Row], Content]) -> None:
        self.query_one(RowList).set_rows(found[0])
        self.query_one(Reader).show(found[1])


def _weights(info: RunInfo) -> list[Content]:
    """A paragraph for each label."""
    if not info.result:
        return [safe("This run has not finished.")]
    if isinstance(info.run.spec.config, RecurrentConfig):  # spares loading torch
        return [safe("A recurrent model has no weight for each n-gram. c shows how it weighs the words of a text.")]
    try:
        strongest = run_cache.model(info).strongest(max(6, 40 // len(info.result.labels)))
    except UserError as error:
        return [safe(error)]
    return [
        safe(f"Weighs most towards {label}", f"bold {series_colour(position)}")
        + "\n"
        + muted(" · ").join(safe(name) + muted(f" {weight:.2f}") for name, weight in ngrams)
        for position, (label, ngrams) in enumerate(strongest.items())
    ]
