import click

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.wording import counted
from sentilab.tui.cli.common import data_options, say
from sentilab.tui.cli.open import ascii_option, run_app
from sentilab.tui.cli.output import FORMATS, guard_notes, output, output_options
from sentilab.tui.cli.reporter import Reporter
from sentilab.tui.state.labelling import LabellingOptions, split_names


@click.command(
    "label",
    epilog="""\b
Examples:
  sentilab label inbox.csv --labels billing,bug,other
  sentilab label inbox.csv --out labelled.csv""",
)
@data_options()
@click.option("--labels", metavar="NAME,NAME", default="", help="Labels to begin with. The screen can add more.")
@click.option("--several", is_flag=True, help="A text can have any number of labels.")
@click.option("--encoder", metavar="MODEL", default="auto", help="A hub name or a folder, or none for n-grams alone.")
@click.option("--out", type=click.Path(), help=f"Open no screen, but write the rows with their labels to a {FORMATS}.")
@output_options
@ascii_option
def command(
    source: Source, labels: str, several: bool, encoder: str, out: str | None, force: bool, raw: bool, ascii_only: bool
) -> None:
    """Label texts, or fix their labels, with a model's suggestions.

    Each decision goes to a journal, which train, eval and inspect then use. DATA is never written to.
    """
    if out is None:
        run_app(
            source, ascii_only, LabellingOptions(split_names(labels), None if encoder == "none" else encoder, several)
        )
    if labels:
        raise UserError("--out only writes the labels that there are. Leave out --labels.")
    from sentilab.backend.io.load import load
    from sentilab.backend.labelling.export import labelled_table

    with output(out, [source], [], force, raw) as writer, Reporter() as progress:
        corpus = load(source, progress, labels_optional=True)
        writer.write(labelled_table(corpus, corpus.edits.entries if corpus.edits else (), progress))
    for line in (*corpus.notes, f"Wrote {counted(writer.rows, 'row')} to {out}.", *guard_notes(writer)):
        say(line, err=True)
