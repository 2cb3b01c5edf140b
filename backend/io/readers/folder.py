"""Folders of text files, one text a file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from sentilab.backend.errors import UserError
from sentilab.backend.io.decoding import encoding_of, shown
from sentilab.backend.io.readers.base import FileContent, ReadOptions, text_table
from sentilab.backend.io.readers.textfile import MAX_ROW_BYTES
from sentilab.backend.io.readers.unpacking import Entry, reporting_damage, size_of
from sentilab.backend.wording import counted

_CLUTTER = re.compile(r"(\.|~\$).*|__macosx|__pycache__|thumbs\.db|desktop\.ini|_success|cache-\w+\.arrow", re.I | re.S)


def entries(folder: Entry, added: Path | None = None) -> list[Entry]:
    """What a folder holds, or would with a file added, without hidden files and clutter. `2.txt` is before `10.txt`."""
    paths = {*folder.iterdir(), added} if added and added.parent == folder else folder.iterdir()
    kept = (path for path in paths if not _CLUTTER.fullmatch(path.name))
    return sorted(kept, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name), path.name))


def files_in(folder: Entry) -> Iterator[Entry]:
    for path in entries(folder):
        if path.is_file():
            yield path
        elif path.is_dir() and not (isinstance(path, Path) and path.is_symlink()):
            yield from files_in(path)


def read_text_files(root: Entry, labelled: Sequence[tuple[Entry, str]], options: ReadOptions) -> FileContent:
    """The files in each of these folders, under the label that goes with it."""

    named, encodings, notes = any(label for _, label in labelled), Counter[str](), []

    def batches() -> Iterator[pa.Table]:
        files = [(path, label) for folder, label in labelled for path in files_in(folder)]
        size, prefix = 0, len(str(root / "x")) - 1
        for start in range(0, len(files) or 1, 1000):
            options.progress(f"Reading {root.name}", start / (len(files) or 1))
            some = files[start : start + 1000]
            records = [(str(path)[prefix:], _text(path, options, encodings), label) for path, label in some]
            table = text_table(["file", "text", "label"], records)
            size += table.nbytes
            options.check_size(root.name, size)
            yield table.drop_columns("label") if options.streaming and not named else table
        if encodings.keys() - {"UTF-8"}:
            counts = (f"{counted(count, 'file')} in {name}" for name, count in encodings.most_common())
            notes.append(f"{root.name} has {', '.join(counts)}.")

    kind = "a folder for each label, a file for each text" if named else "a file for each text"
    return FileContent(root.name, kind, batches(), notes, holds_strings=lambda column: True, blank_is_unlabelled=True)


def _text(path: Entry, options: ReadOptions, encodings: Counter[str]) -> str:
    if size_of(path) > MAX_ROW_BYTES:
        raise UserError(f"{path} is longer than the limit of {MAX_ROW_BYTES / 1e6:g} MB for a text. Move it away.")
    with reporting_damage(path.name):
        data = path.read_bytes()
    encoding = encoding_of([data], str(path), options.layout.encoding, unless_unicode=True)
    encodings[shown(encoding)] += 1
    try:
        return data.decode(encoding).removeprefix("\ufeff").rstrip("\r\n")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not all {shown(encoding)}. Mend it, or name its --encoding.") from None
