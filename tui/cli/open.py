"""`sentilab open`, and plain `sentilab`."""

import os
from typing import NoReturn

import click

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.tui.cli.common import data_options
from sentilab.tui.state.labelling import LabellingOptions

ascii_option = click.option("--ascii", "ascii_only", is_flag=True, help="Draw charts and frames in ASCII.")


@click.command(
    "open",
    epilog="""\b
Examples:
  sentilab open demo
  sentilab open reviews.csv --text body --label stars""",
)
@data_options(required=False)
@ascii_option
def command(source: Source | None, ascii_only: bool) -> None:
    """Open the app on DATA, or else on what was open last, or else on imdb."""
    run_app(source, ascii_only)


def run_app(source: Source | None, ascii_only: bool, labelling: LabellingOptions | None = None) -> NoReturn:
    if not all(os.isatty(descriptor) for descriptor in (0, 1, 2)) or os.environ.get("TERM") == "dumb":
        raise UserError(
            "The app needs a terminal for its input, output and standard error (over SSH, use ssh -t). All commands "
            "but open and label need none. See sentilab --help."
        )
    from sentilab.tui.app import SentilabApp
    from sentilab.tui.state.preferences import last_source

    SentilabApp(source or last_source(), ascii_only, labelling).run_to_exit()
