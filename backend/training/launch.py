"""The one way to start or resume runs, for the app, the commands and Python. This module is light."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sentilab.backend.errors import UserError
from sentilab.backend.files import write_json
from sentilab.backend.models.sweep.grid import check_takes_several_labels
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import origin, store
from sentilab.backend.runs.run import RESUMABLE, Run, Spec
from sentilab.backend.training import devices, thread

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus


@dataclass(frozen=True)
class Launch:
    """Runs on one data set that this process owns. Train them in one of two ways."""

    owned: list[thread.Owned]
    corpus: "Corpus"

    @property
    def runs(self) -> list[Run]:
        return [run for run, _ in self.owned]

    def in_foreground(self, watch: Callable[[], None] = lambda: None) -> bool:
        """Calls `watch` meanwhile. Returns whether a signal interrupted the training."""
        return thread.train(self.owned, self.corpus, watch)

    def in_background(self) -> list[Run]:
        """In a process of their own, which outlives this one. It inherits the locks, so a run always has an owner."""
        locks = [lock for _, lock in self.owned]
        try:
            worker = subprocess.Popen(
                # -P: no module in the user's directory may stand in for one of ours or of a library.
                [sys.executable, "-P", "-m", f"{__package__}.worker", *(f"{n}:{run.folder}" for run, n in self.owned)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=locks,
                start_new_session=True,
            )
        finally:
            for lock in locks:
                os.close(lock)
        threading.Thread(target=worker.wait, daemon=True).start()  # or it would stay as a zombie
        return self.runs


def start(
    specs: Sequence[Spec], name: str | None = None, corpus: "Corpus | None" = None, progress: Progress = silent
) -> Launch:
    """New runs. Their device and data are checked first, so that bad input leaves no run behind.

    `corpus` is their data, if it is open already.
    """
    from sentilab.backend.io.ledger import with_journal
    from sentilab.backend.io.load import check_learnable, load

    devices.device_for(specs[0].config, specs[0].device)
    if corpus:
        check_learnable(corpus := with_journal(corpus))  # another terminal may have labelled more
    else:
        corpus = load(specs[0].source, progress, unlabelled=any(spec.config.reads_unlabelled for spec in specs))
    if corpus.sets is not None:
        check_takes_several_labels(*(spec.config for spec in specs))
    source = corpus.source if corpus.in_memory else corpus.source.absolute()

    def keep_data(run: Run) -> None:
        if corpus.in_memory:
            origin.keep_data(run, corpus)
        elif corpus.edits:
            write_json(run.folder / origin.DECISIONS, corpus.edits.entries)

    return Launch([store.create(replace(spec, source=source), name, keep_data) for spec in specs], corpus)


def resume(run: Run, progress: Progress = silent) -> Launch:
    """An unfinished run, if its data is as it was."""
    state = run.state()
    if state.status not in RESUMABLE:
        raise UserError(state.message or f"Run '{run.name}' is {state.status}, so there is nothing to resume.")
    lock = run.claim()
    try:
        corpus = origin.open_data(run, progress)
        origin.confirm(run, corpus)
        for leftover in (run.folder / "stop", run.folder / "pause", *run.folder.glob(".*.partial")):
            leftover.unlink(missing_ok=True)
        run.migrate()
        run.set_state("queued")
    except BaseException:
        os.close(lock)
        raise
    return Launch([(run, lock)], corpus)
