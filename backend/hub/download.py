"""The process that downloads from the hub: `download.py data|model NAME VARIANT STALL_SECONDS ANSWER_SECONDS`.

It prints JSON lines: `stage` and `done` ten times a second, and at last `files`, `unreachable` or `error`.
"""

import json
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import huggingface_hub

Outcome = dict[str, Any]
SILENT: Outcome = {"unreachable": "it does not answer"}
UNFINISHED: Outcome = {"unreachable": "its download was not finished"}
MODEL_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", "*/model.safetensors"]  # no pickle, and no code
NAME_REMEDY = "Check the name, set HF_TOKEN if it is private, or give a local path."
OTHER_FORMATS = ["onnx/*", "openvino/*", "coreml/*"]


class Exchange:
    """A request, and its response once that begins. Their types differ between versions of the hub's library."""

    def __init__(self) -> None:
        self.response: Any = None
        self._received, self._heard = 0, time.monotonic()

    def begin(self, response: Any) -> None:
        self.response, self._heard = response, time.monotonic()

    @property
    def is_open(self) -> bool:
        return self.response is None or not self.response.is_closed

    def silent_seconds(self) -> float:
        if self.response is not None and self.response.num_bytes_downloaded > self._received:
            self._received, self._heard = self.response.num_bytes_downloaded, time.monotonic()
        return time.monotonic() - self._heard


class Traffic:
    """Follows the hub's HTTP client through its event hooks.

    The files on disk would not do: they grow by 10 MB at a time, so a slow link would look like a stalled one.
    """

    def __init__(self) -> None:
        self._latest: dict[int, Exchange] = {}  # of each thread
        usual = huggingface_hub.get_session()
        hooks = {
            "request": [*usual.event_hooks["request"], self._on_request],
            "response": [*usual.event_hooks["response"], self._on_response],
        }
        huggingface_hub.set_client_factory(lambda: type(usual)(event_hooks=hooks, follow_redirects=True, timeout=None))

    def _on_request(self, request: Any) -> None:
        self._latest[threading.get_ident()] = Exchange()

    def _on_response(self, response: Any) -> None:
        self._latest[threading.get_ident()].begin(response)

    def open_exchanges(self) -> list[Exchange]:
        return [exchange for exchange in self._latest.copy().values() if exchange.is_open]

    def silent_seconds(self) -> float:
        """The longest that a request has now gone without a byte. A wait for a lock or a retry is no request."""
        return max((exchange.silent_seconds() for exchange in self.open_exchanges()), default=0)

    def done(self) -> float | None:
        """The share that has come of the files now under way."""
        responses = [exchange.response for exchange in self.open_exchanges() if exchange.response is not None]
        size = sum(int(response.headers.get("Content-Length", 0)) for response in responses)
        return min(1, sum(response.num_bytes_downloaded for response in responses) / size) if size else None

    def is_rate_limited(self) -> bool:
        responses = (exchange.response for exchange in self._latest.copy().values())
        return any(response is not None and response.status_code == 429 for response in responses)


class Leftovers:
    """This process's unfinished files. The libraries remove them in `finally`, which a stalled thread never reaches."""

    def __init__(self) -> None:
        self._paths: set[Path] = set()
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.mkdir") and str(arguments[0]).endswith(".incomplete"):
            self._paths.add(Path(arguments[0]).absolute())

    def remove(self) -> None:
        for path in self._paths.copy():
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


