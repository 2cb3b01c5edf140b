"""Damaged files and crashes are told, and never give a wrong answer."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sentilab
from sentilab.backend.errors import UserError
from sentilab.backend.models import storage
from sentilab.backend.models.estimator import Estimator
from sentilab.backend.runs import saved, store
from sentilab.backend.runs.run import CHECKPOINT, MODEL, ROWS, SCORES, TRACEBACK
from tests.commands import refusal, run_json

FORMAT_1 = Path(__file__).with_name("stored") / "1"


@pytest.fixture(params=[1, 2])
def run(request):
    if request.param == 1:
        return store.find(shutil.copytree(FORMAT_1 / "ngram", store.runs_folder() / "ngram"))
    return store.find(sentilab.train("demo", name="ngram").name)


@pytest.mark.parametrize("file", [MODEL, SCORES, "run.json", "result.json", "data.json"])
@pytest.mark.parametrize("share", [0, 0.1, 0.95])
def test_a_file_cut_short_lists_as_damaged(run, file, share):
    os.truncate(run.folder / file, int((run.folder / file).stat().st_size * share))
    assert store.find("ngram").state().status == "damaged"
    with pytest.raises(UserError, match=f"damaged: {file}"):
        sentilab.load("ngram")


@pytest.mark.parametrize("file", [MODEL, SCORES, ROWS])
def test_overwritten_bytes_are_noticed(file):
    path = sentilab.train("demo", name="ngram").folder / file
    before = path.stat()
    path.write_bytes(path.read_bytes()[:-8] + b"\x01" * 8)
    assert [(found["status"], "checksum" in found["message"]) for found in run_json("runs")] == [("damaged", True)]
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # as if the disk had done it
    with pytest.raises(ValueError, match="checksum"):
        saved.read(store.find("ngram"), file)


def test_a_result_that_was_edited_hides_no_other_run(run):
    (run.folder / "result.json").write_text(json.dumps(run.json("result.json") | {"test_accuracy": "high"}))
    assert [found["status"] for found in run_json("runs")] == ["damaged"]


def test_weights_that_are_not_numbers_give_no_answer(run):
    arrays, about = saved.read(run, MODEL)
    storage.write(run.folder / MODEL, {**arrays, "weights": arrays["weights"] * np.nan}, about)
    assert "damaged" in refusal("predict", "ngram", "good", "--json")


def test_a_damaged_checkpoint_is_refused_with_a_way_on():
    run = store.find(shutil.copytree(FORMAT_1 / "unfinished" / "ngram", store.runs_folder() / "ngram"))
    saved.save_checkpoint(run, *saved.load_checkpoint(run))
    (run.folder / CHECKPOINT).write_bytes((run.folder / CHECKPOINT).read_bytes()[:-8] + b"\x01" * 8)
    assert "Delete that file" in refusal("resume", "ngram")
    (run.folder / CHECKPOINT).unlink()
    assert run_json("resume", "ngram")["test_accuracy"] > 0.5


def test_a_crash_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(Estimator, "fit", lambda *arguments, **options: 1 / 0)
    with pytest.raises(UserError, match=TRACEBACK):
        sentilab.train("demo", name="crashed")
    assert "carry_out" in (store.find("crashed").folder / TRACEBACK).read_text()


def test_so_does_a_crash_of_the_whole_process():
    script = "import os, sentilab.backend.models.linear.ngram as ngram; ngram.fit = lambda *_: os.abort()\n"
    script += "from sentilab.tui.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "train", "demo", "--name", "crashed"], capture_output=True)
    assert done.returncode == -signal.SIGABRT
    assert TRACEBACK in store.find("crashed").state().message
    assert "carry_out" in (store.find("crashed").folder / TRACEBACK).read_text()
    assert not Path(run_json("train", "demo")["folder"], TRACEBACK).exists()


def test_a_second_ctrl_c_leaves_a_python_program_alive():
    script = """
import os, signal, threading, time, sentilab
from sentilab.backend.models.linear import ngram
train, caught = ngram.fit, threading.Event()
def stuck(*arguments):
    while not caught.wait(0.1):
        os.kill(os.getpid(), signal.SIGINT) if signal.getsignal(signal.SIGINT) != signal.default_int_handler else None
    return train(*arguments)
ngram.fit = stuck
try:
    sentilab.train("demo", name="twice")
except KeyboardInterrupt:
    caught.set()
    print("alive")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "alive\n"
    assert store.find("twice").state().status == "interrupted"
