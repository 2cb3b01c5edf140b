"""Training in the foreground, as `train`, `resume` and `reproduce` do it."""

import os
import shlex
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from sentilab.backend.training import torchrun
from sentilab.backend.wording import on_processes, percent
from sentilab.tui.cli.common import say, say_json, say_table
from sentilab.tui.cli.reporter import Reporter
from sentilab.tui.plain import duration, leaderboard_lines

if TYPE_CHECKING:
    from sentilab.backend.runs.run import Run, Spec
    from sentilab.backend.training.launch import Launch


def outlive_the_terminal() -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


def start(specs: Sequence["Spec"], name: str | None = None) -> "Launch":
    from sentilab.backend.training import launch

    threading.Thread(target=import_module, args=["sentilab.backend.compiled"]).start()  # Numba loads while Arrow reads
    with Reporter() as progress:
        started = launch.start(specs, name, progress=progress)
    for note in started.corpus.notes:
        progress.say(note)
    return started


def train_watched(launch: "Launch") -> None:
    """Exits if a signal interrupts the training."""
    from sentilab.backend.runs.events import Follower
    from sentilab.backend.training.thread import recording_crashes

    logs, said = [*map(Follower, launch.runs)], {""}

    def show() -> None:
        busy = [log for log in logs if log.poll() and (len(logs) == 1 or not log.stage.startswith("Queued"))]
        for log in busy[-1:]:
            if log.device_note not in said:
                said.add(log.device_note)
                reporter.say(log.device_note)
            details = [
                f"{split} {log.metric if metric == 'accuracy' else metric} {points[-1][1]:.3f}"
                for metric, split in (("accuracy", "validation"), ("loss", "train"))
                if log.rate
                and log.stage.startswith("Training")
                and (curve := log.curves.get((metric, split)))
                and (points := curve.points())
            ]
            left = [f"{duration(log.seconds_left)} left"] if log.seconds_left is not None else []
            reporter(f"{log.run.name}: {log.stage}", log.done, ", ".join(left + details))

    try:
        with Reporter() as reporter, recording_crashes(launch.runs[0]):
            interrupted = launch.in_foreground(show)
    except KeyboardInterrupt:  # a second Ctrl+C; an ordinary exit would wait for the checkpoint
        os._exit(130)
    unfinished = [run for run in launch.runs if run.state().status != "done"]
    if interrupted and unfinished:
        program = "torchrun [its options] -m sentilab" if torchrun.team else "sentilab"
        reporter.say(f"Interrupted. Continue with: {program} resume {shlex.quote(unfinished[0].name)}")
        sys.exit(130)


def report(run: "Run", as_json: bool) -> None:
    result = run.finished()
    advice = [*result.advice(run.spec.config), *filter(None, [result.suggestion(run.spec.config)])]
    if as_json:
        if result.overlap and result.overlap.rows:
            say(result.overlap.sentence(), err=True)
        if result.relabelling:
            say(result.relabelling.sentence(), err=True)
        for line in advice:
            say(line, err=True)
        from sentilab.backend.runs.origin import settings

        say_json({"run": run.name, "folder": str(run.folder), "model": settings(run)["model"], **result.figures()})
        return
    device = on_processes(result.device, result.processes)
    rows = [
        (f"Test {result.metric}", f"{percent(result.test_score, 2)} of {result.rows['test']:,} rows"),
        ("Precision at 1", percent(result.precision_at_1, 2))
        if result.several_labels
        else ("Majority baseline", percent(result.majority_baseline, 2)),
        ("Macro-F1", percent(result.macro_f1, 2)),
        (f"Validation {result.metric}", percent(result.validation_score, 2)),
        (
            "Training time",
            f"{duration(result.train_seconds)} on {device}, for {result.training_rows:,} rows",
        ),
        ("Saved in", run.folder),
    ]
    say(f"Run {run.name} ({result.sweep_winner or run.spec.model})")
    say_table([("", *row) for row in rows], "<<<")
    for note in (*leaderboard_lines(result.leaderboard), *result.notes, *advice):
        say(f"  {note}")
    say(f'Try it: sentilab predict {shlex.quote(run.name)} "some text"')
