"""The folder of all runs."""

import errno
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from sentilab.backend.errors import UserError
from sentilab.backend.files import home, user_path, write_json
from sentilab.backend.runs.ownership import Ownership
from sentilab.backend.runs.run import Run, Spec

NAME = re.compile(r"\w[\w.+ -]{0,59}(?<![ .])")


def runs_folder() -> Path:
    return home() / "runs"


def all_runs() -> list[Run]:
    """Newest first. Damaged runs are among them: ask each for its state before its spec."""
    runs = [Run(folder) for folder in runs_folder().glob("[!.]*") if folder.is_dir()]
    return sorted(runs, key=_created, reverse=True)


def find(name: str | os.PathLike[str]) -> Run:
    """A run by its name or its folder."""
    stored, given = runs_folder() / name, user_path(name)
    if NAME.fullmatch(str(name)) and stored.is_dir():
        return Run(stored)
    if (given / "run.json").exists():
        return Run(given.resolve())
    recent = ", ".join(run.name for run in all_runs()[:5])
    hint = f"The newest are: {recent}." if recent else "Make one with: sentilab train demo"
    raise UserError(f"There is no run '{name}'. {hint}")


def create(spec: Spec, name: str | None = None, prepare: Callable[[Run], None] | None = None) -> tuple[Run, Ownership]:
    """A new run, and its ownership. The folder is private, and appears only once `prepare` is done."""
    names = [checked_name(name)] if name else (f"{spec.model}-{number}" for number in itertools.count(1))
    runs_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = Run(Path(tempfile.mkdtemp(prefix=".new-", dir=runs_folder())))
    owner = draft.claim()
    try:
        write_json(draft.folder / "run.json", spec.to_json())
        draft.set_state("queued")
        if prepare:
            prepare(draft)
        return _move(draft, owner, runs_folder(), names), owner
    except BaseException:
        owner.release()
        shutil.rmtree(draft.folder)
        raise


def rename(run: Run, name: str) -> Run:
    with run.claimed() as owner:
        return run if name == run.name else _move(run, owner, run.folder.parent, [checked_name(name)])


def delete(run: Run) -> None:
    """It is hidden first, and so goes at once and whole. On NFS, a file cannot be removed while it is open."""
    with run.claimed() as owner:
        hidden = _move(run, owner, run.folder.parent, [f".deleted-{os.urandom(4).hex()}"]).folder
    try:
        hidden.unlink() if hidden.is_symlink() else shutil.rmtree(hidden)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EBUSY):
            raise
    for left in hidden.parent.glob(".deleted-*"):  # with what another process had open at the time
        shutil.rmtree(left, ignore_errors=True)


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise UserError(
            f"'{name}' cannot name a run. Use up to 60 letters, digits, spaces and _ . + -, starting with a letter or "
            "digit, and not ending in a dot."
        )
    return name


def _move(run: Run, owner: Ownership, parent: Path, names: Iterable[str]) -> Run:
    """Move a run to the first free name. A rename cannot replace a folder that holds files, even in a race."""
    for name in names:
        try:
            owner.follow(run.folder.rename(parent / name))
            return Run(parent / name)
        except OSError:
            if not (parent / name).exists():
                raise
    raise UserError(f"A run named '{name}' exists already. Choose another name.")


def _created(run: Run) -> float:
    try:
        return run.spec.created
    except UserError:
        return 0.0
