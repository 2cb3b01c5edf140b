"""The real `datasets` code against a mock of the hub on the loopback interface."""

import hashlib
import socket
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filelock import FileLock

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.hub import cache as fetching
from sentilab.backend.hub.cache import HubUnreachable
from sentilab.backend.io.load import load
from sentilab.backend.progress import Cancelled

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


@pytest.fixture(autouse=True)
def repos(hub):
    hub.repos.update(REPOS)


def test_imdb_downloads_once_and_then_needs_no_network(hub, tmp_path, monkeypatch):
    stages = []
    corpus = load(Source("imdb"), lambda stage, done: stages.append(stage))
    assert (corpus.name, corpus.labels) == ("imdb", ("neg", "pos"))
    assert {name: len(split) for name, split in corpus.splits.items()} == {"train": 3, "test": 2, "unlabelled": 1}
    assert corpus.splits["train"].labels.tolist() == [0, 1, 0]
    assert "Contacting the hub" in stages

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
from sentilab.backend.io.load import load, Source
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


def test_a_gated_set_names_the_token(hub):
    hub.gated.add("someone/reviews")
    with pytest.raises(UserError, match=r"gated.*HF_TOKEN"):
        load(Source("someone/reviews", config="films"))


def test_a_name_without_its_owner_is_resolved_or_explained(hub):
    hub.old_names["reviews"] = "someone/reviews"
    assert load(Source("reviews", config="films")).labels == ("None", "pos")
    with pytest.raises(UserError, match="has its owner first"):
        load(Source("nothing"))


def test_a_cancelled_download_leaves_nothing_unfinished(hub, tmp_path):
    hub.in_mid_body = lambda request: request.file == "train.parquet" and hub.closing.wait()

    def cancel(stage, done):
        if len([*(tmp_path / "hf").rglob("*.incomplete")]) == 2:  # the file, and the folder that is made from it
            raise Cancelled

    with pytest.raises(Cancelled):
        load(Source("imdb"), cancel)
    assert not [*(tmp_path / "hf").rglob("*.incomplete")]


def test_a_silent_host_is_given_up_without_the_patience_due_to_a_download(hub, monkeypatch):
    monkeypatch.setattr(fetching, "ANSWER_SECONDS", 0.5)
    monkeypatch.setattr(fetching, "STALL_SECONDS", 1e6)
    hub.before_answer = lambda request: hub.closing.wait()
    with pytest.raises(HubUnreachable, match=r"does not answer.*local copy.*demo"):
        load(Source("imdb"))
    assert hub.requests == ["/"]


@pytest.mark.parametrize(
    ("moment", "path"),
    [("before_answer", "/tree/"), ("before_answer", "train.parquet"), ("in_mid_body", "train.parquet")],
)
def test_a_later_stall_is_given_up(hub, monkeypatch, moment, path):
    monkeypatch.setattr(fetching, "STALL_SECONDS", 2)
    setattr(hub, moment, lambda request: path in request.path and hub.closing.wait())
    with pytest.raises(HubUnreachable, match="does not answer"):
        load(Source("imdb"))
    assert path in hub.requests[-1]

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # what the download left is not taken for the data
    with pytest.raises(HubUnreachable):
        load(Source("imdb"))


def test_the_cache_of_another_program_stands_in_for_a_silent_hub(hub, tmp_path, monkeypatch):
    corpus = load(Source("imdb"))
    next((tmp_path / "hf" / "assets").rglob("*.json")).unlink()
    monkeypatch.setattr(fetching, "ANSWER_SECONDS", 0.5)
    hub.before_answer = lambda request: hub.closing.wait()
    assert load(Source("imdb")).fingerprint() == corpus.fingerprint()


def test_a_slow_first_byte_and_a_slow_link_are_waited_for_and_show_progress(hub, monkeypatch):
    monkeypatch.setattr(fetching, "ANSWER_SECONDS", 1)
    monkeypatch.setattr(fetching, "STALL_SECONDS", 3)
    hub.before_answer = lambda request: (request.command, request.file) == ("GET", "README.md") and time.sleep(1.5)
    hub.in_mid_body = lambda request: request.file == "train.parquet" and time.sleep(1.2)  # three times
    reports = set()
    assert load(Source("imdb"), lambda *report: reports.add(report)).labels == ("neg", "pos")
    shares = {round(done, 2) for stage, done in reports if stage == "Downloading stanfordnlp/imdb" and done}
    assert shares >= {0.25, 0.5, 0.75}


def test_a_rate_limit_is_waited_out(hub, monkeypatch):
    monkeypatch.setattr(fetching, "STALL_SECONDS", 2)
    hub.limited_once = {("HEAD", ""), ("GET", "train.parquet")}
    stages = set()
    assert load(Source("imdb"), lambda stage, done: stages.add(stage)).labels == ("neg", "pos")
    assert not hub.limited_once and "Waiting for the hub's rate limit" in stages


def test_a_lock_on_the_cache_is_waited_for(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "STALL_SECONDS", 2)
    blob = hashlib.sha1(REPOS["stanfordnlp/imdb"]["train.parquet"]).hexdigest()
    lock, waited = FileLock(tmp_path / f"hf/hub/.locks/datasets--stanfordnlp--imdb/{blob}.lock"), []

    def release_late(stage, done):
        if lock.is_locked and hub.requests and hub.requests[-1].endswith("train.parquet"):
            waited.append(time.monotonic())
            if waited[-1] - waited[0] > 3:
                lock.release()

    lock.acquire()
    assert load(Source("imdb"), release_late).labels == ("neg", "pos")
    assert not lock.is_locked


def test_refused_connection(hub, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(HubUnreachable, match="demo"):
            load(Source("imdb"))


def test_a_waiting_download_can_be_cancelled(hub):
    hub.before_answer = lambda request: hub.closing.wait()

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
