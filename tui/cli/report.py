from pathlib import Path

import click

from sentilab.backend.errors import UserError
from sentilab.tui.cli.common import run_names, say
from sentilab.tui.cli.output import asking_first, force_option
from sentilab.tui.cli.reporter import Reporter


@click.command("report", epilog="\b\nExample:\n  sentilab report ngram-1 embed-1 --out report.html")
@click.argument("names", metavar="RUN...", nargs=-1, required=True, shell_complete=run_names)
@click.option("--out", type=click.Path(), help="Write to a .md file, or to an .html page with charts.")
@click.option(
    "--texts",
    type=click.IntRange(0),
    default=0,
    is_flag=False,
    flag_value=10,
    metavar="[N]",
    help="Quote the N surest mistakes, or 10.",
)
@force_option
def command(names: tuple[str, ...], out: str | None, texts: int, force: bool) -> None:
    """Describe runs for a colleague: data, settings, scores, weakest labels, threshold and speed.

    Further runs are compared with the first. No text of the data is included, unless you ask with --texts.
    """
    from sentilab.backend.exporting import documents
    from sentilab.backend.exporting.report import report
    from sentilab.backend.runs import outputs, store

    runs, suffix = list(dict.fromkeys(map(store.find, names))), ".md" if out is None else Path(out).suffix.lower()
    if suffix not in (".md", ".html", ".htm"):
        raise UserError(f"Cannot write the format of {out}. End its name in .md or .html.")
    with Reporter() as progress:
        document = (documents.markdown if suffix == ".md" else documents.html)(report(runs, texts, progress))
    if out is None:
        click.echo(document, nl=False)
        return
    with asking_first(out, force, lambda replaces: outputs.guarded(out, runs=runs, force=replaces)) as file:
        file.write(document.encode())
    say(f"Wrote {out}.", err=True)
