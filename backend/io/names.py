"""What people call their columns and splits."""

import re
import unicodedata
from collections.abc import Sequence


def _set(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


TEXT = _set(
    "text texts review reviews sentence sentences content body comment comments message tweet tweets document "
    "utterance phrase question query feedback opinion description post sms texte texto testo tekst 文本 评论 内容"
)
LABEL = _set(
    "label labels sentiment class category target polarity intent emotion topic tag tags rating stars score liked y "
    "etiqueta étiquette klasse kategorie 标签 类别 情感"
)
ID = _set("id uid uuid guid idx index key no nr number row url link file filename path")
SPLIT_COLUMN = _set("split set subset partition")
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "validate", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
    **dict.fromkeys(["unlabelled", "unlabeled", "unsupervised", "unsup"], "unlabelled"),
}

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T][\d:.+\-Z ]+([AP]M|[ap]m|UTC)?)?( GMT[-+\d:]*)?")
MISSING = _set(r"na n/a #n/a nan none null \n")  # how programs write a missing value, in lower case


def words(name: str) -> list[str]:
    """`Review Text`, `review_text` and `reviewText` all give `review` and `text`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def key(name: str) -> str:
    """The form under which spellings of a column's name are the same."""
    return "".join(words(name))


def ends_in(name: str, known: frozenset[str]) -> bool:
    """Whether a short name ends in one of the known words, as `review_text` and `sentence1` do."""
    parts = [word for word in words(name[:80]) if not word.isdigit()]
    return 0 < len(parts) <= 3 and parts[-1] in known


def is_label(name: str) -> bool:
    """Also true of a label's number, as in `Class Index` or `label_id`."""
    return ends_in(name, LABEL) or (ends_in(name, ID) and ends_in(" ".join(words(name)[:-1]), LABEL))


def is_positional(name: str) -> bool:
    """Whether this is the name that we give a column without a header."""
    return bool(re.fullmatch(r"column \d+", name))


def are_row_numbers(cells: Sequence[str]) -> bool:
    """Whole numbers that never repeat, as in the index that pandas and R save."""
    return bool(cells) and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def split_named(name: str) -> str | None:
    """The split that a file, folder or sheet is named after, as in `reviews_dev.csv` or `train-00000-of-00002`."""
    found = {SPLITS[word] for word in words(name) if word in SPLITS}
    return "unlabelled" if "unlabelled" in found else found.pop() if len(found) == 1 else None
