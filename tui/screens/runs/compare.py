"""The Compare view: where runs differ in settings and in predictions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from sentilab.backend.data.source import Source
from sentilab.backend.models.settings import format_setting
from sentilab.backend.progress import Progress
from sentilab.backend.runs import origin
from sentilab.backend.wording import percent
from sentilab.tui.screens.runs.text_list import Listing, TextList
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import key_hints, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.runs.shared_rows import SharedRows


Pair = tuple[RunInfo, "SharedRows"]  # a marked run, and the test rows that it shares with the one under the cursor


@dataclass(frozen=True)
class RunDifferences:
    names: list[str]
    settings: list[TableRow]  # those that differ
    finding: Content
    listing: Listing | None  # None unless they share test rows


class CompareView(RunView):
    """The run under the cursor against each of the marked ones."""

    DEFAULT_CSS = """
    CompareView #contrast { height: 6; }
    .-tall CompareView #contrast { height: 10; }
    CompareView #contrast.-alone { height: 1fr; }
    CompareView #contrast > .panel { width: 1fr; }
    CompareView #differences { padding: 0; }
    """
    SCOPED_CSS = False
    TITLE = "Compare"
    NEEDS_ROOM = True
    HOME = "TextList RowList, .-alone RowList"

    def compose_view(self) -> ComposeResult:
        with Vertical():
            with Horizontal(id="contrast"):
                yield Reader("Is the gap real?", id="finding")
                yield Panel("Settings that differ", RowList(empty="None"), id="differences")
            yield TextList(id="comparison")

    def obstacle(self, selection: RunSelection) -> tuple[str, Content] | None:
        if _other_runs(selection) or not selection.info.result:
            return super().obstacle(selection)
        return "Compare finished runs", key_hints(("space", "marks some; then move to another"))

    def read(self, selection: RunSelection, progress: Progress) -> RunDifferences:
        from sentilab.backend.runs.shared_rows import Incomparable, shared_rows

        first, others = selection.info, _other_runs(selection)
        pairs: list[Pair] = []
        lines: list[Content] = []
        for other in others:
            try:
                pairs.append((other, shared_rows(first.run, other.run, progress)))
            except Incomparable as error:
                lines.append(safe(f"{other.run.name}: " * (len(others) > 1) + str(error)))
        findings = _of_two(first, *pairs[0]) if len(pairs) == len(others) == 1 else _of_many(first, pairs)
        notes = dict.fromkeys(note for _, shared in pairs for note in shared.notes)
        names, finding = (
            [info.run.name for info in (first, *others)],
            Content("\n").join([*findings, *lines, *map(muted, notes)]),
        )
        return RunDifferences(
            names, _differing_settings([first, *others]), finding, _disagreements(first, pairs) if pairs else None
        )

    def fill(self, found: RunDifferences) -> None:
        self.query_one("#finding", Reader).show(found.finding)
        columns = [Column("Setting"), *map(Column, found.names)]
        self.query_one("#differences RowList", RowList).set_rows(found.settings, columns=columns)
        self.query_one("#contrast").set_class(not found.listing, "-alone")
        self.query_one(TextList).display = bool(found.listing)
        if found.listing:
            self.query_one(TextList).show(found.listing)


def _other_runs(selection: RunSelection) -> list[RunInfo]:
    return [info for info in reversed(selection.marked) if info.result and info != selection.info]


def _of_two(first: RunInfo, other: RunInfo, shared: "SharedRows") -> list[Content]:
    gap = shared.scores[0].compare(shared.scores[1])
    verdict = safe("More than chance", "bold $success") if gap.beyond_chance else safe("Within chance", "bold")
    lines = [verdict + muted(f" (McNemar: p = {gap.p_value:.2g})" if gap.p_value else " (McNemar: p ≈ 0)")]
    for info, scores, alone in zip((first, other), shared.scores, (gap.only_first, gap.only_second), strict=True):
        better = "alone right" if scores.truth.ndim == 1 else "better"
        lines.append(safe(info.run.name, "bold") + f" {percent(scores.headline[1])}, {better} on {len(alone):,}")
    return lines


def _of_many(first: RunInfo, pairs: list[Pair]) -> list[Content]:
    lines = [muted("Points over ") + safe(first.run.name)] * bool(pairs)
    for other, shared in pairs:
        ours, theirs = shared.scores
        gap, low, high = (100 * value for value in theirs.gap_to(ours))
        test = ours.compare(theirs)
        verdict = safe("real", "bold $success") if test.beyond_chance else muted(f"unsure, p = {test.p_value:.2g}")
        lines.append(safe(other.run.name, "bold") + f" {gap:+.1f} ±{(high - low) / 2:.1f} " + verdict)
    return lines


def _disagreements(first: RunInfo, pairs: list[Pair]) -> Listing:
    """Among the runs that share the same rows and labels with the first."""
    import numpy as np

    lead = pairs[0][1]
    ours = lead.scores[0]
    runs = [
        (other, shared.scores[1])
        for other, shared in pairs
        if np.array_equal(shared.indices, lead.indices) and shared.scores[0].labels == ours.labels
    ]
    rows = np.concatenate([ours.compare(scores).disagree for _, scores in runs])
    return Listing(
        "Where they disagree",
        rows[np.sort(np.unique(rows, return_index=True)[1])],
        [(first, ours), *runs],
        lead.indices,
    )


def _differing_settings(runs: list[RunInfo]) -> list[TableRow]:
    """Those that all runs have come first."""
    settings = [origin.settings(info.run) for info in runs]

    def differs(name: str) -> bool:
        return any(each.get(name, ...) != settings[0].get(name, ...) for each in settings)

    if not any(map(differs, ("data", "text", "label"))):
        for each, info in zip(settings, runs, strict=True):
            each["version"] = known.fingerprint[:8] if (known := origin.origin(info.run)) else "-"
    names = filter(differs, dict.fromkeys(name for each in settings for name in each))
    return [
        (muted(name), *_values(settings, name))
        for name in sorted(names, key=lambda n: any(n not in each for each in settings))
    ]


def _values(settings: list[dict[str, object]], name: str) -> list[str]:
    """One setting of each run. Files go by their names alone, unless only their folders differ."""
    values = [value if isinstance(value := each.get(name, "-"), str) else format_setting(value) for each in settings]
    short = [Source(value).name for value in values]
    return short if len(set(short)) > 1 else values
