"""Getting the `Encoder` that some settings ask for. Each is exported once, and kept beside the hub's cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sentilab.backend.errors import Damaged
from sentilab.backend.hub.cache import assets
from sentilab.backend.models import storage
from sentilab.backend.models.encoder.config import EncoderConfig
from sentilab.backend.models.encoder.pretrained import Pretrained
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.progress import Progress

if TYPE_CHECKING:
    from sentilab.backend.models.encoder.network import Network

USUAL_TOKENS = 256
MOST_KEPT = 8
EXPORT_VERSION = 1  # raise it with any change to what `export` writes


def prepared(
    pretrained: Pretrained, config: EncoderConfig, progress: Progress, network: "Callable[[], Network] | None" = None
) -> Encoder:
    """`network` gives the torch model, if the caller needs that in any case."""
    key = (EXPORT_VERSION, pretrained.name, pretrained.revision, config.prompt, config.precision)
    path = assets() / "encoders" / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.safetensors"
    try:
        encoder = Encoder.from_arrays(storage.read(path)[0])
    except (OSError, Damaged):
        progress("Preparing the encoder (first use only)", None)
        from sentilab.backend.models.encoder.export import export
        from sentilab.backend.models.encoder.network import SentenceEncoder

        loaded = network() if network else SentenceEncoder(pretrained, config.prompt)
        encoder = export(loaded, pretrained, config.precision)
        with suppress(OSError):  # a cache that is full or read-only
            _keep(encoder, path)
    return encoder.limited_to(config.max_tokens or USUAL_TOKENS)


def _keep(encoder: Encoder, path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # an encoder from a folder may be private
    storage.write(path, encoder.to_arrays(), {})
    for old in sorted(path.parent.glob("*.safetensors"), key=lambda kept: kept.stat().st_mtime)[:-MOST_KEPT]:
        old.unlink()
