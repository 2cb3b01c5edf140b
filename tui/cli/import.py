import shlex

import click

from sentilab.backend.wording import listed
from sentilab.tui.cli.common import json_option, parse_renames, say, say_json
from sentilab.tui.cli.reporter import Reporter


@click.command(
    "import",
    epilog="""\b
Examples:
  sentilab import distilbert/distilbert-base-uncased-finetuned-sst-2-english --name sst2
  sentilab import ./my-model --map NEGATIVE=neg --map POSITIVE=pos
""",
)
@click.argument("model")
@click.option("--name", metavar="RUN", help="The run's name; by default 'imported', with a number.")
@click.option("--map", "pairs", multiple=True, metavar="THEIRS=OURS", help="Rename one of the model's labels.")
@click.option(
    "--precision",
    type=click.Choice(["float32", "int8"]),
    default="float32",
    show_default=True,
    help="float32 gives the model's own answers; int8 is quicker and a quarter of the size.",
)
@json_option
def command(model: str, name: str | None, pairs: tuple[str, ...], precision: str, as_json: bool) -> None:
    """Make a run of a ready text classifier, from the hub or a folder."""
    from sentilab.backend.runs.importing import import_model

    with Reporter() as progress:
        run = import_model(model, name, parse_renames(pairs), progress, precision=precision)
    result = run.finished()
    if as_json:
        say_json({"run": run.name, "folder": str(run.folder), "model": run.spec.model, "labels": result.labels})
        return
    say(f"Run {run.name} answers {listed(result.labels)}.")
    for note in result.notes:
        say(f"  {note}")
    say(f'Try it: sentilab predict {shlex.quote(run.name)} "some text"')
