"""The Mistakes view: the test rows that a run got wrong."""

from textual.app import ComposeResult

from sentilab.backend.progress import Progress
from sentilab.tui.screens.runs.confusion import MatrixCell
from sentilab.tui.screens.runs.text_list import Listing, TextList
from sentilab.tui.screens.runs.view import RunSelection, RunView
from sentilab.tui.state import run_cache


class MistakesView(RunView):
    TITLE = "Mistakes"
    NEEDS_ROOM = True
    cell: MatrixCell | None = None  # of the confusion matrix, if only its rows are listed

    def compose_view(self) -> ComposeResult:
        yield TextList(id="mistakes")

    def narrow(self, cell: MatrixCell | None, selection: RunSelection) -> None:
        self.selection, self.cell = None, cell
        self.present(selection)

    def present(self, selection: RunSelection) -> None:
        if self.selection and self.selection.info != selection.info:
            self.cell = None
        super().present(selection)

    def read(self, selection: RunSelection, progress: Progress) -> Listing:
        scores = run_cache.scores(selection.info)
        runs = [(selection.info, scores)]
        if cell := self.cell:
            return Listing(" → ".join(scores.labels[code] for code in cell), scores.cell(*cell), runs)
        return Listing("Mistakes · most confident first: often the label is wrong", scores.mistakes(), runs)

    def fill(self, found: Listing) -> None:
        self.query_one(TextList).show(found)
