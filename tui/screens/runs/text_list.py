"""A list of test rows with their texts, for the Mistakes and Compare views."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, cast

from textual import on
from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content

from sentilab.backend.errors import describe
from sentilab.backend.labelling.suggestion import Suggestion
from sentilab.backend.progress import Cancelled
from sentilab.backend.wording import percent
from sentilab.tui.frame.page import Page
from sentilab.tui.plain import label_list
from sentilab.tui.state import run_cache
from sentilab.tui.state.navigation import ClassifyText, ReviewRows
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import key_hints, muted, safe

if TYPE_CHECKING:
    import numpy as np

    from sentilab.backend.runs.rows import ScoredRows
    from sentilab.backend.targets.metrics import Scores
    from sentilab.backend.targets.tag_scores import TagScores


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
    .-short TextList > Reader { display: none; }
    .-short MistakesView TextList:focus-within > Reader { display: block; height: 6; }
    .-wide TextList { layout: horizontal; }
    .-wide TextList > Panel { width: 2fr; height: 1fr; }
    .-wide TextList > Reader { width: 1fr; height: 1fr; }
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
        width = min(
            self.app.size.width // max(7, 2 * len(listing.runs) + 2),
            max(safe(name).cell_length for name in ("Predicted", *scores.labels)),
        )
        truth = Column("True", width)
        if self._lists_errors:
            truth, answers = Column("Missed", width + 3), [Column("Extra", width + 3)]
        elif len(listing.runs) == 1:
            answers = [Column("Predicted", width), Column("Conf.", 6, True)]
        else:
            answers = [Column(run.run.name, width) for run, _ in listing.runs]
        self.query_one(Panel).retitle(listing.title, f"{len(listing.rows):,} of {len(scores):,} test rows")
        self.query_one(Reader).show("", "Text")
        columns = [truth, *answers, Column("Text")]
        self.query_one(RowList).show(len(listing.rows), self._row, columns=columns)
        stage = f"Reading the texts for {self.id}"
        cast(Page, self.screen).work(stage, partial(run_cache.test_rows, info), self._got, self._missed, serial=True)

    @property
    def _lists_errors(self) -> bool:
        """Where a text has several labels, those that were missed and the extra ones say the most."""
        return self.listing is not None and len(self.listing.runs) == 1 and self.listing.runs[0][1].truth.ndim > 1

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
        return (
            row,
            label_list(scores.names(scores.truth[row])),
            self._texts.text(self._test_row(row)) if self._texts else None,
        )

    def _test_row(self, row: int) -> int:
        assert self.listing
        return row if self.listing.shared is None else int(self.listing.shared[row])

    def _answers(self, row: int) -> list[tuple[Content, str]]:
        assert self.listing
        return [
            (
                safe(label_list(scores.names(scores.predicted[row])), "$success" if scores.right[row] else "$error"),
                "" if scores.truth.ndim > 1 else percent(scores.confidence[row]),
            )
            for _, scores in self.listing.runs
        ]

    def _row(self, index: int) -> TableRow:
        row, truth, text = self._at(index)
        if self._lists_errors and self.listing:
            scores = cast("TagScores", self.listing.runs[0][1])
            missed, extra = (", ".join(scores.names(labels[row])) for labels in (scores.missed, scores.extra))
            return safe(missed, "$warning"), safe(extra, "$error"), text or muted("-")
        answers = self._answers(row)
        return truth, *(answers[0] if len(answers) == 1 else [label for label, _ in answers]), text or muted("-")

    @on(RowList.Highlighted)
    def _read(self, event: RowList.Highlighted) -> None:
        row, truth, text = self._at(event.index)
        reader = self.query_one(Reader)
        answers = Content(" · ").join(label + f" {confidence}" for label, confidence in self._answers(row))
        title = safe(f"{truth} → ") + answers
        reader.show(safe(self._why_not, "$warning") if text is None else text, title)
        reader.border_subtitle = None
        if self._texts and text is not None:
            place = self._texts.place(self._test_row(row))
            reader.border_subtitle = muted(f"{place}  ") + key_hints(("enter", "explain"), ("f", "fix"), between="  ")

    def fix(self) -> None:
        if not (self.listing and self._texts):
            self.notify(self._why_not, severity="warning")
        elif self._texts.corpus.in_memory:
            self.notify("This run's data came from Python, so there is no file to label.", severity="warning")
        else:
            listing, (info, scores) = self.listing, self.listing.runs[0]
            test_rows = listing.rows if listing.shared is None else listing.shared[listing.rows]

            def suggestion(at: int) -> Suggestion:
                return Suggestion.of(scores, listing.rows[at])

            positions, hashes = self._texts.identities(test_rows)
            source, start = replace(info.run.spec.source, journal=None), self.query_one(RowList).cursor
            cast(Page, self.screen).app.navigate(ReviewRows("Mistakes", source, positions, start, hashes, suggestion))

    @on(RowList.Selected)
    def _explain(self, event: RowList.Selected) -> None:
        _, truth, text = self._at(event.index)
        if self.listing and text is not None:
            cast(Page, self.screen).app.navigate(ClassifyText(self.listing.runs[0][0].run, text, truth))
        else:
            self.notify(self._why_not, severity="warning")
