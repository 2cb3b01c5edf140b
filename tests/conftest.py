import hashlib
import json
import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import HealthCheck, settings

os.environ["HF_HUB_OFFLINE"] = "1"
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from tests.gpus import GPU

        if not GPU:
            pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test keeps its runs in a folder of its own."""
    monkeypatch.setenv("SENTILAB_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session", autouse=True)
def hub_cache(tmp_path_factory):
    """No test sees the user's own models. This gives the folder that has them."""
    own = os.environ.get("HF_HOME")
    os.environ["HF_HOME"] = str(tmp_path_factory.mktemp("hf"))
    os.environ.pop("HF_HUB_CACHE", None)
    return own


@pytest.fixture
def real_encoders(hub_cache, monkeypatch):
    """The real hub, and the user's cache of it."""
    if not os.environ.get("SENTILAB_TEST_ENCODERS"):
        pytest.skip("set SENTILAB_TEST_ENCODERS=1 to download and test real encoders")
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_HOME", hub_cache) if hub_cache else monkeypatch.delenv("HF_HOME")


@pytest.fixture
def own_precision():
    """A caller's settings, under which torch's older flag for TF32 raises."""
    import torch

    torch.backends.cudnn.conv.fp32_precision = "ieee"
    yield
    torch.backends.cudnn.allow_tf32 = True


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny encoder."""
    from tests.encoders import tiny_encoder

    return str(tiny_encoder(tmp_path_factory.mktemp("encoder")))


@pytest.fixture(scope="session")
def ready_classifier(tmp_path_factory):
    from tests.encoders import tiny_classifier

    return str(tiny_classifier(tmp_path_factory.mktemp("classifier")))


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SENTILAB_TEST_DATA"):
        pytest.skip("set SENTILAB_TEST_DATA to the folder of public data sets")
    return Path(os.environ["SENTILAB_TEST_DATA"]).resolve()


class Hub(ThreadingHTTPServer):
    """A mock of the Hugging Face hub on the loopback interface."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubRequest)
        self.repos = {}  # {name: {file: content}}
        self.requests = []  # their paths
        self.gated, self.old_names = set(), {}  # repos that need a token; {bare name: full name}
        self.limited_once = set()  # (method, file) to answer with status 429
        self.before_answer = self.in_mid_body = lambda request: None  # for a test to delay or stall
        self.closing = threading.Event()


class HubRequest(BaseHTTPRequestHandler):
    COMMIT = "a" * 40

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        steps = path.removeprefix("/api").removeprefix("/datasets").removeprefix("/models").strip("/").split("/", 4)
        owner, name, verb, _, self.file, *_ = steps + [""] * 5
        self.server.requests.append(path)
        self.server.before_answer(self)
        files = self.server.repos.get(f"{owner}/{name}")
        listing = [{"type": "file", "path": p, "size": len(data), "oid": "0"} for p, data in (files or {}).items()]
        if (self.command, self.file) in self.server.limited_once:
            self.server.limited_once.remove((self.command, self.file))
            self.answer(b"", 429, {"Retry-After": 2})
        elif owner in self.server.old_names and not name:
            self.answer(b"", 307, {"Location": f"/api/datasets/{self.server.old_names[owner]}"})
        elif f"{owner}/{name}" in self.server.gated and verb == "resolve":
            self.answer(b"", 401, {"X-Error-Code": "GatedRepo"})
        elif files is None:
            self.answer(b"", 404, {"X-Error-Code": "RepoNotFound"})
        elif verb == "resolve" and self.file in files:
            self.answer(files[self.file])
        elif verb == "resolve" or (verb == "tree" and self.file):
            self.answer(b"", 404, {"X-Error-Code": "EntryNotFound"})
        elif verb == "tree":
            self.answer(json.dumps(listing).encode())
        elif verb == "paths-info":
            asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
            self.answer(json.dumps([entry for entry in listing if entry["path"] in asked]).encode())
        else:
            self.answer(json.dumps({"id": f"{owner}/{name}", "sha": self.COMMIT}).encode())

    do_HEAD = do_POST = do_GET

    def answer(self, body, status=200, headers=None):
        """The body goes out in quarters."""
        etag = f'"{hashlib.sha1(body).hexdigest()}"'
        headers = {"Content-Length": len(body), "ETag": etag, "X-Repo-Commit": self.COMMIT, **(headers or {})}
        with suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            if self.command != "HEAD":
                for start, end in pairwise(len(body) * quarter // 4 for quarter in range(5)):
                    if start:
                        self.server.in_mid_body(self)
                    self.wfile.write(body[start:end])

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty `Hub`, in the real one's place for this test and the commands that it runs."""
    server = Hub()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_DATASETS_CACHE", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()
