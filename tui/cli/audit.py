from typing import TYPE_CHECKING, Any

import click

from sentilab.backend.data.source import Source
from sentilab.backend.models.registry import DEFAULT_MODEL, preset
from sentilab.backend.wording import counted, percent
from sentilab.tui.cli.common import data_options, device_option, json_option, say, say_json
from sentilab.tui.cli.reporter import Reporter
from sentilab.tui.plain import printable

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus
    from sentilab.backend.labelling.audit import Audit

MOST_EXPLAINED, MOST_SHOWN = 50, 200  # rows, and characters of a text


@click.command(
    "audit",
    epilog="\b\nExamples:\n  sentilab audit reviews.csv\n  sentilab audit reviews.csv --model embed --top 0 --json",
)
@data_options()
@click.option("--model", default=DEFAULT_MODEL, show_default=True, metavar="NAME", help="The judge; embed is sharper.")
@click.option("--encoder", metavar="MODEL", help="A hub name or a folder, for embed or finetune.")
@click.option("--top", type=click.IntRange(0), default=20, show_default=True, help="How many rows to list; 0 for all.")
@device_option
@json_option
def command(source: Source, model: str, encoder: str | None, top: int, device: str, as_json: bool) -> None:
    """List the rows whose label is likeliest to be wrong.

    Each row is judged by a model that has not seen it. To fix them, run `sentilab label DATA`.
    """
    from sentilab.backend.io.load import load
    from sentilab.backend.labelling.audit import audit
    from sentilab.backend.training.placement import device_for

    config = preset(model).config.changed({"encoder": encoder} if encoder else {})
    with Reporter() as progress:
        corpus = load(source, progress, unlabelled=False)
        found = audit(corpus, config, device_for(config, device, corpus.text_bytes).id, progress)
        progress("Finding the words", None)
        rows = _rows(corpus, found, min(top or len(found), len(found)))
    for note in corpus.notes:
        progress.say(note)
    if as_json:
        say_json(rows)
        return
    for row in rows:
        _say(row)
    disputed = int((~found.scores.right & (found.doubts > 0)).sum())
    say(f"The model disagrees with {disputed:,} of {counted(len(found), 'row')}. Many of those are its own mistakes.")
    say("To go through them, open the data with `sentilab label`, and choose the Audit queue.")


def _rows(corpus: "Corpus", found: "Audit", count: int) -> list[dict[str, Any]]:
    positions, scores = found.rows.positions[:count], found.scores
    files, file_rows = corpus.places(positions)

    def labels(at: int) -> dict[str, Any]:
        own, suggested = scores.names(scores.truth[at]), list(found.suggestion(at).given)
        if corpus.sets is None:
            return {"label": own[0], "suggested": suggested[0]}
        changes = {"wrong": scores.names(found.wrong[at]), "missing": scores.names(found.missing[at])}
        return {"label": own, "suggested": suggested, **changes}

    return [
        {
            "row": int(positions[at]) + 1,
            **({"file": files[at], "file_row": int(file_rows[at])} if len(corpus.files) > 1 else {}),
            **labels(at),
            "score": float(found.doubts[at]),
            "words": found.words(at) if at < MOST_EXPLAINED else None,
            "text": text,
        }
        for at, text in enumerate(found.rows.texts[:count].to_pylist())
    ]


def _say(row: dict[str, Any]) -> None:
    place = f"row {row['file_row']:,} of {row['file']}" if "file" in row else f"row {row['row']:,}"
    change = row["label"] if row["label"] == row["suggested"] else f"{row['label']} -> {row['suggested']}"
    if "wrong" in row:
        changes = [f"{kind}: {', '.join(row[kind])}" for kind in ("wrong", "missing") if row[kind]]
        change = "  ".join([f"[{', '.join(row['label'])}]", *changes])
    words = f"  words: {', '.join(row['words'])}" if row["words"] else ""
    say(printable(f"{percent(row['score']):>6}  {place}  {change}{words}"))
    say(f"        {printable(row['text'][:MOST_SHOWN])}{'...' * (len(row['text']) > MOST_SHOWN)}\n")
