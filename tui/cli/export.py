import click

from sentilab.tui.cli.common import json_option, run_argument, say, say_json
from sentilab.tui.cli.output import force_option
from sentilab.tui.cli.reporter import Reporter


@click.command("export", epilog="\b\nExample:\n  sentilab export ngram-1 --out dist --name tickets")
@run_argument
@click.option("--out", type=click.Path(), required=True, metavar="DIR", help="The folder to write to.")
@click.option("--name", help="The package's name; by default the run's.")
@click.option("--version", default="1.0", show_default=True, help="The package's version.")
@force_option
@json_option
def command(run_name: str, out: str, name: str | None, version: str, force: bool, as_json: bool) -> None:
    """Build a wheel that predicts without sentilab, with a model card.

    Its answers are checked against the run's. A fine-tuned model also becomes a folder for transformers.
    """
    from sentilab.backend.exporting.export import export
    from sentilab.backend.runs import store

    with Reporter() as progress:
        done = export(store.find(run_name), out, name, version, force, progress)
    files = {kind: str(path) for kind in ("wheel", "card", "transformers") if (path := getattr(done, kind))}
    if as_json:
        say_json({"package": done.package, **files, "checked_texts": done.checked_texts, "notes": done.notes})
        return
    for line in (
        *(f"Wrote {path}." for path in files.values()),
        f"The wheel gives the run's answers on {done.checked_texts} texts.",
        *done.notes,
    ):
        say(line)
    say(f'Once it is installed: import {done.package}; {done.package}.load().predict(["some text"])')
