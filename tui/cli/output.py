"""Output files, as the commands write them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from sentilab.backend.data.source import Source
from sentilab.backend.errors import OutputExists, UserError
from sentilab.tui.cli.common import Command
from sentilab.tui.plain import printable

if TYPE_CHECKING:
    from sentilab.backend.io.export import Writer
    from sentilab.backend.runs.run import Run

FORMATS = ".csv, .tsv, .xlsx, .jsonl or .parquet"


force_option = click.option("--force", is_flag=True, help="Replace the output file without asking.")
Opened = TypeVar("Opened")


def output_options(command: Command) -> Command:
    raw = click.option("--raw", is_flag=True, help="In CSV and TSV, put no ' before text that starts like a formula.")
    return force_option(raw(command))


@contextmanager
def asking_first(name: str, force: bool, opener: Callable[[bool], AbstractContextManager[Opened]]) -> Iterator[Opened]:
    """`opener` is told whether it may replace a file. On a terminal, the user is asked."""
    with ExitStack() as stack:
        try:
            opened = stack.enter_context(opener(force))
        except OutputExists:
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            if not click.confirm(f"{printable(name)} exists already. Replace it?", err=True):
                raise UserError(f"{name} was left as it is.") from None
            opened = stack.enter_context(opener(True))
        yield opened


def output(
    name: str, reads: Sequence[Source], runs: Sequence["Run"], force: bool, raw: bool
) -> AbstractContextManager["Writer"]:
    """Enter it before the work, so that a refusal or a question comes first."""
    from sentilab.backend.runs.outputs import open_output

    return asking_first(name, force, lambda replaces: open_output(name, reads, runs, replaces, raw))


def guard_notes(writer: "Writer") -> list[str]:
    return [f"{writer.guard_note} --raw or an .xlsx file keeps texts exact."] if writer.guarded_cells else []
