import shlex
from typing import Any

import click

from sentilab.tui.cli import train


@click.command(
    "sweep",
    params=[parameter for parameter in train.command.params if parameter.name != "grid"],
    epilog="\b\nExample:\n  sentilab sweep reviews.csv --grid c=0.1,0.6,3 --grid model=ngram,nbsvm",
)
@click.option(
    "--grid", multiple=True, required=True, metavar="KEY=A,B", help="A setting, or model, with the values to try."
)
@click.pass_context
def command(ctx: click.Context, grid: tuple[str, ...], **flags: Any) -> None:
    """Cross-validate every combination of some settings, and keep the best as one run.

    All get the same folds, and only the winner is scored on the test split. `sentilab resume` continues a sweep.
    """
    ctx.invoke(train.command, grid=shlex.join(grid), **flags)
