"""Hub data sets, as the Arrow files in the cache of `datasets`.

`datasets` works in a process of its own (download.py). A stalled request can then be given up or cancelled, and its
settings, progress bars and locks stay out of the app. We note which files it made, and open them directly from then on.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

from backend.data.errors import HubUnreachable
from backend.errors import UserError
from backend.progress import Progress

_SETTINGS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_HUB_DISABLE_XET": "1",  # Plain downloads report their progress steadily, so a stall shows.
    "HF_HUB_DISABLE_PROGRESS_BARS": "0",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "0",
    "TQDM_POSITION": "-1",  # bars even without a terminal
}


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
    progress("Contacting the hub", None)
    command = [sys.executable, "-P", str(Path(__file__).with_name("download.py")), name, config or "", str(time.time())]
    with (
        tempfile.TemporaryDirectory() as nowhere,  # `datasets` would take files in the working directory for the data
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=nowhere,
            env={**os.environ, **_SETTINGS, "HF_HOME": str(home)},
        ) as child,
    ):
        try:
            for line in child.stdout or ():
                message = json.loads(line)
                if "stage" not in message:
                    return message
                progress(message["stage"], message["done"])
            return {"error": f"The download ended with status {child.wait()}. Check that `datasets` is installed."}
        finally:
            child.kill()
