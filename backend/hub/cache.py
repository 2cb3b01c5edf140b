"""The files of hub data sets and models, in the hub's own cache.

A download has a process of its own (download.py). A stalled request can then be given up or cancelled, and the
libraries' settings, progress bars and locks stay out of the app. Its files are noted, and opened directly afterwards.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress

ANSWER_SECONDS = 4.0  # for the first sign that the host is there
STALL_SECONDS = 30.0  # for each later byte
_SETTINGS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_HUB_DISABLE_XET": "1",  # Xet bypasses the HTTP client, in which progress and stalls show.
}
_OFFLINE_VARIABLES = ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "TRANSFORMERS_OFFLINE")
_TRUE = ("1", "ON", "YES", "TRUE")


class Request(NamedTuple):
    kind: str  # "data" or "model"
    name: str
    variant: str  # a data set's configuration, or a model's revision
    stall_seconds: float


class HubUnreachable(UserError):
    """Something is not in the cache, and the hub does not answer."""


def assets() -> Path:
    """Our own folder in the hub's cache."""
    return _home() / "assets" / "sentilab"


def data_set(name: str, config: str | None, progress: Progress) -> dict[str, list[Path]]:
    """The Arrow files of each split."""
    request = Request("data", name, config or "", STALL_SECONDS)
    remedy = "Give the path of a local copy instead, or try `demo`, a small built-in set."
    return _fetch(request, assets(), remedy, progress)


def model(name: str, progress: Progress, may_download: bool = True) -> Path:
    """The folder of `owner/model` or `owner/model@revision`. It is named after its commit."""
    repository, _, revision = name.partition("@")
    asked = os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT", "")  # a mirror may first have to fetch large weights itself
    request = Request("model", repository, revision, max(STALL_SECONDS, int(asked) if asked.isdigit() else 0))
    remedy = "Download it on another computer, and give the path of its folder."
    return _fetch(request, assets() / "models", remedy, progress, may_download)["config"][0].parent


def _home() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    return Path(os.environ.get("HF_HOME") or default).expanduser().resolve()


def _fetch(
    request: Request, records: Path, remedy: str, progress: Progress, may_download: bool = True
) -> dict[str, list[Path]]:
    name, record = request.name, records / quote(f"{request.name}@{request.variant}.json", safe="@")
    try:
        files = _paths(json.loads(record.read_bytes()))
        if all(path.is_file() for paths in files.values() for path in paths):
            return files
    except (OSError, ValueError):
        pass  # not fetched before

    if not may_download:
        raise UserError(f"{name} is not on this computer.")
    outcome = _download(request, progress)
    if "unreachable" in outcome:
        raise HubUnreachable(
            f"{name} is not on this computer, and the Hugging Face hub cannot be reached ({outcome['unreachable']}). "
            + remedy
        )
    if "files" not in outcome:
        raise UserError(f"{name} is not a file or folder, and cannot be loaded from the hub. {outcome['error']}")
    if os.access(_home(), os.W_OK):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(outcome["files"]))
    return _paths(outcome["files"])


def _paths(files: dict[str, list[str]]) -> dict[str, list[Path]]:
    return {split: [*map(Path, paths)] for split, paths in files.items()}


def _download(request: Request, progress: Progress) -> dict[str, Any]:
    """Where the hub fails, another program may have left the files in the cache.

    Offline mode is fixed at import, so a second process looks there. It starts at once, to add nothing to the wait.
    """
    progress("Contacting the hub", None)
    offline = any(os.environ.get(variable, "").upper() in _TRUE for variable in _OFFLINE_VARIABLES)
    with _started(request, offline=True) as from_cache:
        outcome = {"unreachable": "offline mode is on"}
        if not offline:
            with _started(request, offline=False) as from_hub:
                outcome = _outcome(from_hub, progress)
        if "unreachable" in outcome and "unreachable" not in (cached := _outcome(from_cache, progress)):
            return cached if offline or "files" in cached else outcome
    return outcome


@contextmanager
def _started(request: Request, offline: bool) -> Iterator[subprocess.Popen[bytes]]:
    script = Path(__file__).with_name("download.py")
    environment = {**os.environ, **_SETTINGS, "HF_HOME": str(_home())}
    # Above our own patience, or the library's retries would draw a stall out.
    environment |= dict.fromkeys(
        ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"), f"{30 + request.stall_seconds:.0f}"
    )
    environment |= dict.fromkeys(_OFFLINE_VARIABLES, "1" if offline else "0")
    with (
        tempfile.TemporaryDirectory() as nowhere,  # `datasets` would take files in the working directory for the data
        subprocess.Popen(
            [sys.executable, "-P", script, *map(str, request), str(ANSWER_SECONDS)],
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
            child.terminate()  # it removes what it has not finished
            with suppress(subprocess.TimeoutExpired):
                child.wait(5)
            child.kill()


def _outcome(child: subprocess.Popen[bytes], progress: Progress) -> dict[str, Any]:
    for line in child.stdout or ():
        message = json.loads(line)
        if "stage" not in message:
            return message
        progress(message["stage"], message["done"])
    return {"error": f"The download ended with status {child.wait()}. Check that `datasets` is installed."}
