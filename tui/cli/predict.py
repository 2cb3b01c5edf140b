import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from sentilab.backend.cpus import ahead
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.batch import TextBatch
from sentilab.backend.io.pipes import STANDARD_INPUT, arriving_lines, rereadable
from sentilab.backend.progress import Progress, silent
from sentilab.backend.wording import counted, percent
from sentilab.tui.cli.common import (
    cell_width,
    device_option,
    json_option,
    layout_options,
    run_argument,
    say,
    say_json,
    text_option,
)
from sentilab.tui.cli.output import FORMATS, guard_notes, output, output_options
from sentilab.tui.cli.reporter import Reporter
from sentilab.tui.plain import printable

if TYPE_CHECKING:
    from sentilab.backend.models.classifier import Classifier
    from sentilab.backend.runs.run import Run

MOST_SHOWN = 80  # characters of a text, beside its answer
PHRASES_OF_EACH = 3  # of several labels
NO_EVIDENCE = "no evidence"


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
@click.option(
    "--file",
    type=click.Path(),
    help="Classify every row of this file (- is standard input), in any format that train reads.",
)
@text_option
@layout_options
@click.option("--out", type=click.Path(), help=f"Write the rows with their answers to a {FORMATS}.")
@output_options
@click.option("--explain", is_flag=True, help="Add the words that decided each answer.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Give the K likeliest labels, as `labels`.")
@device_option
@json_option
def command(
    run_name: str,
    texts: tuple[str, ...],
    file: str | None,
    text: tuple[str, ...],
    out: str | None,
    force: bool,
    raw: bool,
    explain: bool,
    top: int | None,
    device: str,
    as_json: bool,
    **layout: Any,
) -> None:
    """Classify each TEXT, each row of a file, or each line of standard input.

    A text with no token that the model knows gets no label.
    """
    from sentilab.backend.runs import store

    if texts and file:
        raise UserError("Give texts or --file, not both.")
    if text and not file:
        raise UserError("--text names a column of --file. To classify a text, give it as an argument.")
    if not file and (given := [name for name in ("header", "delimiter", "quote") if layout[name] is not None]):
        raise UserError(f"--{given[0]} says how to read --file. For standard input, add --file -.")
    run = store.find(run_name)
    if run.has_interim_model():
        say(f"Run '{run.name}' has not finished, so its best model so far answers.", err=True)
    else:
        run.finished()
    named_files = [given for given in texts if "." in given and os.path.isfile(given)]  # noqa: PTH113  (Path raises)
    notes = [f"'{given}' was taken as a text. To classify that file, use --file." for given in named_files[:1]]
    from_stdin = not texts and (file or "-") in STANDARD_INPUT
    reads = [Source(name) for name in (["/dev/stdin"] if from_stdin else [file] if file else named_files)]
    with ExitStack() as stack:
        writer = stack.enter_context(output(out, reads, [run], force, raw)) if out is not None else None
        reporter = stack.enter_context(Reporter())
        progress = reporter if out or not sys.stdout.isatty() else silent
        if from_stdin and sys.stdin.isatty():
            reporter.say("Type one text a line. Ctrl+D ends.")
        if file:
            source = Source(stack.enter_context(rereadable(file, progress)), text=text, **layout)
            batches = ahead(_rows(run, source, progress, notes))  # read while the model loads
        else:
            encoding = Source("-", **layout).layout.encoding
            batches = _numbered([list(texts)] if texts else arriving_lines(sys.stdin.fileno(), encoding))
        from sentilab.backend.compiled import announcing_compilation
        from sentilab.backend.runs.saved import load_model

        stack.enter_context(announcing_compilation(reporter))
        classifier = load_model(run, device)
        if out and writer:
            from sentilab.backend.runs.apply import with_answers

            for table in with_answers(classifier, batches, out.lower().endswith((".jsonl", ".ndjson")), explain, top):
                writer.write(table)
            notes += [f"Wrote {counted(writer.rows, 'row')} to {out}.", *guard_notes(writer)]
        else:
            _print(classifier, (batch.texts for batch in batches), explain, top, as_json, reporter)
    for note in notes:
        reporter.say(note)


def _rows(run: "Run", source: Source, progress: Progress, notes: list[str]) -> Iterator[TextBatch]:
    from sentilab.backend.io.stream import stream
    from sentilab.backend.runs.origin import origin

    known, trained_on = origin(run), run.spec.source
    if source.absolute().data == trained_on.data:
        source = source.completed_by(
            Source(source.data, **{name: vars(trained_on)[name] for name in vars(source.layout)})
        )
    return stream(source, known.text_columns if known else (), progress, notes.append)


def _numbered(batches: Iterable[list[str]]) -> Iterator[TextBatch]:
    first_row = 1
    for texts in batches:
        yield TextBatch(texts, first_row=first_row)
        first_row += len(texts)


def _print(
    classifier: "Classifier",
    batches: Iterable[list[str]],
    explain: bool,
    top: int | None,
    as_json: bool,
    reporter: Reporter,
) -> None:
    from sentilab.backend.serving import predictor

    width = max(cell_width(printable(label)) for label in [NO_EVIDENCE, *classifier.labels])
    for texts in (batch[block] for batch in batches for block in classifier.blocks(len(batch))):
        answers = list(predictor.answers(classifier, texts, top, explain))
        reporter.clear()
        if as_json:
            say_json(*answers)
        elif texts:
            say("\n".join(_lines(text, answer, width) for text, answer in zip(texts, answers, strict=True)))


def _lines(text: str, answer: dict[str, Any], width: int) -> str:
    """One for each label, and one for each phrase."""
    shown, labels = (
        printable(text if len(text) <= MOST_SHOWN else f"{text[:MOST_SHOWN]}..."),
        answer.get("labels", [answer.get("label")]),
    )
    if not any(labels):
        return f"{NO_EVIDENCE if 'label' in answer else 'no label':<{width}}       -  {shown}"
    remarks = ["not accepted"] * (not answer["accepted"]) + ["unfamiliar"] * answer["unfamiliar"]
    shown += f"  ({', '.join(remarks)})" if remarks else ""
    lines: list[str] = []
    for label in labels:
        name, probability = printable(label), percent(answer["probabilities"][label])
        lines.append(f"{name}{' ' * (width - cell_width(name))}  {probability:>6}{'' if lines else f'  {shown}'}")
        pushes = [(phrase["pushes"].get(label, 0), phrase["text"]) for phrase in answer.get("phrases", ())]
        if len(labels) > 1:
            pushes = [pair for pair in sorted(pushes, reverse=True)[:PHRASES_OF_EACH] if pair[0] > 0]
        lines += [f"  {push:+7.2f}  {printable(phrase)}" for push, phrase in pushes]
    return "\n".join(lines)
