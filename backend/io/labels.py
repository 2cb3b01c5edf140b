"""From labels as they are written to classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from sentilab.backend.io.names import MISSING, NUMBER
from sentilab.backend.targets.base import fingerprints
from sentilab.backend.wording import listed, quoted

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\xad"))


@lru_cache(1 << 16)
def label_key(name: str) -> str:
    """The form under which spellings of a label merge: case, spaces, Unicode form, and 1 beside 1.0. Empty for none."""
    return tidy(unicodedata.normalize("NFKC", name).casefold())


def answer_hashes(labels: Sequence[str], y: np.ndarray) -> np.ndarray:
    """For each row: the same for all spellings of its labels, and 0 if it has none."""
    return fingerprints([*map(label_key, labels)], y)


def tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name.translate(_INVISIBLE)).split())
    if re.fullmatch(r"[-+]?\d([.,]\d+)?[eE]\+0\d", name):  # as numpy.savetxt writes every number
        name = str(float(name.replace(",", ".")))
    if whole := re.fullmatch(r"(?:\+|([-−]))?(\d+)(?:\.0+|,00?)?", name):
        return f"-{whole[2]}" if whole[1] and whole[2] != "0" else whole[2]
    return name


def type_of(names: Sequence[str], allowed: Iterable[str]) -> str:
    """The first of the allowed LABEL_TYPES that holds every one of these labels without loss."""
    patterns = {"bool": r"(?i)true|false", "int": r"0|-?[1-9]\d*", "float": r"-?(0|[1-9]\d*)(\.\d*[1-9])?"}
    fitting = (kind for kind, pattern in patterns.items() if all(re.fullmatch(pattern, n, re.ASCII) for n in names))
    return next((kind for kind in fitting if kind in allowed), "str")


def merge(spellings: Counter[str], declared: Iterable[str], tidied: bool) -> tuple[dict[str, str], list[str]]:
    """The name of each class by its key, and a note on each merger.

    A class takes its commonest spelling. Declared classes keep their order; others are sorted, numbers by value.
    """
    classes: dict[str, list[str]] = {}
    for spelling, _ in spellings.most_common():
        if key := label_key(spelling):
            classes.setdefault(key, []).append(spelling)
    order = [key for key in map(label_key, declared) if key in classes] + sorted(classes, key=_natural)
    names = {key: tidy(classes[key][0]) if tidied else classes[key][0] for key in order}
    merged = [key for key in names if len(classes[key]) > 1]
    notes = [f"Merged {len(classes[key])} spellings of the label {_shown(names[key], classes[key])}." for key in merged]
    if len(notes) > 10:
        notes[9:] = [f"Also merged the spellings of {listed(names[key] for key in merged[9:])}."]
    if missing := [name for key, name in names.items() if key in MISSING]:
        notes.append(f"Kept as a label: {listed(missing)}. If that means a missing value, empty those cells.")
    return names, notes


def _shown(name: str, spellings: list[str]) -> str:
    return f"{quoted(name)}: {', '.join(repr(spelling[:40]) for spelling in spellings[:8])}"


def _natural(key: str) -> tuple[float, str]:
    value = float(key.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(key) else float("inf")
    return value, re.sub(r"\d+", lambda digits: digits[0].zfill(12), key)
