"""`finetune` in several real processes, over gloo on the loopback interface."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch

import sentilab
from sentilab.backend import devices
from sentilab.backend.errors import ProcessLost
from sentilab.backend.models.encoder.runners import TeamRunner
from sentilab.backend.models.neural.replica import Replica
from sentilab.backend.models.neural.trainer import Trainer
from sentilab.backend.progress import silent
from sentilab.backend.runs import saved, store
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import CHECKPOINT
from sentilab.backend.training import thread
from sentilab.backend.training.helpers import local_team
from sentilab.backend.training.placement import Placement
from tests.commands import run_json
from tests.corpora import DEMO, fitted
from tests.processes import held, named, reached, status_becomes

SETTINGS = {"epochs": 3, "patience": 0, "calibrate": False, "precision": "float32"}


def finetune(encoder, name):
    flags = ["--epochs", 3, "--patience", 0, "--no-calibrate", "--precision", "float32", "--device", "cpu"]
    return ["train", "demo", "--model", "finetune", "--encoder", encoder, "--name", name, *flags]


@contextmanager
def torchrun(processes, *arguments, hold_at=None):
    """With `hold_at`, as `held` runs the command."""
    program = ["--no-python", sys.executable, *held(hold_at, checkpoint_seconds=1e9)] if hold_at else ["-m", "sentilab"]
    options = ["--nproc-per-node", processes, "--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        *options,
        "--local-addr",
        "127.0.0.1",
        *program,
        *arguments,
    ]
    with psutil.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as agent:
        try:
            yield agent
        finally:
            for process in [*agent.children(), agent] if agent.poll() is None else []:
                process.kill()


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")


@pytest.fixture(autouse=True)
def in_float32(monkeypatch, tmp_path):
    """bfloat16 rounds a share of a batch differently. This reaches the other processes too."""
    (tmp_path / "sitecustomize.py").write_text("from sentilab.backend import cpus\ncpus.has_bf16 = lambda: False\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr("sentilab.backend.models.encoder.tunable.has_bf16", lambda: False)


def probabilities(name):
    return sentilab.load(name).predict_proba(DEMO.test.texts.to_pylist())


def test_two_processes_have_the_gradients_and_the_scores_of_one(encoder, monkeypatch):
    def recorded(team, size):
        gradients, points = [], []

        def update(self, found, rate, update=Replica.update):
            gradients.append(torch.cat([gradient.flatten() for gradient in found]))
            update(self, found, rate)

        with monkeypatch.context() as patch:
            patch.setattr(Replica, "update", update)
            patch.setattr("sentilab.backend.models.neural.trainer._schedule", lambda *_: 0.0)
            patch.setattr("sentilab.backend.models.neural.trainer.SECONDS_BETWEEN_POINTS", 1e9)
            patch.setattr(Trainer, "_log", lambda self, split, *figures: points.append(figures))
            texts, y = DEMO.train.texts.to_pylist(), DEMO.train.labels
            rows = np.random.default_rng(0).permutation(len(y))
            train, validation = (([texts[row] for row in some], y[some]) for some in (rows[:23], rows[23:170]))
            changes = {**SETTINGS, "epochs": 1, "batch": size, "encoder": encoder, "class_weights": True}
            model = fitted("finetune", train, validation, team=team, **changes).classifier
        return torch.stack(gradients), points, model

    with local_team(["cpu", "cpu"], silent) as team:
        for size in (5, 1):  # uneven shares, and an empty one
            (shared, shared_points, model), (alone, points, _) = recorded(team, size), recorded(None, size)
            assert alone.abs().amax(1).min() > 0.01
            torch.testing.assert_close(shared, alone, rtol=1e-3, atol=2e-4)
            np.testing.assert_allclose(shared_points, points, atol=1e-4)

        encoder, texts = model.model.encoder, DEMO.test.texts.to_pylist()[:67]
        assert isinstance(encoder.runner, TeamRunner)
        read, run = [], type(encoder).run
        expected = replace(encoder, runner=None).encode(texts).vectors
        monkeypatch.setattr(type(encoder), "run", lambda self, ids: read.append(ids) or run(self, ids))
        assert (encoder.encode(texts).vectors == expected).all()
        assert len(read) == 34

        [helper] = (one for one in psutil.Process().children() if "sentilab.backend.training.helpers" in one.cmdline())
        helper.kill()
        with pytest.raises(ProcessLost):
            encoder.encode(texts)


def test_one_run_pauses_stops_and_resumes_with_other_numbers_of_processes(encoder, home):
    sentilab.train("demo", model="finetune", encoder=encoder, name="alone", device="cpu", **SETTINGS)
    with torchrun(2, *finetune(encoder, "shared"), hold_at=0.3) as agent:
        reached(run := named("shared"), 0.3)
        for request, status in (("pause", "paused"), ("go", "running"), ("stop", "stopped")):
            run.request(request)
            status_becomes(run, status)
        assert "was stopped" in agent.communicate(timeout=60)[1]
    with torchrun(3, "resume", "shared", hold_at=0.6) as agent:
        reached(run, 0.6)
        agent.send_signal(signal.SIGTERM)  # as Slurm does at its time limit
        agent.communicate(timeout=60)
    assert run.state().status == "interrupted"
    assert saved.load_checkpoint(run)[0]["1.position"][0] == 1  # its second epoch
    with torchrun(2, "resume", "shared", "--json") as agent:
        report = json.loads(agent.communicate(timeout=300)[0])
        assert agent.returncode == 0
    alone = named("alone").result()
    assert (report["processes"], report["rows"], len(store.all_runs())) == (2, alone.rows, 2)
    np.testing.assert_allclose(probabilities("shared"), probabilities("alone"), atol=2e-3)
    ours, theirs = (saved.load_scores(named(name)) for name in ("shared", "alone"))
    np.testing.assert_allclose(ours.true_probabilities, theirs.true_probabilities, atol=2e-3)
    (log := Follower(run)).poll()
    assert log.device == "cpu in 2 processes" and log.curves["loss", "train"].points()[-1][0] == 3


@pytest.mark.parametrize("rank", ["0", "1"])
def test_if_a_process_dies_all_end_and_the_run_is_interrupted(encoder, home, rank):
    with torchrun(2, *finetune(encoder, "shared"), hold_at=0.3) as agent:
        reached(run := named("shared"), 0.3)
        run.request("pause")  # for a checkpoint
        status_becomes(run, "paused")
        run.request("go")
        status_becomes(run, "running")
        processes = {process.environ()["RANK"]: process for process in agent.children()}
        processes[rank].kill()
        (home / "release").touch()
        agent.communicate(timeout=25)  # sooner than torchrun would kill them
    assert not any(process.is_running() for process in processes.values())
    assert run.state().status == "interrupted" and (run.folder / CHECKPOINT).exists()
    if rank == "1":
        assert run_json("resume", "shared")["processes"] == 1


def test_torchrun_refuses_a_model_that_has_one_process():
    with torchrun(2, "train", "demo") as agent:
        assert agent.communicate(timeout=120)[1].count("Error: Only finetune and auto") == 1
    assert not store.all_runs()


def test_several_cards_get_their_processes_and_a_pause_ends_them(encoder, monkeypatch):
    """The CPU stands in for two cards."""

    def helpers():
        return [one for one in psutil.Process().children() if "sentilab.backend.training.helpers" in one.cmdline()]

    def pause_once(self, *arguments, step=Trainer._step):
        if self.position.epoch == 1 and not pauses:
            pauses.append(len(helpers()))
            named("shared").request("pause")
        step(self, *arguments)

    def sit_out(self, sit_out=thread.Control.sit_out_pause):
        pauses.append(len(helpers()))
        named("shared").request("go")
        sit_out(self)

    sentilab.train("demo", model="finetune", encoder=encoder, name="alone", device="cpu", **SETTINGS)
    pauses = []
    monkeypatch.setattr("sentilab.backend.training.recorder.REPORT_SECONDS", 0)
    monkeypatch.setattr(thread, "place", lambda *_: Placement([devices.cpu()] * 2, 2))
    monkeypatch.setattr(devices.Device, "is_gpu", True)
    monkeypatch.setattr(Trainer, "_step", pause_once)
    monkeypatch.setattr(thread.Control, "sit_out_pause", sit_out)
    model = sentilab.train("demo", model="finetune", encoder=encoder, name="shared", device="cpu", **SETTINGS)
    assert (pauses, helpers(), model.result.processes) == ([1, 0], [], 2)
    np.testing.assert_allclose(model.predict_proba(DEMO.test.texts.to_pylist()), probabilities("alone"), atol=2e-3)
