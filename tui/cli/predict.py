import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from backend.cpus import ahead
from backend.data.source import Source
from backend.errors import UserError
from tui.cli.common import json_option, run_argument, say, say_json, text_option
from tui.cli.reporter import Reporter
from tui.plain import percent, printable

if TYPE_CHECKING:
    from backend.models.classifier import Classifier
    from backend.progress import Progress
    from backend.runs.run import Run

MOST_SHOWN = 80  # characters of a text, beside its answer


@click.command(
    "predict",
    epilog="""\b
Examples:
  sentilab predict ngram-1 "a wonderful film" --explain
  sentilab predict ngram-1 --file tickets.csv --out labelled.csv
  tail -f reviews.log | sentilab predict ngram-1 --json
""",
)
@run_argument
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--file", type=click.Path(), help="Classify every row of this file, in any format that train reads.")
@text_option
@click.option("--out", type=click.Path(), help="Write the rows with their answers to a .csv, .tsv, .jsonl or .parquet.")
@click.option("--explain", is_flag=True, help="Add the words that decided each answer.")
@json_option
def command(
    run_name: str,
    texts: tuple[str, ...],
    file: str | None,
    text: tuple[str, ...],
    out: str | None,
    explain: bool,
    as_json: bool,
) -> None:
    """Classify each TEXT, each row of a file, or each line of standard input.

    A text with no token that the model knows gets no label.
    """
    from backend.runs import store

    if texts and file:
        raise UserError("Give texts or --file, not both.")
    if text and not file:
        raise UserError("--text names a column of --file. To classify a text, give it as an argument.")
    run = store.find(run_name)
    if out and not texts:
        from backend.data.export import refuse_overwriting

        refuse_overwriting(out, Source(file if file and file != "-" else "/dev/stdin"))
    run.finished()
    with Reporter() as reporter, ExitStack() as stack:
        progress = reporter if out or not sys.stdout.isatty() else lambda stage, done: None
        if file and file != "-":
            batches = ahead(_rows(run, Source(file, text=text), progress))  # read while the model loads
        else:
            batches = ((None, some) for some in ([list(texts)] if texts else _lines(reporter)))
        from backend.compiled import announcing_compilation
        from backend.runs.saved import load_model

        stack.enter_context(announcing_compilation(reporter))
        classifier = load_model(run)
        if out:
            count = _write(classifier, batches, out, explain)
            reporter.say(f"Wrote {count:,} rows to {out}.")
            return
        for _, some in batches:
            answers = _answers(classifier, some, explain)
            reporter.clear()
            if as_json:
                say_json(*answers)
            elif some:
                say("\n".join(map(_line, some, answers)))


def _rows(run: "Run", source: Source, progress: "Progress") -> Iterator[tuple[Any, list[str]]]:
    from backend.data.stream import stream
    from backend.runs.origin import origin

    known = origin(run)
    return stream(source, known.text_columns if known else (), progress)


def _lines(reporter: Reporter) -> Iterator[list[str]]:
    """As many whole lines as have arrived: one at a time from a slow pipe, thousands from a fast one."""
    if sys.stdin.isatty():
        reporter.say("Type one text a line. Ctrl+D ends.")

    def decoded(data: bytes) -> list[str]:
        return [line.removesuffix("\r") for line in data.decode("utf-8-sig", "replace").split("\n")]

    pending = bytearray()
    while arrived := os.read(sys.stdin.fileno(), 1 << 22):
        whole, newline, rest = arrived.rpartition(b"\n")
        if newline:
            yield decoded(bytes(pending + whole))
            pending.clear()
        pending += rest
    if pending:
        yield decoded(bytes(pending))


def _write(classifier: "Classifier", batches: Iterable[tuple[Any, list[str]]], out: str, explain: bool) -> int:
    from backend.data.export import writer
    from backend.runs.apply import with_answers

    count, nested = 0, out.lower().endswith((".jsonl", ".ndjson"))
    with writer(out) as target:
        for table in with_answers(classifier, batches, nested, explain):
            target.write(table)
            count += len(table)
    return count


def _answers(classifier: "Classifier", texts: list[str], explained: bool) -> list[dict[str, Any]]:
    if explained:
        from backend.analysis.explain import explain

        return [asdict(explain(classifier, text)) for text in texts]
    answers = classifier.predict(texts)
    pairs = zip(classifier.verdicts(answers), answers.probabilities.tolist(), strict=True)
    return [{"label": label, "probabilities": dict(zip(classifier.labels, row, strict=True))} for label, row in pairs]


def _line(text: str, answer: dict[str, Any]) -> str:
    label, shown = answer["label"], printable(text[:MOST_SHOWN] + "..." * (len(text) > MOST_SHOWN))
    if label is None:
        return f"no evidence       -  {shown}"
    phrases = (
        f"\n  {phrase['pushes'][label]:+7.2f}  {printable(phrase['text'])}" for phrase in answer.get("phrases", ())
    )
    return f"{printable(label):<11}  {percent(answer['probabilities'][label]):>6}  {shown}" + "".join(phrases)
