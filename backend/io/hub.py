"""Hub data sets, as the Arrow files in the cache of `datasets`.

`datasets` works in a process of its own (download.py). A stalled request can then be given up or cancelled, and its
settings, progress bars and locks stay out of the app. We note which files it made, and open them directly from then on.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sentilab.backend.errors import UserError
from sentilab.backend.io.errors import HubUnreachable
from sentilab.backend.progress import Progress

ANSWER_SECONDS = 4.0  # for the first sign that the host is there
STALL_SECONDS = 30.0  # for each later byte
_SETTINGS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_HUB_DISABLE_XET": "1",  # Xet bypasses the HTTP client, in which progress and stalls show.
    "HF_HUB_ETAG_TIMEOUT": "60",  # Both are above STALL_SECONDS, or the library's retries would draw a stall out.
    "HF_HUB_DOWNLOAD_TIMEOUT": "60",
}
_OFFLINE_VARIABLES = ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "TRANSFORMERS_OFFLINE")
_TRUE = ("1", "ON", "YES", "TRUE")


def fetch(name: str, config: str | None, progress: Progress) -> dict[str, list[Path]]:
    """The files of each split, downloaded if need be."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    home = Path(os.environ.get("HF_HOME") or default).expanduser().resolve()
    record = home / "assets" / "sentilab" / quote(f"{name}@{config or ''}.json", safe="@")
    try:
        files = _paths(json.loads(record.read_bytes()))
        if all(path.is_file() for paths in files.values() for path in paths):
            return files
    except (OSError, ValueError):
        pass  # not fetched before

    outcome = _download(name, config, home, progress)
    if "unreachable" in outcome:
        raise HubUnreachable(
            f"{name} is not on this computer, and the Hugging Face hub cannot be reached ({outcome['unreachable']}). "
            "Give the path of a local copy instead, or try `demo`, a small built-in set."
        )
    if "files" not in outcome:
        raise UserError(f"{name} is not a file or folder, and cannot be loaded from the hub. {outcome['error']}")
    if os.access(home, os.W_OK):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(outcome["files"]))
    return _paths(outcome["files"])


def _paths(files: dict[str, list[str]]) -> dict[str, list[Path]]:
    return {split: [*map(Path, paths)] for split, paths in files.items()}


def _download(name: str, config: str | None, home: Path, progress: Progress) -> dict[str, Any]:
    """Where the hub fails, another program may have left the data set in the cache.

    Offline mode is fixed at import, so a second process looks there. It starts at once, to add nothing to the wait.
    """
    progress("Contacting the hub", None)
    offline = any(os.environ.get(variable, "").upper() in _TRUE for variable in _OFFLINE_VARIABLES)
    with _started(name, config, home, offline=True) as from_cache:
        outcome = {"unreachable": "offline mode is on"}
        if not offline:
            with _started(name, config, home, offline=False) as from_hub:
                outcome = _outcome(from_hub, progress)
        if "unreachable" in outcome and "unreachable" not in (cached := _outcome(from_cache, progress)):
            return cached
    return outcome


@contextmanager
def _started(name: str, config: str | None, home: Path, offline: bool) -> Iterator[subprocess.Popen[bytes]]:
    script = Path(__file__).with_name("download.py")
    environment = {**os.environ, **_SETTINGS, "HF_HOME": str(home)}
    environment |= dict.fromkeys(_OFFLINE_VARIABLES, "1" if offline else "0")
    with (
        tempfile.TemporaryDirectory() as nowhere,  # `datasets` would take files in the working directory for the data
        subprocess.Popen(
            [sys.executable, "-P", script, name, config or "", str(ANSWER_SECONDS), str(STALL_SECONDS)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=nowhere,
            env=environment,
        ) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


def _outcome(child: subprocess.Popen[bytes], progress: Progress) -> dict[str, Any]:
    for line in child.stdout or ():
        message = json.loads(line)
        if "stage" not in message:
            return message
        progress(message["stage"], message["done"])
    return {"error": f"The download ended with status {child.wait()}. Check that `datasets` is installed."}
