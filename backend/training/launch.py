"""Starting runs in a process of their own, which outlives the app and its terminal. This module is light."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.runs import store
from sentilab.backend.runs.run import RESUMABLE, Run, Spec
from sentilab.backend.training.reproduce import recipes
from sentilab.backend.training.thread import Owned


def start(spec: Spec, name: str | None = None) -> Run:
    return _detach([create(spec, name)])[0]


def resume(run: Run) -> Run:
    return _detach([reopen(run)])[0]


def reproduce(source: Source, device: str = "auto") -> list[Run]:
    """Queue every classic recipe."""
    return _detach([create(spec) for spec in recipes(source, device)])


def create(spec: Spec, name: str | None = None) -> Owned:
    return store.create(replace(spec, source=spec.source.absolute()), name)


def reopen(run: Run) -> Owned:
    """Take over an unfinished run."""
    state = run.state()
    if state.status not in RESUMABLE:
        raise UserError(state.message or f"Run '{run.name}' is {state.status}, so there is nothing to resume.")
    owner = run.claim()
    try:
        for leftover in (run.folder / "stop", run.folder / "pause", *run.folder.glob(".*.partial")):
            leftover.unlink(missing_ok=True)
        run.migrate()
        run.set_state("queued")
    except OSError:
        os.close(owner)
        raise
    return run, owner


def _detach(runs: Sequence[Owned]) -> list[Run]:
    """The worker inherits the locks, so a run is never without an owner."""
    owners = [owner for _, owner in runs]
    try:
        worker = subprocess.Popen(
            # -P: no module in the user's directory may stand in for one of ours or of a library.
            [
                sys.executable,
                "-P",
                "-m",
                "sentilab.backend.training.worker",
                *(f"{owner}:{run.folder}" for run, owner in runs),
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=owners,
            start_new_session=True,
        )
    finally:
        for owner in owners:
            os.close(owner)
    threading.Thread(target=worker.wait, daemon=True).start()  # or it would stay as a zombie
    return [run for run, _ in runs]
