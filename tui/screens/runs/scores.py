"""A run's figures on its test split."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.content import Content

from sentilab.backend.progress import Progress
from sentilab.backend.wording import counted, percent
from sentilab.tui.plain import duration
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.state import run_cache
from sentilab.tui.widgets.bars import bar
from sentilab.tui.widgets.facts import Facts
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import muted, safe

if TYPE_CHECKING:
    from sentilab.backend.targets.metrics import LabelScore

Pairs = Sequence[tuple[str, str | Content]]
FIGURES = [Column("Rows", 6, True), Column("Prec.", 5, True), Column("Recall", 6, True), Column("F1", 5, True)]
ERRORS = [Column("Missed", 6, True), Column("Extra", 6, True)]
BAR = 40  # columns, on a wide screen


class ScoresView(RunView):
    DEFAULT_CSS = """
    ScoresView #figures { width: 31; }
    ScoresView #by-label { width: 1fr; padding: 0; }
    """
    TITLE = "Scores"

    def compose_view(self) -> ComposeResult:
        yield Panel("Test split", Facts(), id="figures")
        yield Panel("By label, % · the weakest first", RowList(), id="by-label")

    def read(self, selection: RunSelection, progress: Progress) -> "tuple[Pairs, list[LabelScore]]":
        scores, result = run_cache.scores(selection.info), selection.info.run.finished()
        from sentilab.backend.runs.evaluate import test_overlap

        overlap, leaked = test_overlap(selection.info.run, progress), []
        if overlap and overlap.rows:
            style = "$warning" if overlap.is_large else ""
            leaked = [
                ("overlap training", safe(counted(overlap.rows, "row"), style)),
                ("on the others", safe(percent(overlap.accuracy_of_others, 2), style)),
            ]
        if changed := result.relabelling:
            style = "$warning" if changed.has_raised_the_score else ""
            leaked.append(("before relabelling", safe(percent(changed.accuracy_as_given, 2), style)))
        several = result.several_labels
        pairs: Pairs = [
            (result.metric, safe(percent(result.test_score, 2), "bold $success")),
            *[("precision at 1", percent(scores.precision_at_1, 2)), ("all labels right", percent(scores.accuracy, 2))]
            * several,
            *leaked,
            *[
                ("95% interval", "–".join(percent(bound) for bound in scores.interval)),
                ("majority baseline", percent(scores.majority_baseline, 2)),
            ]
            * (not several),
            ("macro-F1", f"{scores.macro_f1:.3f}"),
            ("calibration error", f"{scores.ece:.3f}"),
            ("mistakes", f"{len(scores.mistakes()):,} of {len(scores):,}"),
            *([] if leaked else [("", "")]),
            ("on validation", percent(result.validation_score, 2)),
            ("training rows", f"{result.training_rows:,}"),
            ("trained in", duration(result.train_seconds)),
        ]
        return pairs, sorted(scores.per_label, key=lambda row: -(row.missed + row.extra) if several else row.f1)

    def fill(self, found: "tuple[Pairs, list[LabelScore]]") -> None:
        pairs, labels = found
        self.query_one(Facts).show(pairs)
        several = bool(self.selection and self.selection.info.result and self.selection.info.result.several_labels)
        self.query_one("#by-label", Panel).retitle(
            f"By label, % · the {'most mistakes' if several else 'weakest'} first"
        )
        self.set_class(len(labels) <= 10, "-few")
        figures = [*FIGURES, *(ERRORS if several and self.screen.has_class("-wide") else ())]
        with_errors, with_intervals = len(figures) > len(FIGURES), self.app.size.width >= 100 + 17 * several
        if with_intervals:
            figures[1:3] = [Column("Prec. (95%)", 14, True), Column("Recall (95%)", 14, True)]
        columns = [Column("Label"), *figures]
        longest = max(len("Label"), *(safe(row.label).cell_length for row in labels))
        if self.app.size.width >= 92 + longest + BAR + 17 * several:
            columns = [Column("Label", longest), *figures, Column(width=BAR)]
        self.query_one(RowList).set_rows(
            [_label_row(row, with_errors, with_intervals) for row in labels], columns=columns
        )


def _label_row(score: "LabelScore", with_errors: bool, with_intervals: bool) -> TableRow:
    percentages = [safe(f"{100 * value:.1f}") for value in (score.precision, score.recall, score.f1)]
    for at, (low, high) in enumerate([score.precision_interval, score.recall_interval] * with_intervals):
        percentages[at] += muted(f"{100 * low:.0f}–{100 * high:.0f}".rjust(7))
    return (
        score.label,
        f"{score.rows:,}",
        *percentages,
        *[f"{score.missed:,}", f"{score.extra:,}"] * with_errors,
        bar(score.f1, BAR),
    )
