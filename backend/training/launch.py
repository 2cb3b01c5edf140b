"""The one way to start or resume runs, for the app, the commands and Python. This module is light."""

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
from sentilab.backend.runs.ownership import EXPIRY_SECONDS, unseen_owner
from sentilab.backend.runs.run import LIVE, RESUMABLE, Run, Spec
from sentilab.backend.training import thread, torchrun
from sentilab.backend.training.placement import place, where_it_pays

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
        owners = [owner for _, owner in self.owned]
        try:
            worker = subprocess.Popen(
                # -P: no module in the user's directory may stand in for one of ours or of a library.
                [sys.executable, "-P", "-m", f"{__package__}.worker", *(f"{one.lock}:{one.lease}" for one in owners)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[one.lock for one in owners],
                start_new_session=True,
            )
        finally:
            for owner in owners:
                owner.hand_over()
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

    if specs[0].device != "auto" or torchrun.team:
        place(specs[0].config, specs[0].device)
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

    size = corpus.text_bytes
    specs = [replace(spec, source=source, device=where_it_pays(spec.config, spec.device, size)) for spec in specs]
    return Launch([store.create(spec, name, keep_data) for spec in specs], corpus)


def resume(run: Run, progress: Progress = silent, device: str | None = None) -> Launch:
    """An unfinished run, if its data is as it was. A `device` takes the place of the one that it asked for."""
    state = run.state()
    if state.status == "damaged":
        raise UserError(state.message)
    if state.status not in RESUMABLE:
        where = f" on {host}" if state.status in LIVE and (host := unseen_owner(run.folder)) else ""
        remark = f" If its process has died, it can be resumed within {EXPIRY_SECONDS} seconds." if where else ""
        raise UserError(f"Run '{run.name}' is {state.status}{where}, so there is nothing to resume.{remark}")
    asked = run.spec.device.partition(":")[0] if torchrun.team else run.spec.device  # torchrun's ranks choose the cards
    spec = replace(run.spec, device=device or asked)
    try:
        place(spec.config, spec.device)
    except UserError as error:
        if device or torchrun.team:
            raise
        raise UserError(f"{error} To resume on another device, add --device.") from None
    owner = run.claim()
    try:
        corpus = origin.open_data(run, progress)
        origin.confirm(run, corpus)
        for leftover in (run.folder / "stop", run.folder / "pause", *run.folder.glob(".*.partial")):
            leftover.unlink(missing_ok=True)
        run.migrate()
        if spec != run.spec:
            write_json(run.folder / "run.json", spec.to_json())
        run.set_state("queued")
    except BaseException:
        owner.release()
        raise
    return Launch([(Run(run.folder), owner)], corpus)
