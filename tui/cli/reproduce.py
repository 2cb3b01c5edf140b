import sys
from dataclasses import asdict

import click

from sentilab.backend.data.source import Source
from sentilab.backend.models.registry import CLASSICS
from sentilab.tui.cli import watch
from sentilab.tui.cli.common import data_options, device_option, json_option, say, say_json, say_table
from sentilab.tui.plain import duration


@click.command(
    "reproduce",
    epilog="\b\nExamples:\n  sentilab reproduce\n  sentilab reproduce aclImdb --model classic-nb --model classic-nbsvm",
)
@data_options(default="imdb")
@click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Choice(CLASSICS),
    metavar="NAME",
    help="Only this recipe; may be repeated.",
)
@device_option
@json_option
def command(source: Source, models: tuple[str, ...], device: str, as_json: bool) -> None:
    """Train the classic IMDB recipes, and compare with the published figures.

    Exits with status 1 if one misses its figure.
    """
    from sentilab.backend.training import reproduce

    watch.outlive_the_terminal()
    launch = watch.start(reproduce.recipes(source, device, models))
    watch.train_watched(launch)
    rows = reproduce.rows(launch.runs)
    if as_json:
        say_json([asdict(row) for row in rows])
    else:
        verdicts = {True: "reproduced", False: "MISSED", None: "unstable by nature"}
        table = [
            (
                row.model, row.seed, row.published, "-" if row.test_accuracy is None else f"{row.test_accuracy:.5f}",
                duration(row.seconds), verdicts[row.reproduced] if row.status == "done" else row.status,
            )
            for row in rows
        ]  # fmt: skip
        say_table([("model", "seed", "published", "measured", "time", "verdict"), *table], "<><>><")
        if any(row.reproduced is False for row in rows):
            say("The published figures are for IMDB, so other data is bound to miss them.", err=True)
    for run in launch.runs:
        if message := run.state().message:
            say(f"{run.name}: {message}", err=True)
    if any(row.reproduced is False or row.status != "done" for row in rows):
        sys.exit(1)
