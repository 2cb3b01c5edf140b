"""Finding a pretrained encoder's files, and choosing one for some texts."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from sentilab.backend.errors import UserError
from sentilab.backend.hub import cache as hub
from sentilab.backend.models.base import Texts
from sentilab.backend.progress import Progress

# For English and for other languages. The larger ones pay only with a GPU and enough rows to fine-tune them.
SMALL = ("intfloat/e5-small-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
LARGE = ("FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base")
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 200, 400
SURELY_FOREIGN = 12.0  # log-odds against English, which a few English words or names do not reach
NO_LANGUAGE = "zxx"  # links, codes and emoji
MOST_FOREIGN = 0.1  # of the texts, for an English encoder


@dataclass(frozen=True)
class Pretrained:
    name: str  # on the hub, or a path
    folder: Path
    revision: str  # the hub's commit, or the SHA-256 of a folder's files


def find(name: str, progress: Progress, may_download: bool = True) -> Pretrained:
    """A folder, or a hub model, which is downloaded if need be."""
    is_folder = Path(name).is_dir()
    if not is_folder and (name.startswith((".", "/", "~")) or name.count("/") > 1 or Path(name).exists()):
        raise UserError(f"There is no folder {name}. Give a model's folder, or its name on the hub.")
    folder = Path(name) if is_folder else hub.model(name, progress, may_download)
    if not (folder / "config.json").is_file():
        raise UserError(f"{name} has no config.json, so it is not a transformers model.")
    pickles = [path for path in folder.glob("*/pytorch_model.bin") if path.parent.name[0].isdigit()]
    if not any(folder.glob("*.safetensors")) or any(not any(path.parent.glob("*.safetensors")) for path in pickles):
        raise UserError(
            f"{name} has no weights in safetensors format. Other formats can run code, and are not loaded. "
            "If you trust it, load it in Python and save it again with save_pretrained."
        )
    return Pretrained(name, folder, _digest(folder) if is_folder else folder.name)


def default_for(texts: Texts, large: bool = False) -> str:
    english, multilingual = LARGE if large else SMALL
    return english if is_english(texts) else multilingual


def is_english(texts: Texts) -> bool:
    import py3langid

    sample = (str(texts[row])[:SAMPLE_CHARACTERS] for row in range(0, len(texts), 1 + len(texts) // SAMPLE_TEXTS))
    scores = [dict(py3langid.rank(text)) for text in sample if text.strip()]
    foreign = sum(max(found.values()) - max(found["en"], found[NO_LANGUAGE]) > SURELY_FOREIGN for found in scores)
    return foreign <= MOST_FOREIGN * len(scores)


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*"), *folder.glob("[0-9]*/*")]):
        if path.suffix in (".json", ".txt", ".model", ".safetensors"):
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
