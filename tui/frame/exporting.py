"""Asking for a file's name, and writing a table to it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sentilab.backend.errors import OutputExists
from sentilab.backend.progress import Progress
from sentilab.backend.runs.run import Run
from sentilab.backend.wording import counted
from sentilab.tui.frame.page import Page
from sentilab.tui.widgets.dialogs import Confirm, Prompt


def export_table(
    page: Page, what: str, suggestion: str, noun: str, table: Callable[[Progress], Any], runs: Sequence[Run] = ()
) -> None:
    """`table` makes it, on a thread. `noun` is for one of its rows."""
    reads = [page.app.corpus.source] if page.app.corpus else []

    def write(name: str, force: bool, progress: Progress) -> str:
        from sentilab.backend.runs.outputs import open_output

        with open_output(name, reads, runs, force) as writer:
            writer.write(table(progress))
        done = f"Wrote {counted(writer.rows, noun)} to {Path(name).expanduser().absolute()}."
        return f"{done} {writer.guard_note} An .xlsx file keeps texts exact." if writer.guarded_cells else done

    def start(name: str | None, force: bool = False) -> None:
        if name and name.strip():
            page.work("Exporting", partial(write, name.strip(), force), page.app.notify, partial(failed, name))

    def failed(name: str, error: Exception) -> None:
        if isinstance(error, OutputExists):
            question = Confirm("Export", f"{name} exists already. Replace it?", "Replace it", "Keep it")
            page.app.push_screen(question, lambda yes: start(name, force=True) if yes else None)
        else:
            page.show_error(error)

    page.app.push_screen(
        Prompt("Export", f"{what} to a .csv, .tsv, .xlsx, .jsonl or .parquet file:", suggestion), start
    )
