"""The code that a GPU runs, as far as a CPU can check it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

import sentilab
from sentilab.backend import devices
from sentilab.backend.data.source import Source
from sentilab.backend.models import offload
from sentilab.backend.models.encoder import runners
from sentilab.backend.models.neural.gpus import float32_precision
from sentilab.backend.models.neural.replica import Objective, Part, Replica
from sentilab.backend.models.recurrent import batching, recurrence
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.layout import Layout
from sentilab.backend.models.recurrent.network import Network
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs import saved, store
from sentilab.backend.runs.importing import import_model
from sentilab.backend.runs.run import Spec
from sentilab.backend.targets.single_label import SingleLabel
from sentilab.backend.text.tokens import offsets_of
from sentilab.backend.training import launch
from tests.commands import refusal
from tests.corpora import DEMO
from tests.encoders import tiny_encoder

TEXTS = [*DEMO.test.texts.to_pylist(), "", "word " * 500]
CPU = torch.device("cpu")


def network_and_layout(lengths, **changes):
    config, rng = RecurrentConfig().changed(changes), np.random.default_rng(0)
    (network := Network(config, 50, 2)).initialise(torch.Generator().manual_seed(0))
    ids, hints = rng.integers(1, 50, sum(lengths), np.int32), rng.normal(size=(sum(lengths), 1)).astype(np.float32)
    return network, Layout(config, offsets_of(np.array(lengths)), ids, hints, CPU)


@settings(max_examples=30)
@given(
    st.lists(st.integers(0, 70), min_size=1, max_size=40),
    st.sampled_from(["sum", "max", "last"]),
    st.sampled_from([0, 4, 32]),
    st.booleans(),
)
def test_batches_in_few_shapes_give_the_same_logits_and_gradients(lengths, readout, piece, bidirectional):
    network, layout = network_and_layout(lengths, readout=readout, piece=piece, bidirectional=bidirectional)
    found = []
    for layout.is_for_gpu in (False, True):
        batches = layout(11, None)
        logits = batches.in_row_order([network(batch) for _, batch in batches])
        found.append(
            [logits, *(g.to_dense() for g in torch.autograd.grad(logits.square().sum(), [*network.parameters()]))]
        )
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-4)


def test_a_pass_over_long_texts_has_few_shapes():
    offsets = offsets_of(np.random.default_rng(0).lognormal(5.2, 0.6, 22_500).astype(int))
    plan = batching.plan(offsets, 32, 32, np.random.default_rng(0))
    before, after = ({*zip(one.steps, np.diff(one.chunk_bounds), strict=True)} for one in (plan, plan.in_few_shapes()))
    assert len(before) > 100 and len(after) <= 8


def test_an_lstm_step_launches_few_operations():
    class Launches(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            if not (operation.is_view or "empty" in operation.__name__):
                launched.append(operation.__name__)
            return operation(*arguments, **options or {})

    network, layout = network_and_layout([100] * 32 * 20)
    layout.is_for_gpu, launched, target = True, [], SingleLabel(["a", "b"])
    replica, batches = (
        Replica(network, Objective(target.loss, target.is_right, 0.0), "cpu"),
        layout(32, np.random.default_rng(0)),
    )
    answers = torch.zeros(32, dtype=torch.int64), torch.full([32], 1 / 32)
    with Launches():
        for _, batch in batches:
            replica.step([Part(batch, *answers)], 0, 0.01)
    assert len(launched) / 20 < 35


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
def test_a_text_over_cudnns_limit_is_read_in_stretches(monkeypatch, cell):
    network, layout = network_and_layout([50, 23], piece=0, cell=cell, bidirectional=True, layers=2)
    [(_, batch)], steps = layout(2, None), []
    expected = network(batch)
    monkeypatch.setattr(recurrence, "MOST_STEPS", 16)
    for module in network.recurrence.stack[0]:
        module.register_forward_pre_hook(lambda _, inputs: steps.append(len(inputs[0])))
    torch.testing.assert_close(network(batch), expected)
    assert steps == [16, 16, 16, 2] * 2


def test_a_callers_precision_settings_are_no_obstacle_and_are_kept(own_precision, ready_classifier):
    settings = torch.backends.cudnn.conv, torch.backends.cudnn.rnn, torch.backends.cuda.matmul
    with float32_precision("ieee"):
        assert {setting.fp32_precision for setting in settings} == {"ieee"}
    import_model(ready_classifier)
    assert [setting.fp32_precision for setting in settings] == ["ieee", "tf32", "none"]


def test_a_run_that_began_on_a_gpu_keeps_its_text_length_on_the_cpu(tmp_path):
    encoder = str(tiny_encoder(tmp_path, positions=512))
    config = PRESETS["finetune"].config.changed({"encoder": encoder, "epochs": 1, "calibrate": False})
    run, owner = store.create(Spec("finetune", config, Source("demo"), device="cuda:1"))
    saved.save_checkpoint(run, {}, 1.0, "cuda:1")
    owner.release()
    launch.resume(run, device="cpu").in_foreground()
    assert saved.load_model(run).model.encoder.description.max_tokens == 512


@pytest.fixture
def gpu_texts(monkeypatch):
    """The CPU stands in for a GPU. This lists how many texts it is given as one."""
    given, run = [], runners.GpuRunner.__call__
    monkeypatch.setattr(
        devices, "choose", lambda asked: replace(devices.cpu(), id="cpu" if asked == "cpu" else "cpu:0")
    )
    monkeypatch.setattr(runners.GpuRunner, "__call__", lambda self, ids: given.append(len(ids)) or run(self, ids))
    return given


@pytest.mark.parametrize("model", ["embed", "finetune", "imported", "lstm"])
def test_a_saved_model_answers_alike_as_a_torch_network(gpu_texts, encoder, ready_classifier, model):
    settings = {"embed": {"encoder": encoder}, "finetune": {"encoder": encoder, "epochs": 1, "rate": 0.003}}.get(
        model, {}
    )
    if model == "imported":
        import_model(ready_classifier, "run")
    else:
        sentilab.train("demo", model=model, name="run", device="cpu", calibrate=False, **settings)
    expected = sentilab.load("run", "cpu").predict_proba(TEXTS)
    assert not gpu_texts
    np.testing.assert_allclose(sentilab.load("run", "cuda").predict_proba(TEXTS), expected, atol=0.02)
    assert bool(gpu_texts) == (model != "lstm")


def test_only_much_work_goes_to_a_gpu_and_a_failure_there_comes_back(gpu_texts, encoder, monkeypatch):
    sentilab.train("demo", model="embed", encoder=encoder, name="run", device="cpu")
    classifier = saved.load_model(store.find("run"), "auto")
    seconds, expected = classifier.offloaded._seconds_for(TEXTS), classifier.predict(TEXTS).probabilities
    monkeypatch.setattr(offload, "SMALL_SECONDS", seconds / 10)
    monkeypatch.setattr(offload, "SECONDS_TO_START", 1.5 * seconds)
    for texts in (*[TEXTS[:1]] * 300, TEXTS, TEXTS, TEXTS[:1]):
        classifier.predict(texts)
    assert gpu_texts == [len(set(TEXTS))]

    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(runners.GpuRunner, "__call__", full)
    assert (classifier.predict(TEXTS).probabilities == expected).all()
    assert "no device 'cuda:99'" in refusal("predict", "run", "fine", "--device", "cuda:99")
