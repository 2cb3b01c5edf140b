import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import sentilab
from sentilab.backend import cpus
from sentilab.backend.errors import UserError
from sentilab.backend.models import storage
from sentilab.backend.models.ensemble import training as ensemble
from sentilab.backend.models.neural.trainer import Trainer
from sentilab.backend.runs import store
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import CHECKPOINT
from sentilab.backend.training import devices, recorder
from sentilab.backend.training.queue import Turn

TEXTS = ["a dull film", "wonderful and moving"]
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def lstm(**settings):
    return sentilab.train("demo", model="lstm", device="cpu", **{"epochs": 2, **settings})


def test_the_seed_alone_decides_whatever_else_draws_numbers():
    quiet, done = lstm().predict_proba(TEXTS), threading.Event()

    def disturb():
        while not done.wait(0.001):
            torch.manual_seed(int(torch.randint(100, ())))

    threading.Thread(target=disturb).start()
    try:
        assert (lstm().predict_proba(TEXTS) == quiet).all()
    finally:
        done.set()
    assert (lstm(seed=1).predict_proba(TEXTS) != quiet).any()


def test_early_stopping_keeps_the_best_weights():
    model = lstm(epochs=200, patience=2, schedule="constant", calibrate=False)
    (log := Follower(store.find(model.name))).poll()
    by_epoch = [accuracy for epoch, accuracy in log.curves["accuracy", "validation"].points() if epoch % 1 == 0]
    assert len(by_epoch) < 200
    assert model.result.validation_accuracy == pytest.approx(max(by_epoch), abs=1e-4)
    assert f"epoch {len(by_epoch) - 2} of {len(by_epoch)}" in model.result.notes[0]


@pytest.mark.parametrize(
    ("fault", "advice"), [("nan", "NaN.*learning rate"), ("memory", "out of memory.*smaller batch")]
)
def test_a_failure_keeps_the_last_good_checkpoint(monkeypatch, fault, advice):
    step = Trainer._step

    def failing(self, *arguments):
        if self.position.epoch == 1 and fault == "memory":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        if self.position.epoch == 1:
            self.network.head[0].bias.data.fill_(torch.nan)
        step(self, *arguments)

    monkeypatch.setattr(Trainer, "_step", failing)
    monkeypatch.setattr(recorder, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(recorder, "REPORT_SECONDS", 0)
    with pytest.raises(UserError, match=advice):
        lstm(name="failing")
    arrays, _ = storage.read(store.find("failing").folder / CHECKPOINT)
    assert all(np.isfinite(array).all() for name, array in arrays.items() if "position" not in name)
    assert store.find("failing").state().status == "failed"


def test_no_held_out_text_is_learnt_from_the_unlabelled_rows(monkeypatch):
    texts, given = [f"text {number}" for number in range(100)], []
    fit = ensemble.fit
    monkeypatch.setattr(ensemble, "fit", lambda config, task: given.append(task) or fit(config, task))
    labels = [*"ab"] * 50 + [None] * 101
    sentilab.train([*texts, *map(str.upper, texts), "new"], labels, model="ensemble", blank_labels=True, epochs=1)
    [task] = given
    assert {text.lower() for text in task.unlabelled.to_pylist()} == {*task.train.inputs.to_pylist(), "new"}


@pytest.fixture
def two_cards(monkeypatch):
    """A stand-in for a driver with three cards, of which CUDA_VISIBLE_DEVICES shows the last two."""
    free = {"GPU-hidden": 80, "GPU-a": 10, "GPU-b": 30}
    driver = SimpleNamespace(
        NVMLError=OSError,
        nvmlInit=lambda: None,
        nvmlDeviceGetHandleByUUID=str,
        nvmlDeviceGetMemoryInfo=lambda handle: SimpleNamespace(free=free[handle] << 30),
        nvmlDeviceGetUtilizationRates=lambda handle: SimpleNamespace(gpu=50),
    )
    monkeypatch.setitem(sys.modules, "pynvml", driver)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda i: SimpleNamespace(name="Card", uuid="ab"[i]))


def test_auto_takes_the_freest_card_that_has_no_queue(two_cards):
    assert devices.choose("auto").id == "cuda:1"
    assert devices.choose("auto", lambda card: card.id == "cuda:1").id == "cuda:0"
    assert devices.choose("cuda:0").summary() == "Card, 10.0 GiB free, 50% busy"
    with pytest.raises(UserError, match="auto, cuda:0, cuda:1, cpu"):
        devices.choose("cuda:2")


def test_different_devices_do_not_wait_for_each_other(two_cards):
    def waiting():
        raise TimeoutError

    turns = [Turn(devices.choose(name)) for name in ("cuda:0", "cuda:1", "cuda:0")]
    turns[0].take(waiting)
    turns[1].take(waiting)
    with pytest.raises(TimeoutError):
        turns[2].take(waiting)
    turns[0].leave()
    turns[2].take(waiting)
    for turn in turns:
        turn.leave()


def test_threads_respect_the_cpus_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr(cpus.os, "sched_getaffinity", lambda pid: {3}, raising=False)
    assert cpus.usable_cpus.__wrapped__() == 1


@cuda
def test_looking_at_devices_makes_no_cuda_context():
    code = "import torch; from sentilab.backend.training.devices import devices; assert devices()[0].free\n"
    code += "assert not torch._C._cuda_hasPrimaryContext(0)"
    assert subprocess.Popen([sys.executable, "-c", code]).wait() == 0


@cuda
def test_auto_trains_on_cuda():
    assert sentilab.train("demo", model="lstm").result.device.startswith("cuda")
