"""What the Runs screen does to files, each after a question: rename, delete and export."""

from pathlib import Path

from backend.errors import UserError
from backend.progress import Progress
from backend.runs import store
from backend.runs.run import Run
from tui.dialogs import Confirm, Prompt
from tui.screens.base import Page
from tui.screens.parts import loaded
from tui.watcher import RunInfo

EXPORTING = "Exporting the mistakes"


def rename(page: Page, info: RunInfo) -> None:
    def attempt(name: str) -> None:
        store.rename(_unchanged(page, info), name.strip())
        page.app.watcher.look()

    page.app.push_screen(Prompt("Rename", f"A new name for {info.run.name}:", info.run.name, check=attempt))


def delete(page: Page, info: RunInfo) -> None:
    def answered(yes: str | None) -> None:
        if yes:
            page.work(f"Deleting {info.run.name}", lambda _: store.delete(_unchanged(page, info)), deleted)

    def deleted(_: None) -> None:
        page.app.notify(f"Deleted {info.run.name}.", timeout=3)
        page.app.watcher.look()

    question = f"Delete {info.run.name} with its model and scores? This cannot be undone."
    page.app.push_screen(Confirm("Delete", question, "Delete it", "Keep it"), answered)


def export_mistakes(page: Page, info: RunInfo) -> None:
    def named(name: str | None) -> None:
        if name and name.strip():
            page.work(EXPORTING, lambda _: _target(info, name.strip()), checked)

    def checked(path: Path) -> None:
        if path.exists():
            question = Confirm("Export", f"{path} exists already. Replace it?", "Replace it", "Keep it")
            page.app.push_screen(question, lambda yes: write(path) if yes else None)
        else:
            write(path)

    def write(path: Path) -> None:
        page.work(
            EXPORTING,
            lambda progress: _write(info, path, progress),
            lambda count: page.app.notify(f"Wrote {count:,} mistakes to {path}."),
        )

    message = "Write all mistakes, the most confident first, to a .csv, .tsv, .jsonl or .parquet file:"
    page.app.push_screen(Prompt("Export", message, f"{info.run.name}-mistakes.csv"), named)


def _unchanged(page: Page, info: RunInfo) -> Run:
    """While a question was open, another terminal may have given the name to a new run."""
    if not any(now.run == info.run and now.created == info.created for now in page.app.runs):
        raise UserError(f"Run '{info.run.name}' was renamed or deleted meanwhile.")
    return info.run


def _target(info: RunInfo, name: str) -> Path:
    from backend.data.export import refuse_overwriting

    refuse_overwriting(name, info.run.spec.source)
    return Path(name).expanduser().absolute()


def _write(info: RunInfo, path: Path, progress: Progress) -> int:
    from backend.runs.evaluate import export_mistakes

    return export_mistakes(loaded.scores(info), loaded.test_rows(info, progress), path)
