"""The process in which `datasets` loads a hub data set: `download.py NAME CONFIG START_TIME`.

It prints JSON lines: `stage` and `done` at least ten times a second, and at last `files`, `unreachable` or `error`.
"""

import json
import logging
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TextIO

ANSWER_SECONDS = 4.0  # of silence before any data flows, counted from the user's request
DOWNLOAD_SECONDS = 30.0  # of silence in mid-download, where patience saves the bytes already fetched


class Pulse(logging.Handler):
    """Hears each answer from the hub and each step of a progress bar."""

    def __init__(self, start: float, out: TextIO) -> None:
        super().__init__()
        self.out = out
        self.stage = "Contacting the hub"
        self.done: float | None = None
        self.deadline = max(start + ANSWER_SECONDS, time.time() + ANSWER_SECONDS / 2)  # Imports can be slow.

    def emit(self, record: logging.LogRecord) -> None:
        if re.search(r"HTTP/[\d.]+\"? [234]\d\d", record.getMessage()):
            self.deadline = max(self.deadline, time.time() + ANSWER_SECONDS)

    def display(self, bar: Any) -> None:
        if bar.unit == "B" and not re.search(r"README|ya?ml|infos\.json", bar.desc) and bar.n:
            self.stage, patience = f"Downloading {bar.desc.rstrip(': ')}", DOWNLOAD_SECONDS
        elif bar.desc.startswith("Generating"):
            self.stage, patience = "Preparing the data", float("inf")
        else:
            return
        self.done = min(bar.n / bar.total, 1) if bar.total else None
        self.deadline = time.time() + patience
        self.report()

    def report(self) -> None:
        print(json.dumps({"stage": self.stage, "done": self.done}) + "\n", end="", file=self.out, flush=True)


def load(name: str, config: str | None) -> dict[str, Any]:
    import datasets

    builder = datasets.load_dataset_builder(name, config)
    if builder.name == "csv" and not datasets.config.HF_HUB_OFFLINE:  # NA, None and null are texts like any other
        builder = datasets.load_dataset_builder(name, config, keep_default_na=False, na_values=[""])
    builder.download_and_prepare()
    splits = builder.as_dataset().items()
    return {"files": {str(split): [file["filename"] for file in rows.cache_files] for split, rows in splits}}


def run(name: str, config: str | None, start: float, out: TextIO) -> dict[str, Any]:
    import datasets
    import huggingface_hub
    from tqdm import tqdm

    pulse = Pulse(start, out)
    for client in map(logging.getLogger, ("httpx", "httpx2", "urllib3")):
        client.setLevel(logging.DEBUG)
        client.addHandler(pulse)
    tqdm.display = lambda bar, *args, **kwargs: pulse.display(bar)
    huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE = 1 << 16  # By default, a bar moves only every 10 MB.
    datasets.config.USE_PARQUET_EXPORT = False  # That asks a second server, which mirrors do not have.

    reason = "offline mode is on"
    if not datasets.config.HF_HUB_OFFLINE:
        job = ThreadPoolExecutor(1).submit(load, name, config)
        while not wait([job], 0.1).done and time.time() < pulse.deadline:
            pulse.report()
        if not job.done():
            reason = "it does not answer"
        elif (error := job.exception()) is None:
            return job.result()
        elif is_network_fault(error):
            reason = "the connection failed"
        else:
            return {"error": explain(error)}

    datasets.config.HF_HUB_OFFLINE = True  # Another program may have left the data set in the cache.
    try:
        return load(name, config)
    except ValueError as error:
        return {"error": explain(error)}
    except OSError:
        return {"unreachable": reason}


def is_network_fault(error: BaseException | None) -> bool:
    """Judged by name, since the HTTP client differs between versions of the hub's library."""
    while error:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        status = getattr(getattr(error, "response", None), "status_code", 0)
        if kinds & {"ConnectionError", "TimeoutError", "TransportError", "Timeout"} or status >= 500:
            return True
        error = error.__cause__
    return False


def explain(error: BaseException) -> str:
    message = " ".join(str(error).partition("Example of usage")[0].split())[:1000]
    remedy = "Choose one with --config." if "config" in message.lower() else "Check the name, or give a local path."
    return f"{message.rstrip('.')}. {remedy}"


if __name__ == "__main__":
    out, sys.stdout = sys.stdout, sys.stderr  # Nothing that a library prints may come between our lines.
    try:
        print(json.dumps(run(sys.argv[1], sys.argv[2] or None, float(sys.argv[3]), out)), file=out, flush=True)
    except Exception as failure:
        print(json.dumps({"error": explain(failure)}), file=out, flush=True)
    finally:
        os._exit(0)  # without waiting for a stalled thread
