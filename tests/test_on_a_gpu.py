"""These need a GPU. `python -m bench.gpu` runs them."""

import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs.run import Spec
from sentilab.backend.training import launch
from tests.corpora import DEMO
from tests.gpus import CARDS, GPU
from tests.processes import reached, status_becomes

pytestmark = pytest.mark.gpu
needs_cuda = pytest.mark.skipif(not CARDS, reason="needs CUDA")
TEXTS = DEMO.test.texts.to_pylist()


def assert_alike_on_both(run, tolerance, texts=TEXTS):
    np.testing.assert_allclose(*(sentilab.load(run, on).predict_proba(texts) for on in (GPU, "cpu")), atol=tolerance)


@needs_cuda
def test_looking_at_devices_makes_no_cuda_context():
    code = "import torch; from sentilab.backend.devices import survey; assert survey().cards\n"
    subprocess.run([sys.executable, "-c", f"{code}assert not torch._C._cuda_hasPrimaryContext(0)"], check=True)


@needs_cuda
def test_auto_takes_a_card():
    assert sentilab.train("demo", model="lstm", epochs=1).result.device in CARDS


@pytest.mark.parametrize("model", ["lstm", "gru", "rnn", "dotprod", "ensemble"])
def test_a_model_learns_and_answers_as_on_a_cpu(model, own_precision):
    trained = sentilab.train("demo", model=model, device=GPU)
    assert trained.result.device == GPU and trained.result.test_accuracy > 0.72
    assert_alike_on_both(trained.name, 1e-4)


def test_a_text_of_over_65535_tokens_is_read_whole():
    trained = sentilab.train("demo", model="lstm", piece=0, epochs=1, calibrate=False, device=GPU)
    assert_alike_on_both(trained.name, 1e-3, ["a dull film " * 23_000])


@pytest.mark.parametrize("model", ["embed", "finetune"])
def test_an_encoder_learns_and_answers_as_on_a_cpu(model, encoder):
    settings = {"rate": 0.003, "calibrate": False} if model == "finetune" else {}
    trained = sentilab.train("demo", model=model, encoder=encoder, device=GPU, **settings)
    assert trained.result.device == GPU and trained.result.test_accuracy > 0.65
    assert_alike_on_both(trained.name, 0.03)


@pytest.mark.skipif(len(CARDS) < 2, reason="needs two cards")
def test_two_cards_train_as_one_does(encoder):
    settings = {"model": "finetune", "encoder": encoder, "epochs": 2, "calibrate": False}
    one, two = (sentilab.train("demo", device=device, **settings) for device in (CARDS[0], ",".join(CARDS[:2])))
    assert two.result.processes == 2
    np.testing.assert_allclose(two.predict_proba(TEXTS), one.predict_proba(TEXTS), atol=0.05)


def test_a_paused_run_frees_its_memory_and_goes_on():
    config = PRESETS["lstm"].config.changed({"epochs": 1000, "patience": 0, "hidden": 1024})
    started = launch.start([Spec("lstm", config, Source("demo"), device=GPU)])
    [run], training = started.runs, threading.Thread(target=started.in_foreground)
    training.start()
    try:
        reached(run, 0)
        in_use = torch.cuda.memory_allocated(GPU) if CARDS else 0
        run.request("pause")
        status_becomes(run, "paused")
        assert not CARDS or in_use - torch.cuda.memory_allocated(GPU) > 3 * 4 * 1024**2 * 4  # weights and moments
        run.request("go")
        reached(run, 0)
    finally:
        run.request("stop")
        training.join()
    assert run.state().status == "stopped"
