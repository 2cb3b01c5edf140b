"""From a name to the files of each split."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sentilab.backend.errors import UserError
from sentilab.backend.files import user_path
from sentilab.backend.io import readers
from sentilab.backend.io.errors import AmbiguousSplits
from sentilab.backend.io.names import SPLITS, key, split_named
from sentilab.backend.io.readers.base import FileContent, ReadOptions
from sentilab.backend.io.readers.folder import entries, read_text_files
from sentilab.backend.io.readers.unpacking import Entry, archive
from sentilab.backend.progress import Progress
from sentilab.backend.wording import listed, quoted

DEMO = Path(__file__).with_name("demo.tsv")
HUB_NAMES = {"imdb": "stanfordnlp/imdb"}
_PAPERWORK = ("readme", "license", "licence", "datasetinfo", "datasetinfos", "datasetdict", "state")


@dataclass(frozen=True)
class Part:
    """Some rows of a split."""

    split: str
    paths: tuple[Entry, ...]  # a file, or folders with a file for each text
    read: Callable[[ReadOptions], FileContent] = field(compare=False)


@dataclass
class Located:
    name: str
    parts: list[Part]  # training rows first
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SplitChoice:
    chosen: Mapping[str, str] = field(default_factory=dict)  # by split: the source's own name for it
    single: Sequence[str] = ()  # the splits for which several candidates are a question, and are not joined

    def among(self, names: list[str], stem: Callable[[str], str], origin: object) -> dict[str, list[str]]:
        """The names that belong to each split. Unless the user chose, `train` itself goes before `train_small`."""
        chosen = {split: [n for n in names if wanted in (n, stem(n))] for split, wanted in self.chosen.items()}
        for split, found in chosen.items():
            if not found:
                raise UserError(f"{origin} has no split {quoted(self.chosen[split])}. Choose from {listed(names, 20)}.")
        groups: dict[str, list[str]] = {}
        for name in names:
            if (named := split_named(name)) and not any(name in found for found in chosen.values()):
                groups.setdefault(named, []).append(name)
        plain = {split: [name for name in group if key(stem(name)) in SPLITS] for split, group in groups.items()}
        return {split: plain[split] or group for split, group in groups.items()} | chosen


def locate(data: str, config: str | None, progress: Progress, choice: SplitChoice | None = None) -> Located:
    path, choice = user_path(data), choice or SplitChoice()
    if data in HUB_NAMES or (data != "demo" and not path.exists() and _could_be_on_hub(data)):
        found = _on_hub(data, config, progress, choice)
    elif data != "demo" and (not data.strip() or not path.exists()):
        raise UserError(f"There is no file or folder {data!r}. Check the path, or use `demo`, `imdb` or a hub name.")
    elif data != "demo" and (top := path.resolve() if path.is_dir() else path.is_file() and archive(path)):
        found = Located(path.resolve().name, [])
        found.parts = in_folder(top / config if config and (top / config).is_dir() else top, found.notes, choice)
    elif choice.chosen:
        raise UserError(f"{data} is one file, so --{next(iter(choice.chosen))}-split has nothing to choose from.")
    elif data == "demo":
        found = Located("demo (model-written)", [_file("train", DEMO)])
    elif path.is_file():
        found = Located(path.name, [_file("train", path)])
    else:
        raise UserError(f"{data} is a pipe or device, which cannot be read twice. Save the data to a file first.")
    order = list(SPLITS.values())
    found.parts.sort(key=lambda part: order.index(part.split))
    return found


def _file(split: str, path: Entry) -> Part:
    return Part(split, (path,), partial(readers.read_file, path))


def _text_files(split: str, root: Entry, labelled: list[tuple[Entry, str]]) -> Part:
    return Part(split, tuple(folder for folder, _ in labelled), partial(read_text_files, root, labelled))


def _could_be_on_hub(data: str) -> bool:
    """A mistyped path should not cost a trip to the hub."""
    owner, slash, _ = data.partition("/")
    well_formed = re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", data, re.ASCII)
    is_file_name = data.lower().endswith((*readers.SUFFIXES, ".zip"))
    return bool(well_formed) and not is_file_name and not (slash and Path(owner).is_dir())


def _on_hub(data: str, config: str | None, progress: Progress, choice: SplitChoice) -> Located:
    from sentilab.backend.hub.cache import data_set

    name = HUB_NAMES.get(data, data)
    files = data_set(name, config, progress)
    chosen = choice.among(list(files), str, name) or {"train": list(files)[:1]}
    if ambiguous := {split: chosen[split] for split in choice.single if len(chosen.get(split, ())) > 1}:
        raise AmbiguousSplits(name, ambiguous)

    def read(split: str, path: Path, options: ReadOptions) -> FileContent:
        rows = readers.read_file(path, options)
        rows.origin, rows.format = f"{name} ({split})", "hub data set"
        return rows

    used = [(split, their_name) for split, names in chosen.items() for their_name in names]
    found = Located(f"{data} ({config})" if config else data, [])
    found.parts = [
        Part(split, (path,), partial(read, their_name, path))
        for split, their_name in used
        for path in files[their_name]
    ]
    if others := [their_name for their_name in files if their_name not in {their_name for _, their_name in used}]:
        found.notes.append(f"Other splits were not read: {listed(others)}.")
    return found


def _are_shards(names: list[str]) -> bool:
    return len({re.sub(r"-[0-9a-f]{16}|\d+", "", name) for name in names}) == 1


def in_folder(
    folder: Entry, notes: list[str], choice: SplitChoice, added: Path | None = None, split: str | None = None
) -> list[Part]:
    """The parts in a folder, or those it would have with a file added. `split`: the folder is itself that split."""
    inside = [path for path in entries(folder, added) if key(path.name.partition(".")[0]) not in _PAPERWORK]
    folders = [path for path in inside if path.is_dir()]
    files = [path for path in inside if path.is_file() or path == added]
    tables = [path for path in files if path.suffix.lower() in readers.TABLES]
    usable = [path for path in files if path.suffix.lower() in readers.SUFFIXES or path.suffix[1:] in SPLITS]

    names, is_wrapper = [path.name for path in folders + usable], len(folders) == 1 and not tables
    here = SplitChoice() if split or is_wrapper else choice
    named = here.among(names, lambda name: name.partition(".")[0], folder)
    parts: list[Part] = []
    if not split and named and ("train" in named or here.chosen or all(split_named(path.name) for path in folders)):
        if ambiguous := {name: named[name] for name in choice.single if name in named and not _are_shards(named[name])}:
            raise AmbiguousSplits(str(folder), ambiguous)
        used = [folder / name for names in named.values() for name in names]
        for its_split, path in ((its_split, folder / name) for its_split, names in named.items() for name in names):
            parts += in_folder(path, notes, choice, added, its_split) if path.is_dir() else [_file(its_split, path)]
    elif is_wrapper and (not split or not files) and not _holds_texts(folders[0]):
        used, parts = folders, in_folder(folders[0], notes, choice, added, split)
    elif folders and all(map(_holds_texts, folders)) and (len(folders) > 1 or not tables):
        used = folders
        labelled = [(path, "" if SPLITS.get(key(path.name)) == "unlabelled" else path.name) for path in folders]
        parts = [_text_files(split or "train", folder, labelled)]
    elif (tables and _are_shards([path.name for path in tables])) or len(usable) == 1:
        used = tables or usable
        parts = [_file(split or "train", path) for path in used]
    elif usable and not tables and not folders:
        used, parts = usable, [_text_files(split or "train", folder, [(folder, "")])]
    else:
        holds = f"holds {listed(path.name for path in inside)}" if inside else "is empty"
        remedy = "Open" if isinstance(folder, Path) else "Unpack it, and open"
        raise UserError(
            f"The folder {folder} {holds}. {remedy} one file, a folder of train and test files, "
            "or a folder with a folder of texts for each label."
        )
    used_names = {path.name for path in used}
    if others := [path.name for path in folders + usable if path.name not in used_names]:
        notes.append(f"Not read in {folder.name}: {listed(others)}.")
    return parts


def _holds_texts(folder: Entry) -> bool:
    """Whether a folder could be that of a label: it holds neither tables nor only further folders."""
    inside: list[Entry] = [*folder.iterdir()]
    if any(path.suffix.lower() in readers.TABLES for path in inside):
        return False
    shown = [path for path in inside if not path.name.startswith(".")]
    splits = any(key(path.stem) == "train" for path in shown[:50])
    return not shown or (any(path.is_file() for path in shown) and not splits)
