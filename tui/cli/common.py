"""Options and output that the commands share."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from functools import wraps
from typing import Any

import click
from click.shell_completion import CompletionItem

from sentilab.backend.data.source import Source, joined_columns
from sentilab.backend.errors import UserError
from sentilab.tui.plain import printable

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON only; progress goes to standard error.")
DEVICES = "auto, cpu, mps, cuda or cuda:N"
RUN_DEVICES = f"{DEVICES}; finetune and auto also take several cards, as in cuda:0,1"
device_option = click.option("--device", default="auto", show_default=True, help=f"{DEVICES}.")
text_option = click.option("--text", multiple=True, metavar="COLUMN", help="The text column. Repeat to join several.")
_LAYOUT_OPTIONS = [
    click.option("--header/--no-header", default=None, help="Whether a table starts with column names, if misjudged."),
    click.option("--encoding", metavar="NAME", help="A text file's encoding, such as windows-1250, if misjudged."),
    click.option("--delimiter", metavar="SIGN", help="What separates cells: a sign such as @, or tab, space or none."),
    click.option("--quote", metavar="SIGN", help='What encloses cells: double, single or none; \\" for escapes.'),
]


def layout_options(command: Command) -> Command:
    for option in reversed(_LAYOUT_OPTIONS):
        command = option(command)
    return command


_READING_OPTIONS = [  # for the fields of a Source
    click.option("--test", metavar="DATA", help="Separate test data."),
    text_option,
    click.option("--label", multiple=True, metavar="COLUMN", help="The label column. Repeat for a 0/1 column each."),
    click.option("--tags", metavar="SIGN", help="What parts several labels in a cell, such as comma; none for one."),
    click.option("--no-label", is_flag=True, help="No column holds labels, whatever it looks like."),
    click.option(
        "--group", metavar="COLUMN", help="Keep rows that share this column, such as the author, on one side."
    ),
    click.option("--config", metavar="NAME", help="A hub data set's configuration."),
    *_LAYOUT_OPTIONS,
    *(
        click.option(f"--{split}-split", metavar="NAME", help=f"The {split} split, where the data has several.")
        for split in ("train", "validation", "test")
    ),
    click.option("--no-journal", is_flag=True, help="Ignore what was decided on the Label screen."),
]


def data_options(required: bool = True, default: str | None = None) -> Callable[[Command], Command]:
    """Adds DATA and the flags that say how to read it. The command gets them as `source`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_source(data: str | None, no_label: bool, no_journal: bool, **options: Any) -> None:
            if no_label and options["label"]:
                raise click.UsageError("Give --label or --no-label, not both.")
            options |= {
                "journal": False if no_journal else None,
                "label": "" if no_label else joined_columns(options["label"]),
            }
            reading = {field.name: options.pop(field.name) for field in fields(Source) if field.name != "data"}
            data = default if data is None else data
            if data is None and (given := [name for name, value in reading.items() if value not in (None, ())]):
                flag = "no-journal" if no_journal else "no-label" if no_label else given[0].replace("_", "-")
                raise click.UsageError(f"--{flag} says how to read DATA. Give that too.")
            command(source=None if data is None else Source(data, **reading), **options)

        decorated: Command = with_source
        for option in reversed(_READING_OPTIONS):
            decorated = option(decorated)
        return click.argument(
            "data",
            required=required and not default,
            shell_complete=lambda ctx, param, typed: [CompletionItem(typed, type="file")],
        )(decorated)

    return decorate


def run_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from sentilab.backend.runs.store import all_runs

    return [run.name for run in all_runs() if run.name.startswith(typed)]


run_argument = click.argument("run_name", metavar="RUN", shell_complete=run_names)


def parse_renames(pairs: Sequence[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise UserError(f"--map takes THEIRS=OURS, such as 0=neg, not '{wrong[0]}'.")
    return dict(pair.rsplit("=", 1) for pair in pairs)


def say(text: object = "", *, err: bool = False) -> None:
    click.echo(printable(text, multiline=True), err=err)


def say_json(*lines: Any) -> None:
    click.echo("".join(json.dumps(line) + "\n" for line in lines), nl=False)


def cell_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def say_table(rows: Iterable[Sequence[object]], align: str) -> None:
    """Aligned columns. `align` has a < or a > for each."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = (" " * (width - cell_width(cell)) for cell, width in zip(row, widths, strict=True))
        padded = (cell + gap if side == "<" else gap + cell for cell, gap, side in zip(row, gaps, align, strict=True))
        click.echo("  ".join(padded).rstrip())
