"""The one way by which a file is written for the user. It never costs them data, or changes what a run reads."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from sentilab.backend.data.source import Source
from sentilab.backend.errors import OutputExists, UserError
from sentilab.backend.files import atomic
from sentilab.backend.io import export
from sentilab.backend.io.locate import DEMO, Part, SplitChoice, in_folder
from sentilab.backend.io.names import split_named
from sentilab.backend.runs import store
from sentilab.backend.runs.run import Run


@contextmanager
def open_output(
    name: str | Path, reads: Sequence[Source] = (), runs: Sequence[Run] = (), force: bool = False, raw: bool = False
) -> Iterator[export.Writer]:
    """A writer for the format of the name's suffix. The file appears whole, or else whatever was there stays.

    `reads` and `runs` are what the caller works on; the stored runs are protected in any case. Raises OutputExists if
    the file may be replaced, but only with `force`. With `raw`, CSV and TSV get no guard against formulas.
    """
    given = Path(name).expanduser()
    target = given.resolve()
    for path in {target, given.parent.resolve() / given.name}:  # they differ for a link
        if cause := _protected(path, reads, runs):
            raise UserError(f"{name} {cause}. Choose another name or folder.")
    make_writer = export.format_of(given)
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise UserError(f"Cannot write {name}: it is read-only, or not a file. Choose another name.")
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise UserError(f"Cannot write {name}. Choose a folder that exists and is yours.")

    def refuse_replacing() -> None:
        if target.exists() and not force:
            raise OutputExists(f"{name} exists already. Replace it with --force, or choose another name.")

    refuse_replacing()
    with atomic(target) as file:
        writer = make_writer(file, raw)
        try:
            yield writer
        finally:
            writer.close()
        refuse_replacing()  # one may have appeared meanwhile


def _protected(path: Path, reads: Sequence[Source], runs: Sequence[Run]) -> str | None:
    """Why nothing may be written here, if so."""
    for folder in path.parents:
        if folder == store.runs_folder().resolve() or all((folder / f).exists() for f in ("run.json", "state.json")):
            return "is inside a run's folder, which only the run itself writes to"
    owners = dict.fromkeys(reads, "this command's input data")
    for run in [*runs, *store.all_runs()]:
        with suppress(UserError):  # damaged
            owners.setdefault(run.spec.source, f"the data of run '{run.name}'")
    for source, owner in owners.items():
        for name in filter(None, (source.data, source.test)):
            data = DEMO if name == "demo" else Path(name).expanduser().resolve()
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
        if any(split_named(entry.name) == "train" for entry in folder.iterdir()):
            choice = SplitChoice(single=("train", "validation", "test"))
            if _parts(folder, choice):
                return next((part.split for part in _parts(folder, choice, path) if _includes(part, path)), None)
    return None


def _parts(folder: Path, choice: SplitChoice, added: Path | None = None) -> list[Part]:
    try:
        return in_folder(folder, [], choice, added)
    except (UserError, OSError):
        return []


def _includes(part: Part, path: Path) -> bool:
    return any(_is_same(path, own) or own.resolve() in path.parents for own in part.paths)


def _is_same(path: Path, other: Path) -> bool:
    return path in (other, other.resolve()) or (path.exists() and other.exists() and path.samefile(other))
