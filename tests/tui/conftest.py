import csv
import shutil
import threading

import pytest

import sentilab
from sentilab.backend.runs import store
from tests.tui.pilots import NASTY


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


@pytest.fixture(autouse=True)
def preselected_model(request, monkeypatch):
    """The Train screen starts with the quickest model, unless a test is marked `as_shipped`."""
    if not request.node.get_closest_marker("as_shipped"):
        monkeypatch.setattr("sentilab.tui.screens.train.form.PRESELECTED", "ngram")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder of runs: `ngram` and `lstm` on the demo, and `many` with 77 labels, some of which get confused."""
    folder = tmp_path_factory.mktemp("trained")
    rows = [(f"ask{n} thing{i}", f"a_long_name_for_topic_{n:02}") for n in range(76) for i in range(10)]
    rows += [(f"ask{n} thing{10 + n}", f"a_long_name_for_topic_{(76, 3)[n % 2]:02}") for n in range(20, 40)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTILAB_HOME", str(folder))
        sentilab.train(write_rows(folder / "many.csv", rows), name="many")
        sentilab.train("demo", model="lstm", name="lstm", epochs=2, device="cpu")
        sentilab.train("demo", name="ngram")
    return folder / "runs"


@pytest.fixture
def runs(trained, home):
    """This test's own copies of those runs, by name. `ngram` is the newest."""
    shutil.copytree(trained, home / "runs")
    return {run.name: run for run in store.all_runs()}


@pytest.fixture
def release():
    """An event for a thread to wait on. It is set when the test ends, so that a failure strands no thread."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def nasty_run(tmp_path):
    """A run whose labels and texts look like markup and escape codes, in several scripts, with some wrong labels."""
    good, bad = "好吃 جميل 😀", "难吃 سيء 😡"
    rows = [
        (f"{NASTY} {(good, bad)[i % 2]} n{i}", ("[/b]\x1b[1m", "[SPOILER]")[(i + (i % 7 == 0)) % 2]) for i in range(200)
    ]
    return store.find(sentilab.train(write_rows(tmp_path / "nasty.csv", rows), name="nasty").name)
