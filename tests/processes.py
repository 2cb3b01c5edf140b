"""Training in real processes, which a test can hold at a chosen point."""

import subprocess
import sys
from contextlib import contextmanager

from sentilab.backend.runs import saved, store
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import MODEL, Run
from tests.commands import wait_for

# The real command, but it cannot end before a test has acted: from a share of the training on, it repeats its last
# report, and so still obeys signals, until the file `release` exists.
HELD = """
import time
from sentilab.backend.files import home
from sentilab.backend.training import recorder
from sentilab.tui.cli import main

def progress(self, stage, done, texts=0, report=recorder.Recorder.progress):
    report(self, stage, done, texts)
    while stage.startswith("Training") and (done or 0) >= {share} and not (home() / "release").exists():
        time.sleep(0.01)
        report(self, stage, done)

recorder.Recorder.progress = progress
recorder.REPORT_SECONDS, recorder.CHECKPOINT_SECONDS = 0, {checkpoint_seconds}
main()
"""


def held(share, checkpoint_seconds=0):
    """Arguments for Python. By default every step makes a checkpoint, so that kills also land inside writes."""
    return "-c", HELD.format(share=share, checkpoint_seconds=checkpoint_seconds)


def named(name):
    return Run(store.runs_folder() / name)


def weights(name):
    return {key: array.tobytes() for key, array in saved.read(named(name), MODEL)[0].items()}


def reached(run, share):
    """Wait until this attempt has trained so much."""
    log = Follower(run)
    log.poll()
    wait_for(lambda: log.poll() and log.stage.startswith("Training") and (log.done or 0) >= share)


@contextmanager
def started(*arguments, **options):
    """Python with these arguments, killed at the end of the block."""
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def status_becomes(run, status):
    wait_for(lambda: run.state().status == status)
