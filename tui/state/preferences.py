"""What the app remembers from one start to the next."""

import json
from contextlib import suppress
from typing import Any

from sentilab.backend.data.source import Source
from sentilab.backend.files import home, user_path, write_json


def read() -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((home() / "app.json").read_bytes()))
    return {}


def remember(**changes: Any) -> None:
    with suppress(OSError):  # a read-only home only forgets
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_json(home() / "app.json", read() | changes)


def last_source() -> Source:
    """The data that was opened last, unless its files are gone."""
    with suppress(KeyError, TypeError):
        source = Source.stored(read()["source"])
        paths = (user_path(name) for name in (source.data, source.test) if name)
        if all(path.exists() or not path.is_absolute() for path in paths):
            return source
    return Source("imdb")
