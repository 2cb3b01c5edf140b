"""The Compare view: where two runs differ in settings and in predictions."""

from dataclasses import dataclass

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from sentilab.backend.data.source import Source
from sentilab.backend.progress import Progress
from sentilab.backend.runs import origin
from sentilab.tui.plain import percent
from sentilab.tui.screens.runs.text_list import Listing, TextList
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.run_format import format_setting
from sentilab.tui.widgets.text import key_hints, muted, safe


@dataclass(frozen=True)
class RunDifferences:
    names: list[str]
    settings: list[TableRow]  # those that differ
    finding: Content
    listing: Listing | None  # None unless they share test rows


class CompareView(RunView):
    """The run under the cursor against the one that was marked last."""

    DEFAULT_CSS = """
    CompareView #contrast { height: 8; }
    .-tall CompareView #contrast { height: 12; }
    CompareView #contrast.-alone { height: 1fr; }
    CompareView #contrast > .panel { width: 1fr; }
    CompareView #differences { padding: 0; }
    .-short CompareView TextList > Reader { display: none; }
    """
    SCOPED_CSS = False
    TITLE = "Compare"
    HOME = "TextList RowList, .-alone RowList"

    def compose_view(self) -> ComposeResult:
        with Vertical():
            with Horizontal(id="contrast"):
                yield Reader("Is the gap real?", id="finding")
                yield Panel("Settings that differ", RowList(empty="None"), id="differences")
            yield TextList(id="comparison")

    def obstacle(self, selection: RunSelection) -> tuple[str, Content] | None:
        if _other_run(selection) or not selection.info.result:
            return super().obstacle(selection)
        return "Compare two finished runs", key_hints(("space", "marks one; then move to the other"))

    def read(self, selection: RunSelection, progress: Progress) -> RunDifferences:
        from sentilab.backend.runs.shared_rows import Incomparable, shared_rows

        pair = [selection.info, _other_run(selection) or selection.info]
        names = [info.run.name for info in pair]
        ours, theirs = settings = [origin.settings(info.run) for info in pair]
        origins = [origin.origin(info.run) for info in pair]
        if all(ours.get(name) == theirs.get(name) for name in ("data", "text", "label")):
            for run_settings, known in zip(settings, origins, strict=True):
                run_settings["version"] = known.fingerprint[:8] if known else "-"
        differ = [name for name in {**ours, **theirs} if name not in ours or theirs.get(name, ...) != ours[name]]
        differ.sort(key=lambda name: name not in ours or name not in theirs)
        rows: list[TableRow] = [(muted(n), *_values(settings, n)) for n in differ]
        try:
            shared = shared_rows(pair[0].run, pair[1].run, progress)
        except Incomparable as error:
            return RunDifferences(names, rows, safe(error), None)
        both = shared.scores
        gap = both[0].compare(both[1])
        verdict = safe("More than chance", "bold $success") if gap.beyond_chance else safe("Within chance", "bold")
        lines = [verdict + muted(f" (McNemar: p = {gap.p_value:.2g})" if gap.p_value else " (McNemar: p ≈ 0)")]
        for name, scores, alone in zip(names, both, (gap.only_first, gap.only_second), strict=True):
            better = "alone right" if scores.truth.ndim == 1 else "better"
            lines.append(safe(name, "bold") + f" {percent(scores.headline[1])}, {better} on {len(alone):,}")
        listing = Listing("Where they disagree", gap.disagree, list(zip(pair, both, strict=True)), shared.indices)
        lines += map(muted, shared.notes)
        return RunDifferences(names, rows, Content("\n").join(lines), listing)

    def fill(self, found: RunDifferences) -> None:
        self.query_one("#finding", Reader).show(found.finding)
        columns = [Column("Setting"), *map(Column, found.names)]
        self.query_one("#differences RowList", RowList).set_rows(found.settings, columns=columns)
        self.query_one("#contrast").set_class(not found.listing, "-alone")
        self.query_one(TextList).display = bool(found.listing)
        if found.listing:
            self.query_one(TextList).show(found.listing)


def _other_run(selection: RunSelection) -> RunInfo | None:
    return next((info for info in reversed(selection.marked) if info.result and info != selection.info), None)


def _values(settings: list[dict[str, object]], name: str) -> list[str]:
    """One setting of each run. Files go by their names alone, unless only their folders differ."""
    values = [value if isinstance(value := each.get(name, "-"), str) else format_setting(value) for each in settings]
    short = [Source(value).name for value in values]
    return short if len(set(short)) > 1 else values
