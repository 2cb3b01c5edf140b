"""The Curves view: loss and accuracy by epoch."""

from textual.app import ComposeResult

from sentilab.backend.progress import Progress
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import Run
from sentilab.tui.plain import capitalised
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.state.run_info import LogSnapshot
from sentilab.tui.widgets.chart import Chart, Series, preload_plotext
from sentilab.tui.widgets.run_format import default_smoothing

SMOOTHINGS = (None, 0.0, 0.6, 0.9, 0.97)  # None: as on the Train screen, only long training curves
METRICS = {"loss": ("Loss", 1), "accuracy": ("{}, %", 100)}
SPLITS = ("train", "validation")


class CurvesView(RunView):
    """One run's training against its validation, or one of the two for the marked runs as well."""

    TITLE = "Curves"
    NEEDS_RESULT = False

    smoothing, log_scale, split, metric = SMOOTHINGS[0], False, "validation", "loss"
    logs: dict[Run, LogSnapshot] = {}

    def compose_view(self) -> ComposeResult:
        for metric in METRICS:
            yield Chart(x_label="epoch", empty="No curve was logged", id=metric)

    def read(self, selection: RunSelection, progress: Progress) -> dict[Run, LogSnapshot]:
        preload_plotext()
        logs = {}
        runs = selection.marked if selection.info in selection.marked else (*selection.marked, selection.info)
        for info in runs:
            progress(f"Reading the log of {info.run.name}", None)
            follower = Follower(info.run)
            follower.poll()
            logs[info.run] = LogSnapshot.of(follower)
        return logs

    def fill(self, found: dict[Run, LogSnapshot]) -> None:
        if found.keys() != self.logs.keys() and len({run.spec.config.loss_name for run in found}) > 1:
            self.metric = "accuracy"  # the only curve that they all have
        self.logs = found
        self.plot()

    def change(self, option: str) -> None:
        values = {"smoothing": SMOOTHINGS, "log_scale": (False, True), "split": SPLITS, "metric": (*METRICS,)}[option]
        setattr(self, option, values[(values.index(getattr(self, option)) + 1) % len(values)])
        self.plot()

    def plot(self) -> None:
        logs = {run: self.page.app.logs.get(run, log) for run, log in self.logs.items()}  # live ones go on
        overlaid = len(logs) > 1
        loss_name = (self.selection.info.run if self.selection else next(iter(logs))).spec.config.loss_name
        for metric, (title, scale) in METRICS.items():
            series = []
            for run, log in logs.items():
                for split in [self.split] if overlaid else SPLITS:
                    is_comparable = metric != "loss" or run.spec.config.loss_name == loss_name
                    points = [(x, y * scale) for x, y in log.curves.get((metric, split), []) if is_comparable]
                    series.append(Series(run.name if overlaid else split, points, self._weight(split, len(points))))
            chart, log_y = self.query_one(f"#{metric}", Chart), self.log_scale and metric == "loss"
            chart.display = metric == self.metric or self.page.has_class("-wide")
            notes = [self.split] if overlaid else []
            if overlaid and metric == "loss" and len({run.spec.config.loss_name for run in logs}) > 1:
                notes.append(f"{loss_name} only")
            if log_y:
                notes.append("log scale")
            if self.smoothing is not None:
                notes.append(f"smoothing {self.smoothing:g}")
            notes += [
                f"none for {run.name}"
                for run, log in logs.items()
                if overlaid and not log.curves.get((metric, self.split))
            ]
            chart.retitle(
                " · ".join(
                    [title.format(capitalised(" or ".join(sorted({log.metric for log in logs.values()})))), *notes]
                )
            )
            chart.show(series, log_y=log_y)

    def _weight(self, split: str, points: int) -> float:
        return default_smoothing(split, points) if self.smoothing is None else self.smoothing
