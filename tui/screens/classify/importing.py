"""The dialog that makes a run of a ready classifier."""

from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress
from sentilab.backend.runs.run import Run
from sentilab.tui.frame.page import Page
from sentilab.tui.widgets.dialogs import Prompt

EXAMPLE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def ask_for_model(page: Page) -> None:
    def check(name: str) -> None:
        if not name.strip():
            raise UserError("Give a name on the hub, or a folder.")

    def chosen(name: str | None) -> None:
        if name:
            page.work("Importing", lambda progress: _import(name.strip(), progress), imported)

    def imported(run: Run) -> None:
        page.app.choose_run(run)
        page.app.watcher.rescan()

    message = "A text classifier on the Hugging Face hub, or its folder. This one tells positive from negative."
    page.app.push_screen(Prompt("Import a model", message, EXAMPLE, check), chosen)


def _import(name: str, progress: Progress) -> Run:
    from sentilab.backend.runs.importing import import_model

    return import_model(name, progress=progress)
