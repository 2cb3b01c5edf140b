"""Output files, as the commands write them."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from sentilab.backend.data.source import Source
from sentilab.backend.errors import OutputExists, UserError
from sentilab.tui.cli.common import Command
from sentilab.tui.plain import printable

if TYPE_CHECKING:
    from sentilab.backend.io.export import Writer
    from sentilab.backend.runs.run import Run

FORMATS = ".csv, .tsv, .xlsx, .jsonl or .parquet"


def output_options(command: Command) -> Command:
    force = click.option("--force", is_flag=True, help="Replace the output file without asking.")
    raw = click.option("--raw", is_flag=True, help="In CSV and TSV, put no ' before text that starts like a formula.")
    return force(raw(command))


@contextmanager
def output(name: str, reads: Sequence[Source], runs: Sequence["Run"], force: bool, raw: bool) -> Iterator["Writer"]:
    """Enter it before the work, so that a refusal or a question comes first."""
    from sentilab.backend.runs.outputs import open_output

    with ExitStack() as stack:
        try:
            writer = stack.enter_context(open_output(name, reads, runs, force, raw))
        except OutputExists:
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            if not click.confirm(f"{printable(name)} exists already. Replace it?", err=True):
                raise UserError(f"{name} was left as it is.") from None
            writer = stack.enter_context(open_output(name, reads, runs, True, raw))
        yield writer


def guard_notes(writer: "Writer") -> list[str]:
    return [f"{writer.guard_note} --raw or an .xlsx file keeps texts exact."] if writer.guarded_cells else []
