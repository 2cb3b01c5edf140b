"""The headless commands. Each lives in the module of its name, and imports the backend only when it runs."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from sentilab.backend.cpus import tune_libraries
from sentilab.backend.errors import UserError, describe
from sentilab.backend.training import torchrun
from sentilab.tui.plain import printable

COMMANDS = (
    "open",
    "label",
    "audit",
    "inspect",
    "vocab",
    "train",
    "sweep",
    "resume",
    "import",
    "runs",
    "eval",
    "predict",
    "threshold",
    "report",
    "export",
    "serve",
    "cells",
    "reproduce",
)


class Commands(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> None:
        """Run as the whole process. Being told to end is like Ctrl+C, so that unfinished files are removed."""
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
        try:
            self.main(*arguments, **options)
        except SystemExit as end:
            # Python stops a daemon thread by unwinding it, which aborts the process if the thread is inside Arrow.
            if isinstance(end.code, int):
                with suppress(OSError):
                    sys.stdout.flush()
                os._exit(end.code)
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"sentilab.tui.cli.{name}").command if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would complain
            ctx.exit(0)
        except KeyboardInterrupt:
            ctx.exit(130)
        except (UserError, OSError) as error:
            click.echo(f"Error: {printable(describe(error), multiline=True)}", err=True)
            ctx.exit(2)


@click.group(
    cls=Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="""\b
Examples:
  sentilab                                 open the app
  sentilab train reviews.csv --name first  train, score and save a model
  sentilab predict first "not bad at all"  classify a text

\b
Shell completion (or zsh_source, fish_source):
  eval "$(_SENTILAB_COMPLETE=bash_source sentilab)"
""",
)
@click.version_option(package_name="sentilab", message="sentilab %(version)s")
@click.pass_context
def main(ctx: click.Context) -> None:
    """A terminal workbench for text classifiers.

    DATA is imdb, demo, a Hugging Face data set, a file or a folder. RUN is a run's name or its folder.
    """
    tune_libraries()
    if torchrun.is_active():
        if ctx.invoked_subcommand not in ("train", "sweep", "resume"):
            raise UserError("Only train, sweep and resume work in several processes. Run this without torchrun.")
        torchrun.join()
    if ctx.invoked_subcommand is None:
        ctx.invoke(import_module("sentilab.tui.cli.open").command)


@main.result_callback()
def succeeded(_: None) -> None:
    if torchrun.team:
        torchrun.team.dismiss()
