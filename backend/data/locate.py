"""From a name to the files of each split."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from backend.data import readers
from backend.data.errors import listed
from backend.data.names import SPLITS, key, split_named
from backend.data.readers.folder import entries, read_text_files
from backend.data.readers.rows import Request, Rows
from backend.errors import UserError
from backend.progress import Progress

DEMO = Path(__file__).with_name("demo.tsv")
HUB_NAMES = {"imdb": "stanfordnlp/imdb"}
_PAPERWORK = ("readme", "license", "licence", "datasetinfo", "datasetinfos", "datasetdict", "state")

Part = tuple[str, Callable[[Request], Rows]]  # a split, and how to read some of its rows


@dataclass
class Located:
    name: str
    parts: list[Part]  # training rows first
    notes: list[str] = field(default_factory=list)


def locate(data: str, config: str | None, progress: Progress) -> Located:
    path = Path(data).expanduser()
    if data == "demo":
        found = Located("demo (model-written)", [_file("train", DEMO)])
    elif data in HUB_NAMES or (not path.exists() and _could_be_on_hub(data)):
        found = _on_hub(data, config, progress)
    elif not data.strip() or not path.exists():
        raise UserError(f"There is no file or folder {data!r}. Check the path, or use `demo`, `imdb` or a hub name.")
    elif path.is_dir():
        found = Located(path.resolve().name, [])
        found.parts = _in_folder(path / config if config and (path / config).is_dir() else path, found.notes)
    elif path.is_file():
        found = Located(path.name, [_file("train", path)])
    else:
        raise UserError(f"{data} is a pipe or device, which cannot be read twice. Save the data to a file first.")
    order = list(SPLITS.values())
    found.parts.sort(key=lambda part: order.index(part[0]))
    return found


def _file(split: str, path: Path) -> Part:
    return split, partial(readers.read_file, path)


def _could_be_on_hub(data: str) -> bool:
    """A mistyped path should not cost a trip to the hub."""
    owner, slash, _ = data.partition("/")
    well_formed = re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", data, re.ASCII)
    return bool(well_formed) and not data.lower().endswith(readers.SUFFIXES) and not (slash and Path(owner).is_dir())


def _on_hub(data: str, config: str | None, progress: Progress) -> Located:
    from backend.data.hub import fetch

    name = HUB_NAMES.get(data, data)
    files = fetch(name, config, progress)
    chosen = _by_split(list(files), str) or {"train": list(files)[:1]}

    def read(split: str, path: Path, request: Request) -> Rows:
        rows = readers.read_file(path, request)
        rows.origin, rows.format = f"{name} ({split})", "hub data set"
        return rows

    used = [(split, own) for split, names in chosen.items() for own in names]
    found = Located(f"{data} ({config})" if config else data, [])
    found.parts = [(split, partial(read, own, path)) for split, own in used for path in files[own]]
    if others := [own for own in files if own not in {own for _, own in used}]:
        found.notes.append(f"Other splits were not read: {listed(others)}.")
    return found


def _by_split(names: list[str], stem: Callable[[str], str]) -> dict[str, list[str]]:
    """The names that belong to each split. `train` itself goes before `train_small`."""
    groups: dict[str, list[str]] = {}
    for name in names:
        if split := split_named(name):
            groups.setdefault(split, []).append(name)
    return {split: [name for name in group if key(stem(name)) in SPLITS] or group for split, group in groups.items()}


def _are_shards(names: list[str]) -> bool:
    return len({re.sub(r"-[0-9a-f]{16}|\d+", "", name) for name in names}) == 1


def _in_folder(folder: Path, notes: list[str], split: str | None = None) -> list[Part]:
    """The parts in a folder. `split` is given if the folder is itself one split of a data set."""
    inside = [path for path in entries(folder) if key(path.name.partition(".")[0]) not in _PAPERWORK]
    folders = [path for path in inside if path.is_dir()]
    files = [path for path in inside if path.is_file()]
    tables = [path for path in files if path.suffix.lower() in readers.TABLES]
    usable = [path for path in files if path.suffix.lower() in readers.SUFFIXES or path.suffix[1:] in SPLITS]

    named = _by_split([path.name for path in folders + usable], lambda name: name.partition(".")[0])
    parts: list[Part] = []
    if not split and named and ("train" in named or all(split_named(path.name) for path in folders)):
        used = [folder / name for names in named.values() for name in names]
        for its_split, names in named.items():
            if not _are_shards(names):
                raise UserError(
                    f"{folder} has several candidates for the {its_split} split: {listed(names)}. "
                    "Open one file, and name its test file with --test."
                )
            for path in (folder / name for name in names):
                parts += _in_folder(path, notes, its_split) if path.is_dir() else [_file(its_split, path)]
    elif len(folders) == 1 and not tables and (not split or not files) and not _holds_texts(folders[0]):
        used, parts = folders, _in_folder(folders[0], notes, split)
    elif folders and all(map(_holds_texts, folders)) and (len(folders) > 1 or not tables):
        used = folders
        labelled = [(path, "" if SPLITS.get(key(path.name)) == "unlabelled" else path.name) for path in folders]
        parts = [(split or "train", partial(read_text_files, folder, labelled))]
    elif (tables and _are_shards([path.name for path in tables])) or len(usable) == 1:
        used = tables or usable
        parts = [_file(split or "train", path) for path in used]
    elif usable and not tables and not folders:
        used, parts = usable, [(split or "train", partial(read_text_files, folder, [(folder, "")]))]
    else:
        holds = f"holds {listed(path.name for path in inside)}" if inside else "is empty"
        raise UserError(
            f"The folder {folder} {holds}. Open one file, a folder of train and test files, "
            "or a folder with a folder of texts for each label."
        )
    if others := [path.name for path in folders + usable if path not in used]:
        notes.append(f"Not read in {folder.resolve().name}: {listed(others)}.")
    return parts


def _holds_texts(folder: Path) -> bool:
    """Whether a folder could be that of a label: it holds neither tables nor only further folders."""
    inside = list(folder.iterdir())
    if any(path.suffix.lower() in readers.TABLES for path in inside):
        return False
    shown = [path for path in inside if not path.name.startswith(".")]
    splits = any(key(path.stem) == "train" for path in shown[:50])
    return not shown or (any(path.is_file() for path in shown) and not splits)
