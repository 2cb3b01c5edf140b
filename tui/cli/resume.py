import click

from sentilab.tui.cli import watch
from sentilab.tui.cli.common import RUN_DEVICES, json_option, run_argument
from sentilab.tui.cli.reporter import Reporter


@click.command(
    "resume", epilog="\b\nExamples:\n  sentilab resume lstm-1\n  sentilab resume finetune-1 --device cuda:0,1"
)
@run_argument
@click.option("--device", help=f"{RUN_DEVICES}. By default, the one that it asked for.")
@json_option
def command(run_name: str, device: str | None, as_json: bool) -> None:
    """Continue an interrupted run from its last checkpoint."""
    from sentilab.backend.runs import store
    from sentilab.backend.training import launch

    watch.outlive_the_terminal()
    run = store.find(run_name)
    if run.state().status != "done":  # a job script may resume until it succeeds
        with Reporter() as progress:
            resumed = launch.resume(run, progress, device)
        watch.train_watched(resumed)
    watch.report(run, as_json)