class Download:
    def __init__(self, kind: str, name: str, variant: str | None, out: TextIO) -> None:
        self._name, self._variant, self._out = name, variant, out
        self._load = {"data": self._load_data, "model": self._load_model}[kind]
        self._traffic = Traffic()
        self._title = ""  # of the download, once it is known what to fetch

    def run(self, answer_seconds: float, stall_seconds: float) -> Outcome:
        if not huggingface_hub.constants.HF_HUB_OFFLINE:
            probe = self._watch(probe_hub, answer_seconds)
            if not probe.done():
                return SILENT
            probe.result()
        job = self._watch(self._load, stall_seconds)
        return job.result() if job.done() else SILENT

    def _watch(self, work: Callable[[], Any], patience: float) -> Future[Any]:
        """Report until the work is done, or one of its requests has been silent for too long."""
        job = ThreadPoolExecutor(1).submit(work)
        while not wait([job], 0.1).done and self._traffic.silent_seconds() < patience:
            stage, done = self._progress()
            print(json.dumps({"stage": stage, "done": done}), file=self._out, flush=True)
        return job

    def _progress(self) -> tuple[str, float | None]:
        if self._traffic.is_rate_limited():
            return "Waiting for the hub's rate limit", None
        if not self._title:
            return "Contacting the hub", None
        if self._traffic.open_exchanges():
            return f"Downloading {self._title}", self._traffic.done()
        return "Preparing the files", None

    def _load_data(self) -> Outcome:
        import datasets

        datasets.config.USE_PARQUET_EXPORT = False  # That asks a second server, which mirrors do not have.
        self._name = self._name if "/" in self._name else full_name(self._name)
        if "/" not in self._name:
            return {"error": "A hub name has its owner first, as in fancyzhx/ag_news. Copy it from the set's page."}
        builder = datasets.load_dataset_builder(self._name, self._variant)
        if builder.name == "csv" and not datasets.config.HF_HUB_OFFLINE:  # NA, None and null are texts like any other
            builder = datasets.load_dataset_builder(self._name, self._variant, keep_default_na=False, na_values=[""])
        self._title = self._name
        builder.download_and_prepare()
        splits = builder.as_dataset().items()
        return {"files": {str(split): [file["filename"] for file in rows.cache_files] for split, rows in splits}}

    def _load_model(self) -> Outcome:
        fetch = partial(
            huggingface_hub.snapshot_download, self._name, revision=self._variant,
            allow_patterns=MODEL_FILES, ignore_patterns=OTHER_FORMATS,
        )  # fmt: skip
        if not huggingface_hub.constants.HF_HUB_OFFLINE:
            megabytes = sum(file.file_size for file in fetch(dry_run=True) if file.will_download) / 1e6
            self._title = f"{self._name.rpartition('/')[2]}, {megabytes:,.0f} MB"
        folder = Path(fetch())
        weights = [*map(str, folder.glob("*.safetensors"))]
        if not weights and huggingface_hub.constants.HF_HUB_OFFLINE:
            return UNFINISHED
        return {"files": {"config": [str(folder / "config.json")], "weights": weights}}


def full_name(bare: str) -> str:
    """The hub redirects the old names that have no owner, such as ag_news."""
    if huggingface_hub.constants.HF_HUB_OFFLINE:
        return bare
    response = huggingface_hub.get_session().get(f"{huggingface_hub.constants.ENDPOINT}/api/datasets/{bare}")
    return response.json().get("id", bare) if response.status_code == 200 else bare


def probe_hub() -> None:
    """Any answer will do, an error status too: it shows that the host can be reached."""
    huggingface_hub.get_session().head(huggingface_hub.constants.ENDPOINT, follow_redirects=False)


def is_network_fault(error: BaseException | None) -> bool:
    """Judged by name, since the HTTP client differs between versions of the hub's library."""
    while error:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        status = getattr(getattr(error, "response", None), "status_code", 0)
        if kinds & {"ConnectionError", "TimeoutError", "TransportError", "LocalEntryNotFoundError"} or status >= 500:
            return True
        error = error.__cause__
    return False


def failure(error: Exception) -> Outcome:
    if is_network_fault(error):
        return {"unreachable": "the connection failed"}
    if huggingface_hub.constants.HF_HUB_OFFLINE and isinstance(error, FileNotFoundError):
        return UNFINISHED  # `datasets` takes an unfinished download's folder for a whole one
    return {"error": explain(error)}


def explain(error: BaseException) -> str:
    if any(isinstance(e, huggingface_hub.errors.GatedRepoError) for e in (error, error.__cause__)):
        return "It is gated. Ask for access on its page on the hub, and set HF_TOKEN to your access token."
    if any(isinstance(e, huggingface_hub.errors.RepositoryNotFoundError) for e in (error, error.__cause__)):
        return "The hub has no model of that name that you may read. Check the name, or set HF_TOKEN."
    message = " ".join(str(error).partition("Example of usage")[0].split())[:1000]
    remedy = "Choose one with --config." if "config" in message.lower() else NAME_REMEDY
    return f"{message.rstrip('.')}. {remedy}"


def main(kind: str, name: str, variant: str, stall_seconds: str, answer_seconds: str) -> None:
    out, sys.stdout = sys.stdout, sys.stderr  # Nothing that a library prints may come between our lines.
    try:
        outcome = Download(kind, name, variant or None, out).run(float(answer_seconds), float(stall_seconds))
    except Exception as error:
        outcome = failure(error)
    print(json.dumps(outcome), file=out, flush=True)


if __name__ == "__main__":
    leftovers = Leftovers()
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        main(*sys.argv[1:])
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        leftovers.remove()
        os._exit(0)  # without waiting for a stalled thread
