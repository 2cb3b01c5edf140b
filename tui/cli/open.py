"""`sentilab open`, and plain `sentilab`."""

import os

import click

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.tui.cli.common import data_options


@click.command(
    "open",
    epilog="""\b
Examples:
  sentilab open demo
  sentilab open reviews.csv --text body --label stars""",
)
@data_options(required=False)
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw charts and frames in ASCII.")
def command(source: Source | None, ascii_only: bool) -> None:
    """Open the app on DATA, or else on what was open last, or else on imdb."""
    if not all(os.isatty(descriptor) for descriptor in (0, 1, 2)) or os.environ.get("TERM") == "dumb":
        raise UserError(
            "The app needs a terminal for its input, output and standard error (over SSH, use ssh -t). These commands "
            "need none: inspect, vocab, train, resume, runs, eval, predict, cells and reproduce. See sentilab --help."
        )
    from sentilab.tui.app import SentilabApp
    from sentilab.tui.state.preferences import last_source

    SentilabApp(source or last_source(), ascii_only).run_to_exit()
