import shlex
from typing import Any

import click
from click.core import ParameterSource

from sentilab.backend.models.registry import DEFAULT_MODEL, PRESETS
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
    if ctx.get_parameter_source("model") is ParameterSource.DEFAULT:
        flags["model"] = _model_with(flags, grid)
    ctx.invoke(train.command, grid=shlex.join(grid), **flags)


def _model_with(flags: dict[str, Any], grid: tuple[str, ...]) -> str:
    """The default or else the first model of the grid that has the most of the given settings, to carry them."""
    named = [name for key in grid if key.startswith("model=") for name in key.removeprefix("model=").split(",")]
    given = {flag for flag, value in flags.items() if value is not None}
    models = [name for name in (DEFAULT_MODEL, *named) if name in PRESETS]
    return max(models, key=lambda name: len(given & PRESETS[name].config.settings().keys()))
