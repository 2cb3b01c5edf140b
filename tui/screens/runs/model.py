"""The Model view: a run's settings, and its n-grams with the largest weights."""

from textual.app import ComposeResult
from textual.content import Content

from sentilab.backend.errors import UserError
from sentilab.backend.models.settings import format_setting
from sentilab.backend.progress import Progress
from sentilab.backend.runs import origin
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.state import run_cache
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.run_format import leaderboard
from sentilab.tui.widgets.text import muted, safe
from sentilab.tui.widgets.themes import series_colour


class ModelView(RunView):
    DEFAULT_CSS = """
    ModelView #run-settings { width: 34; padding: 0; }
    ModelView Reader { width: 1fr; }
    """
    TITLE = "Model"
    HOME = "Reader"
    NEEDS_RESULT = False

    def compose_view(self) -> ComposeResult:
        yield Panel("Settings · * changed", RowList([Column(width=13), Column()]), id="run-settings")
        yield Reader("What it learned")

    def read(self, selection: RunSelection, progress: Progress) -> tuple[list[TableRow], Content]:
        info, spec = selection.info, selection.info.run.spec
        changed, settings = spec.changes(), {**origin.settings(info.run), "data": spec.source.name}
        texts = {name: value if isinstance(value, str) else format_setting(value) for name, value in settings.items()}
        rows: list[TableRow] = [
            (muted(name), safe(f"{text} *", "bold $accent") if name in changed else text)
            for name, text in texts.items()
        ]
        notes = [*(info.result.notes if info.result else ()), f"Data: {spec.source.data}", f"Folder: {info.run.folder}"]
        return rows, Content("\n\n").join([*_weights(info), Content("\n").join(map(muted, notes))])

    def fill(self, found: tuple[list[TableRow], Content]) -> None:
        self.query_one(RowList).set_rows(found[0])
        self.query_one(Reader).show(found[1])


def _weights(info: RunInfo) -> list[Content]:
    """A paragraph for each label."""
    if not info.result:
        return [safe("This run has not finished.")]
    if info.result.leaderboard:
        return [leaderboard(info.result.leaderboard)]
    if not info.run.spec.config.has_feature_weights:
        return [safe("This model has no weight for each n-gram. c shows how it weighs the words of a text.")]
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
