"""The Mistakes view: the test rows that a run got wrong."""

from textual.app import ComposeResult

from sentilab.backend.progress import Progress
from sentilab.tui.screens.runs.confusion import Cell
from sentilab.tui.screens.runs.text_list import Listing, TextList
from sentilab.tui.screens.runs.view import Subject, View
from sentilab.tui.state import run_cache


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
