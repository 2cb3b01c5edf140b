import threading

import numpy as np
import pytest
import torch

import sentilab
from sentilab.backend.errors import UserError
from sentilab.backend.models import storage
from sentilab.backend.models.ensemble import training as ensemble
from sentilab.backend.models.neural.trainer import Trainer
from sentilab.backend.runs import store
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import CHECKPOINT
from sentilab.backend.training import recorder

TEXTS = ["a dull film", "wonderful and moving"]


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
            self.replica.network.head[0].bias.data.fill_(torch.nan)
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
