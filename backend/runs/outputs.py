"""The one way by which a file is written for the user. It never costs them data, or changes what a run reads."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sentilab.backend.data.source import Source
from sentilab.backend.errors import OutputExists, UserError
from sentilab.backend.files import atomic, user_path
from sentilab.backend.io import export
from sentilab.backend.io.locate import DEMO, Part, SplitChoice, in_folder
from sentilab.backend.io.names import split_named
from sentilab.backend.runs import store
from sentilab.backend.runs.run import Run


@contextmanager
def guarded(
    name: str | Path,
    reads: Sequence[Source] = (),
    runs: Sequence[Run] = (),
    force: bool = False,
    make_folder: bool = False,
) -> Iterator[BinaryIO]:
    """A file that appears whole, or else leaves whatever was there.

    `reads` and `runs` are what the caller works on; the stored runs are protected in any case. Raises OutputExists if
    a file may be replaced, but only with `force`.
    """
    given = user_path(name)
    target = _real(given)
    for path in {target, _real(given.parent) / given.name}:  # they differ for a link
        if cause := _protected(path, reads, runs):
            raise UserError(f"{name} {cause}. Choose another name or folder.")
    if make_folder:
        target.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(target) and not (target.is_file() and os.access(target, os.W_OK)):
        raise UserError(f"Cannot write {name}: it is read-only, or not a file. Choose another name.")
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise UserError(f"Cannot write {name}. Choose a folder that exists and is yours.")

    def refuse_replacing() -> None:
        if target.exists() and not force:
            raise OutputExists(f"{name} exists already. Replace it with --force, or choose another name.")

    refuse_replacing()
    with atomic(target) as file:
        yield file
        refuse_replacing()  # one may have appeared meanwhile


@contextmanager
def open_output(
    name: str | Path, reads: Sequence[Source] = (), runs: Sequence[Run] = (), force: bool = False, raw: bool = False
) -> Iterator[export.Writer]:
    """A `guarded` table, in the format of the name's suffix. With `raw`, CSV and TSV get no guard against formulas."""
    make_writer = export.format_of(Path(name))
    with guarded(name, reads, runs, force) as file, closing(make_writer(file, raw)) as writer:
        yield writer


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises for a loop of links


def _protected(path: Path, reads: Sequence[Source], runs: Sequence[Run]) -> str | None:
    """Why nothing may be written here, if so."""
    for folder in path.parents:
        if folder == store.runs_folder().resolve() or all((folder / f).exists() for f in ("run.json", "state.json")):
            return "is inside a run's folder, which only the run itself writes to"
    owners = dict.fromkeys(reads, "input data")
    for run in [*runs, *store.all_runs()]:
        with suppress(UserError):  # damaged
            owners.setdefault(run.spec.source, f"the data of run '{run.name}'")
    for source, owner in owners.items():
        for name in filter(None, (source.data, source.test)):
            data = DEMO if name == "demo" else user_path(name).resolve()
            if _is_same(path, data):
                return f"is {owner}, and would be overwritten"
            if data.is_dir() and (path.exists() or data in path.parents) and _alters(data, source, path):
                return f"is part of {owner}, and would be overwritten" if path.exists() else f"would alter {owner}"
    for folder in path.parents[:2]:
        if split := _split_of(folder, path):
            return f"would be read as the {split} split of the data in {folder}"
    return None


def _alters(folder: Path, source: Source, path: Path) -> bool:
    """Whether the path is read as part of this folder, or would change how the folder is read."""
    folder = folder / source.config if source.config and (folder / source.config).is_dir() else folder
    choice = SplitChoice(source.chosen_splits, ("train", "validation", "test"))
    before, after = _parts(folder, choice), _parts(folder, choice, path)
    return before != after or any(_includes(part, path) for part in before)


def _split_of(folder: Path, path: Path) -> str | None:
    """The split that the path would be, in any folder that holds a training split."""
    with suppress(OSError):
        if named := [entry for entry in folder.iterdir() if split_named(entry.name) == "train"]:
            choice = SplitChoice(single=[split_named(path.name) or "train"])  # as one of several, it is asked about
            read = [path for part in _parts(folder, SplitChoice()) for path in _paths(part)]
            if any(path.is_relative_to(entry) for path in read for entry in named):  # train.py is no data
                return next((part.split for part in _parts(folder, choice, path) if _includes(part, path)), None)
    return None


def _parts(folder: Path, choice: SplitChoice, added: Path | None = None) -> list[Part]:
    try:
        return in_folder(folder, [], choice, added)
    except (UserError, OSError):
        return []


def _includes(part: Part, path: Path) -> bool:
    return any(_is_same(path, read) or read.resolve() in path.parents for read in _paths(part))


def _paths(part: Part) -> list[Path]:
    return [path for path in part.paths if isinstance(path, Path)]


def _is_same(path: Path, other: Path) -> bool:
    return path in (other, other.resolve()) or (path.exists() and other.exists() and path.samefile(other))
