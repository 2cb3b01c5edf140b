"""`sentilab inspect`: how the data was read, and what is in it."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from sentilab.backend.data.edits import Tally
from sentilab.backend.data.source import Source
from sentilab.backend.wording import percent
from sentilab.tui.cli.common import data_options, json_option, say, say_json, say_table
from sentilab.tui.cli.reporter import Reporter
from sentilab.tui.plain import printable

if TYPE_CHECKING:
    from sentilab.backend.data.health import Health

MOST_LABELS, MOST_PAIRS = 30, 10  # as text; JSON has more


@click.command("inspect", epilog="\b\nExample:\n  sentilab inspect reviews.csv --label stars")
@data_options()
@json_option
def command(source: Source, as_json: bool) -> None:
    """Show how data is read, and what is in it."""
    from sentilab.backend.data.health import health
    from sentilab.backend.io.load import load

    with Reporter() as progress:
        corpus = load(source, progress, labels_optional=True)
        report = health(corpus)
    rows = sum(report.rows.values())
    if as_json:
        say_json(
            {
                "name": corpus.name,
                "rows": rows,
                "labels": report.labels,
                "several_labels": corpus.sets is not None,
                "splits": report.rows,
                "text_columns": corpus.text_columns,
                "label_column": corpus.label_column,
                "group_column": corpus.group_column,
                "health": {key: value for key, value in vars(report).items() if key not in ("rows", "labels")}
                | {"findings": report.sentences},
                "journal": asdict(corpus.edits.tally if corpus.edits else Tally()),
                "notes": corpus.notes,
            }
        )
        return

    say(f"{printable(corpus.name)}: {rows:,} rows, {len(corpus.labels):,} labels\n")
    if corpus.labels:
        _say_labels(report)
    else:
        say(f"To label the texts, run: sentilab label {shlex.quote(source.data)}")
    notes = list(corpus.notes)
    if corpus.labels and "test" not in corpus.splits:
        notes.append("There is no test split, so training holds out about a fifth of the rows.")
    pairs = [f"{first} + {second}: {count:,}" for first, second, count in report.pairs[:MOST_PAIRS]]
    sections = {"Often together": pairs, "Reading": notes, "Health": report.sentences or ["Nothing stands out."]}
    for title, lines in filter(all, sections.items()):
        say(f"\n{title}")
        for line in lines:
            say(f"  {printable(line)}")


def _say_labels(report: "Health") -> None:
    total = sum(report.rows[split] for split in report.counts)
    shown = list(report.labels)
    if len(shown) > MOST_LABELS:
        shown = sorted(shown, key=report.labels.__getitem__, reverse=True)[:MOST_LABELS]
    table = [["label", *report.counts, "share"]]
    for label in shown:
        counts = (f"{split[label]:,}" for split in report.counts.values())
        table.append([label, *counts, percent(report.labels[label] / total)])
    if hidden := len(report.labels) - len(shown):
        table.append([f"({hidden:,} smaller; see --json)", *[""] * len(table[0][1:])])
    table.append(["all", *(f"{report.rows[split]:,}" for split in report.counts), ""])
    say_table(table, "<" + ">" * len(table[0][1:]))
