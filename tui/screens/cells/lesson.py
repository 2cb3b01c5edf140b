"""Starting the lesson's RNN and LSTM, and saying how far they are."""

from sentilab.backend.cells.lesson import Lesson, free_name
from sentilab.backend.runs.run import RESUMABLE, Run
from sentilab.backend.training import launch
from sentilab.tui.plain import duration, percent
from sentilab.tui.state.run_info import Reading, RunInfo
from sentilab.tui.widgets.bars import Bar


def start(lesson: Lesson) -> list[Run]:
    """The lesson's runs. Only what is missing gets trained."""
    runs = []
    for spec in lesson.specs:
        run = lesson.earlier_run(spec)
        if run is None:
            run = launch.start(spec, free_name(spec))
        elif run.state().status in RESUMABLE:
            launch.resume(run)
        runs.append(run)
    return runs


def progress_bar(run: Run, info: RunInfo | None, log: Reading | None, colour: str) -> Bar:
    share = log.done if log and log.done else 0.0
    if info is None:
        text = "starting" if run.folder.exists() else "gone"
    elif info.result:
        share, text = 1.0, f"done: accuracy {percent(info.result.test_accuracy)}"
    elif info.state.status == "running" and log:
        text = f"{log.stage}, {duration(log.seconds_left)} left" if log.seconds_left else log.stage
    else:
        text = info.state.status
    return Bar(run.name, share, f"{text:<28}", colour)  # of one width, so that the bars keep theirs


def problem(run: Run, info: RunInfo | None) -> str:
    """Why the run will not finish by itself, if so."""
    if not run.folder.exists():
        return f"{run.name} was deleted or renamed. Press p to get the pair back."
    if info is None or info.live or info.result:
        return ""
    status, message = info.state.status, info.state.message
    if status in ("failed", "damaged"):
        return f"{run.name} failed. {message} Press p to try again."
    return " ".join(filter(None, [f"{run.name} was {status}.", message, "Press p to go on."]))
