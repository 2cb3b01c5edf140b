"""The real `datasets` code against a mock of the hub on the loopback interface."""

import hashlib
import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from backend.data.errors import HubUnreachable
from backend.data.load import load
from backend.data.source import Source
from backend.errors import UserError
from backend.progress import Cancelled

COMMIT = "a" * 40
IMDB_CARD = b"""---
configs:
- config_name: plain_text
  data_files:
  - {split: train, path: train.parquet}
  - {split: test, path: test.parquet}
  - {split: unsupervised, path: unsupervised.parquet}
dataset_info:
  config_name: plain_text
  features:
  - {name: text, dtype: string}
  - {name: label, dtype: {class_label: {names: {'0': neg, '1': pos}}}}
---
"""
TWO_CONFIGS_CARD = b"""---
configs:
- {config_name: films, data_files: films.csv}
- {config_name: books, data_files: books.csv}
---
"""


def parquet(texts, labels):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"text": texts, "label": labels}), sink)
    return sink.getvalue().to_pybytes()


REPOS = {
    "stanfordnlp/imdb": {
        "README.md": IMDB_CARD,
        "train.parquet": parquet(["awful", "great", "dull"], [0, 1, 0]),
        "test.parquet": parquet(["fine", "poor"], [1, 0]),
        "unsupervised.parquet": parquet(["a film"], [-1]),
    },
    "someone/reviews": {
        "README.md": TWO_CONFIGS_CARD,
        "films.csv": b"text,label\nNA,None\ngood,pos\n",
        "books.csv": b"text,label\nlong,neg\nshort,pos\n",
    },
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(path)
        if self.server.stall_at in path:
            self.server.closing.wait()
            return
        _, owner, name, *rest = path.removeprefix("/api").strip("/").split("/") + [""] * 3
        files = REPOS.get(f"{owner}/{name}")
        listing = [{"type": "file", "path": p, "size": len(data), "oid": "0"} for p, data in (files or {}).items()]
        if files is None:
            self.answer(b"", 404, "RepoNotFound")
        elif rest[0] == "resolve" and rest[2] in files:
            self.answer(files[rest[2]])
        elif rest[0] == "resolve" or (rest[0] == "tree" and rest[2]):
            self.answer(b"", 404, "EntryNotFound")
        elif rest[0] == "tree":
            self.answer(json.dumps(listing).encode())
        elif rest[0] == "paths-info":
            asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
            self.answer(json.dumps([entry for entry in listing if entry["path"] in asked]).encode())
        else:
            self.answer(json.dumps({"id": f"{owner}/{name}", "sha": COMMIT}).encode())

    do_HEAD = do_POST = do_GET

    def answer(self, body, status=200, code=""):
        self.send_response(status)
        etag = f'"{hashlib.sha1(body).hexdigest()}"'
        for header in {
            "Content-Length": len(body),
            "ETag": etag,
            "X-Repo-Commit": COMMIT,
            "X-Error-Code": code,
        }.items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.stall_at, server.closing = [], "never", threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_DATASETS_CACHE", "HF_HUB_CACHE", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def test_imdb_downloads_once_and_then_needs_no_network(hub, tmp_path, monkeypatch):
    stages = []
    corpus = load(Source("imdb"), lambda stage, done: stages.append(stage))
    assert (corpus.name, corpus.labels) == ("imdb", ("neg", "pos"))
    assert {name: len(split) for name, split in corpus.splits.items()} == {"train": 3, "test": 2, "unlabelled": 1}
    assert corpus.splits["train"].labels.tolist() == [0, 1, 0]
    assert "Contacting the hub" in stages and any(stage.startswith("Downloading") for stage in stages)

    hub.requests.clear()
    assert load(Source("imdb")).fingerprint() == corpus.fingerprint()

    # The same from a cache that another program filled.
    next((tmp_path / "hf" / "assets").rglob("*.json")).unlink()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert load(Source("imdb")).fingerprint() == corpus.fingerprint()
    assert hub.requests == []


def test_loads_under_spawn_without_a_real_stderr(hub):
    script = """
import io, multiprocessing, sys
multiprocessing.set_start_method("spawn")
class Captured(io.StringIO):
    def fileno(self): return -1
sys.stderr = Captured()
from backend.data.load import load, Source
print(load(Source("imdb")).labels, repr(sys.stderr.getvalue()))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (result.stdout, result.stderr) == ("('neg', 'pos') ''\n", "")


def test_configuration_is_asked_for_and_na_stays_text(hub):
    with pytest.raises(UserError, match=r"films.*books.*--config"):
        load(Source("someone/reviews"))
    corpus = load(Source("someone/reviews", config="films"))
    assert corpus.labels == ("None", "pos")
    assert corpus.splits["train"].texts.to_pylist() == ["NA", "good"]


def test_unknown_name_is_not_blamed_on_the_network(hub):
    with pytest.raises(UserError, match="doesn't exist") as caught:
        load(Source("someone/nothing"))
    assert not isinstance(caught.value, HubUnreachable)


@pytest.mark.parametrize("stall_at", ["/", "/tree/", "train.parquet"])
def test_stalling_hub_is_given_up(hub, stall_at):
    hub.stall_at = stall_at
    with pytest.raises(HubUnreachable, match=r"does not answer.*local copy.*demo"):
        load(Source("imdb"))


def test_refused_connection(hub, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(HubUnreachable, match="demo"):
            load(Source("imdb"))


def test_a_waiting_download_can_be_cancelled(hub):
    hub.stall_at = "/"

    def cancel(stage, done):
        if hub.requests:
            raise Cancelled

    with pytest.raises(Cancelled):
        load(Source("imdb"), cancel)


@pytest.mark.parametrize("name", ["reviews.csv", "./reviews", "no such/thing", ""])
def test_a_mistyped_path_does_not_go_to_the_hub(hub, name):
    with pytest.raises(UserError, match="no file or folder"):
        load(Source(name))
    assert hub.requests == []
