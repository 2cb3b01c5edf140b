"""What the Runs screen does to files, each after a question: rename, delete and export."""

from functools import partial
from pathlib import Path

from sentilab.backend.data.source import Source
from sentilab.backend.errors import OutputExists, UserError
from sentilab.backend.progress import Progress
from sentilab.backend.runs import store
from sentilab.backend.runs.run import Run
from sentilab.backend.wording import counted
from sentilab.tui.frame.page import Page
from sentilab.tui.state import run_cache
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.dialogs import Confirm, Prompt

EXPORTING = "Exporting the mistakes"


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
    def write(name: str | None, force: bool = False) -> None:
        if name and name.strip():
            reads = [page.app.corpus.source] if page.app.corpus else []
            task = partial(_write, info, name.strip(), reads, force)
            page.work(EXPORTING, task, page.app.notify, partial(failed, name))

    def failed(name: str, error: Exception) -> None:
        if isinstance(error, OutputExists):
            question = Confirm("Export", f"{name} exists already. Replace it?", "Replace it", "Keep it")
            page.app.push_screen(question, lambda yes: write(name, force=True) if yes else None)
        else:
            page.show_error(error)

    message = "Write all mistakes, the most confident first, to a .csv, .tsv, .xlsx, .jsonl or .parquet file:"
    page.app.push_screen(Prompt("Export", message, f"{info.run.name}-mistakes.csv"), write)


def _unchanged(page: Page, info: RunInfo) -> Run:
    """While a question was open, another terminal may have given the name to a new run."""
    if not any(now.run == info.run and now.created == info.created for now in page.app.runs):
        raise UserError(f"Run '{info.run.name}' was renamed or deleted meanwhile.")
    return info.run


def _write(info: RunInfo, name: str, reads: list[Source], force: bool, progress: Progress) -> str:
    from sentilab.backend.runs.mistakes import mistakes_table
    from sentilab.backend.runs.outputs import open_output
    from sentilab.backend.runs.rows import test_rows

    with open_output(name, reads, [info.run], force) as writer:
        writer.write(mistakes_table(run_cache.scores(info), test_rows(info.run, progress, keep_columns=True)))
    done = f"Wrote {counted(writer.rows, 'mistake')} to {Path(name).expanduser().absolute()}."
    return f"{done} {writer.guard_note} An .xlsx file keeps texts exact." if writer.guarded_cells else done
