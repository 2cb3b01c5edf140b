"""Test rows with their texts: a run's mistakes, and where two runs disagree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, cast

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content

from sentilab.backend.data.source import Source
from sentilab.backend.errors import describe
from sentilab.backend.progress import Cancelled, Progress
from sentilab.backend.runs import origin
from sentilab.tui.frame.page import Page
from sentilab.tui.plain import percent
from sentilab.tui.screens.runs.confusion import Cell
from sentilab.tui.screens.runs.view import Subject, View
from sentilab.tui.screens.train.form import shown
from sentilab.tui.state import run_cache
from sentilab.tui.state.navigation import ClassifyText
from sentilab.tui.state.watcher import RunInfo
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, Row, RowList
from sentilab.tui.widgets.text import Reader, key_hints, muted, safe

if TYPE_CHECKING:
    import numpy as np

    from sentilab.backend.runs.rows import ScoredRows
    from sentilab.backend.targets.metrics import Scores


@dataclass(frozen=True)
class Listing:
    title: str
    rows: "np.ndarray"  # among the scores
    runs: "Sequence[tuple[RunInfo, Scores]]"  # whose answers are shown; the first explains a text
    shared: "np.ndarray | None" = None  # if the scores cover only these of the first run's test rows


class TextList(Container):
    """The figures show at once. The texts follow, if the run's data is still there."""

    DEFAULT_CSS = """
    TextList > Panel { height: 3fr; padding: 0; }
    TextList > Reader { height: 2fr; }
    .-wide MistakesView TextList { layout: horizontal; }
    .-wide MistakesView TextList > Panel { width: 2fr; height: 1fr; }
    .-wide MistakesView TextList > Reader { width: 1fr; height: 1fr; }
    """
    SCOPED_CSS = False

    listing: Listing | None = None
    _texts: "ScoredRows | None" = None
    _why_not = ""

    def compose(self) -> ComposeResult:
        yield Panel("", RowList(empty="None"))
        yield Reader("Text")

    def show(self, listing: Listing) -> None:
        self.listing, self._texts, self._why_not = listing, None, "Reading the texts…"
        info, scores = listing.runs[0]
        width = min(self.app.size.width // 7, max(safe(name).cell_length for name in ("Predicted", *scores.labels)))
        if len(listing.runs) == 1:
            answers = [Column("Predicted", width), Column("Sure", 6, True)]
        else:
            answers = [Column(run.run.name, width) for run, _ in listing.runs]
        self.query_one(Panel).retitle(listing.title, f"{len(listing.rows):,} of {len(scores):,} test rows")
        self.query_one(Reader).show("", "Text")
        columns = [Column("True", width), *answers, Column("Text")]
        self.query_one(RowList).show(len(listing.rows), self._row, columns=columns)
        stage = f"Reading the texts for {self.id}"
        cast(Page, self.screen).work(stage, partial(run_cache.test_rows, info), self._got, self._missed, serial=True)

    def _got(self, texts: "ScoredRows | None") -> None:
        self._texts, rows = texts, self.query_one(RowList)
        if texts:
            self._why_not = "This row is no longer in the data."
        rows.show(rows.count, self._row, rows.cursor)

    def _missed(self, error: Exception) -> None:
        cause = "Cancelled." if isinstance(error, Cancelled) else describe(error)
        self._why_not = f"The texts cannot be shown. {cause}"
        self._got(None)

    def _at(self, index: int) -> tuple[int, str, str | None]:
        """A row's position, true label and text."""
        assert self.listing
        row, scores = int(self.listing.rows[index]), self.listing.runs[0][1]
        return row, scores.labels[scores.truth[row]], self._texts.text(self._test_row(row)) if self._texts else None

    def _test_row(self, row: int) -> int:
        assert self.listing
        return row if self.listing.shared is None else int(self.listing.shared[row])

    def _answers(self, row: int) -> list[tuple[Content, str]]:
        assert self.listing
        return [
            (
                safe(scores.labels[scores.predicted[row]], "$success" if scores.right[row] else "$error"),
                percent(scores.confidence[row]),
            )
            for _, scores in self.listing.runs
        ]

    def _row(self, index: int) -> Row:
        row, truth, text = self._at(index)
        answers = self._answers(row)
        return truth, *(answers[0] if len(answers) == 1 else [label for label, _ in answers]), text or muted("-")

    @on(RowList.Highlighted)
    def _read(self, event: RowList.Highlighted) -> None:
        row, truth, text = self._at(event.index)
        reader = self.query_one(Reader)
        answers = Content(" · ").join(label + f" {sure}" for label, sure in self._answers(row))
        title = safe(f"{truth} → ") + answers
        reader.show(safe(self._why_not, "$warning") if text is None else text, title)
        reader.border_subtitle = None
        if self._texts and text is not None:
            place = self._texts.place(self._test_row(row))
            reader.border_subtitle = muted(f"{place}  ") + key_hints(("enter", "explains it"))

    @on(RowList.Selected)
    def _explain(self, event: RowList.Selected) -> None:
        _, truth, text = self._at(event.index)
        if self.listing and text is not None:
            cast(Page, self.screen).app.visit(ClassifyText(self.listing.runs[0][0].run, text, truth))
        else:
            self.notify(self._why_not, severity="warning")


class MistakesView(View):
    TITLE = "Mistakes"
    cell: Cell | None = None  # of the confusion matrix, if only its rows are listed

    def compose_view(self) -> ComposeResult:
        yield TextList(id="mistakes")

    def narrow(self, cell: Cell | None, subject: Subject) -> None:
        self.subject, self.cell = None, cell
        self.present(subject)

    def present(self, subject: Subject) -> None:
        if self.subject and self.subject.info != subject.info:
            self.cell = None
        super().present(subject)

    def read(self, subject: Subject, progress: Progress) -> Listing:
        scores = run_cache.scores(subject.info)
        runs = [(subject.info, scores)]
        if cell := self.cell:
            return Listing(" → ".join(scores.labels[code] for code in cell), scores.cell(*cell), runs)
        return Listing("Mistakes · the surest first: often the label is wrong", scores.mistakes(), runs)

    def fill(self, found: Listing) -> None:
        self.query_one(TextList).show(found)


@dataclass(frozen=True)
class Contrast:
    names: list[str]
    settings: list[Row]  # those that differ
    finding: Content
    listing: Listing | None  # None unless they share test rows


class CompareView(View):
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

    def obstacle(self, subject: Subject) -> tuple[str, Content] | None:
        if _rival(subject) or not subject.info.result:
            return super().obstacle(subject)
        return "Compare two finished runs", key_hints(("space", "marks one; then move to the other"))

    def read(self, subject: Subject, progress: Progress) -> Contrast:
        from sentilab.backend.runs.shared_rows import Incomparable, shared_rows

        pair = [subject.info, _rival(subject) or subject.info]
        names = [info.run.name for info in pair]
        ours, theirs = settings = [origin.settings(info.run) for info in pair]
        origins = [origin.origin(info.run) for info in pair]
        if all(ours.get(name) == theirs.get(name) for name in ("data", "text", "label")):
            for own, known in zip(settings, origins, strict=True):
                own["version"] = known.fingerprint[:8] if known else "-"
        differ = [name for name in {**ours, **theirs} if name not in ours or theirs.get(name, ...) != ours[name]]
        differ.sort(key=lambda name: name not in ours or name not in theirs)
        rows: list[Row] = [(muted(n), *_values(settings, n)) for n in differ]
        try:
            shared = shared_rows(pair[0].run, pair[1].run, progress)
        except Incomparable as error:
            return Contrast(names, rows, safe(error), None)
        both = shared.scores
        gap = both[0].compare(both[1])
        verdict = safe("More than chance", "bold $success") if gap.beyond_chance else safe("Within chance", "bold")
        lines = [verdict + muted(f" (McNemar: p = {gap.p_value:.2g})" if gap.p_value else " (McNemar: p ≈ 0)")]
        for name, scores, alone in zip(names, both, (gap.only_first, gap.only_second), strict=True):
            lines.append(safe(name, "bold") + f" {percent(scores.accuracy)}, alone right on {len(alone):,}")
        listing = Listing("Where they disagree", gap.disagree, list(zip(pair, both, strict=True)), shared.indices)
        lines += map(muted, shared.notes)
        return Contrast(names, rows, Content("\n").join(lines), listing)

    def fill(self, found: Contrast) -> None:
        self.query_one("#finding", Reader).show(found.finding)
        columns = [Column("Setting"), *map(Column, found.names)]
        self.query_one("#differences RowList", RowList).set_rows(found.settings, columns=columns)
        self.query_one("#contrast").set_class(not found.listing, "-alone")
        self.query_one(TextList).display = bool(found.listing)
        if found.listing:
            self.query_one(TextList).show(found.listing)


def _rival(subject: Subject) -> RunInfo | None:
    return next((info for info in reversed(subject.marked) if info.result and info != subject.info), None)


def _values(settings: list[dict[str, object]], name: str) -> list[str]:
    """One setting of each run. Files go by their names alone, unless only their folders differ."""
    values = [value if isinstance(value := each.get(name, "-"), str) else shown(value) for each in settings]
    short = [Source(value).name for value in values]
    return short if len(set(short)) > 1 else values
