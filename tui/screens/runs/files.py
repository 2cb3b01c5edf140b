"""What the Runs screen does to files, each after a question: rename, delete and export."""

from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress
from sentilab.backend.runs import store
from sentilab.backend.runs.run import Run
from sentilab.tui.frame.exporting import export_table
from sentilab.tui.frame.page import Page
from sentilab.tui.state import run_cache
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.dialogs import Confirm, Prompt


def rename(page: Page, info: RunInfo) -> None:
    def attempt(name: str) -> None:
        store.rename(_unchanged(page, info), name.strip())
        page.app.watcher.rescan()

    page.app.push_screen(Prompt("Rename", f"A new name for {info.run.name}:", info.run.name, check=attempt))


def delete(page: Page, info: RunInfo) -> None:
    def answered(yes: str | None) -> None:
        if yes:
            page.work(f"Deleting {info.run.name}", lambda _: store.delete(_unchanged(page, info)), deleted)

    def deleted(_: None) -> None:
        page.app.notify(f"Deleted {info.run.name}.", timeout=3)
        page.app.watcher.rescan()

    question = f"Delete {info.run.name} with its model and scores? This cannot be undone."
    page.app.push_screen(Confirm("Delete", question, "Delete it", "Keep it"), answered)


def export_mistakes(page: Page, info: RunInfo) -> None:
    def table(progress: Progress) -> object:
        from sentilab.backend.runs.mistakes import mistakes_table
        from sentilab.backend.runs.rows import test_rows

        return mistakes_table(run_cache.scores(info), test_rows(info.run, progress, keep_columns=True))

    what = "Write all mistakes, the most confident first,"
    export_table(page, what, f"{info.run.name}-mistakes.csv", "mistake", table, [info.run])


def _unchanged(page: Page, info: RunInfo) -> Run:
    """While a question was open, another terminal may have given the name to a new run."""
    if not any(now.run == info.run and now.created == info.created for now in page.app.runs):
        raise UserError(f"Run '{info.run.name}' was renamed or deleted meanwhile.")
    return info.run
