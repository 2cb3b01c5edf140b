"""Starting the lesson's RNN and LSTM, and saying how far they are."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sentilab.backend.cells.lesson import Lesson, free_name, plan
from sentilab.backend.progress import Progress
from sentilab.backend.runs.run import RESUMABLE, Run
from sentilab.backend.training import launch
from sentilab.backend.wording import percent
from sentilab.tui.frame.page import Page
from sentilab.tui.plain import duration
from sentilab.tui.state.run_info import LogSnapshot, RunInfo
from sentilab.tui.widgets.bars import Bar
from sentilab.tui.widgets.dialogs import Confirm

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus


def train(page: Page, seed: int, on_started: Callable[[Lesson, list[Run]], None]) -> None:
    """Plan both runs for the open data and start them. If they would take long, ask first."""
    app = page.app
    corpus, device = app.corpus, app.device
    if app.opening:
        app.notify("The data is still being read. Press p again when it is open.", severity="warning")
        return
    if corpus is None:
        app.notify("No data is open. Press 1 and open long texts, such as imdb. Then press 4 and p.", timeout=10)
        return

    def make_plan(progress: Progress) -> tuple[Lesson, bool]:
        lesson = plan(corpus, seed, device, progress)
        return lesson, lesson.slow and not all(map(lesson.earlier_run, lesson.specs))

    def planned(lesson: Lesson, ask_first: bool) -> None:
        if ask_first:
            question = (
                f"This data is large: even with one epoch, the pair takes about {lesson.minutes:.0f} minutes on two "
                "cores. On imdb, or on a sample of this data, it takes a minute or two."
            )
            dialog = Confirm("Train RNN and LSTM", question, "Train them")
            app.push_screen(dialog, lambda yes: begin(lesson) if yes else None)
        else:
            begin(lesson)

    def begin(lesson: Lesson) -> None:
        page.work("Starting the pair", lambda _: _start(lesson, corpus), partial(on_started, lesson), serial=True)

    page.work("Planning the two runs", make_plan, lambda answer: planned(*answer))


def _start(lesson: Lesson, corpus: "Corpus") -> list[Run]:
    """The lesson's runs. Only what is missing gets trained."""
    runs = []
    for spec in lesson.specs:
        run = lesson.earlier_run(spec)
        if run is None:
            [run] = launch.start([spec], free_name(spec), corpus).in_background()
        elif run.state().status in RESUMABLE:
            launch.resume(run).in_background()
        runs.append(run)
    return runs


def progress_bar(run: Run, info: RunInfo | None, log: LogSnapshot | None, colour: str) -> Bar:
    fraction = log.done if log and log.done else 0.0
    if info is None:
        text = "starting" if run.folder.exists() else "gone"
    elif info.result:
        fraction, text = 1.0, f"done: accuracy {percent(info.result.test_accuracy)}"
    elif info.state.status == "running" and log:
        text = f"{log.stage}, {duration(log.seconds_left)} left" if log.seconds_left else log.stage
    else:
        text = info.state.status
    return Bar(run.name, fraction, f"{text:<28}", colour)  # of one width, so that the bars keep theirs


def problem(run: Run, info: RunInfo | None) -> str:
    """Why the run will not finish by itself, if so."""
    if not run.folder.exists():
        return f"{run.name} was deleted or renamed. Press p to get the pair back."
    if info is None or info.live or info.result:
        return ""
    status, message = info.state.status, info.state.message
    if status in ("failed", "damaged"):
        return f"{run.name} failed. {message} Press p to try again."
    return " ".join(filter(None, [f"{run.name} was {status}.", message, "Press p to resume."]))
