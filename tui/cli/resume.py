import click

from sentilab.tui.cli import watch
from sentilab.tui.cli.common import json_option, run_argument
from sentilab.tui.cli.reporter import Reporter


@click.command("resume", epilog="\b\nExample:\n  sentilab resume lstm-1")
@run_argument
@json_option
def command(run_name: str, as_json: bool) -> None:
    """Continue an interrupted run from its last checkpoint."""
    from sentilab.backend.runs import store
    from sentilab.backend.training import launch

    watch.outlive_the_terminal()
    run = store.find(run_name)
    if run.state().status != "done":  # a job script may resume until it succeeds
        with Reporter() as progress:
            resumed = launch.resume(run, progress)
        watch.train_watched(resumed)
    watch.report(run, as_json)
