import threading

import numpy as np
import pytest
import torch

from sentilab.backend.models.neural import threads as torch_threads
from sentilab.backend.models.recurrent import network, training
from sentilab.backend.models.recurrent.network import Network
from tests.corpora import fitted

CHANCE = np.random.default_rng(0)
TEXTS = [" ".join(CHANCE.choice(list("abcdefgh"), size)) for size in [0, 0, 0, *CHANCE.integers(1, 90, 19)]]
LABELS = [0, 0, 1] * 7 + [1]


@pytest.fixture
def train(monkeypatch):
    """Gives the scores after training on so many threads, and how many threads ran the network."""
    forward, callers = Network.forward, set()
    monkeypatch.setattr(training, "WORTH_HALVING", 0)
    monkeypatch.setattr(Network, "forward", lambda *a, **k: callers.add(threading.get_ident()) or forward(*a, **k))

    def train(threads, **changes):
        monkeypatch.setattr(torch_threads, "thread_count", lambda: threads)
        callers.clear()
        settings = {"hidden": 64, "hints": 0, "batch": 3, "epochs": 2, "rate": 0.003, "class_weights": True}
        model = fitted("lstm", (TEXTS, LABELS), **settings, **changes).classifier.model
        return model.predict(TEXTS).logits, len(callers)

    return train


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
@pytest.mark.parametrize("shape", [{}, {"piece": 0, "readout": "last", "bidirectional": True, "layers": 2}])
def test_halved_batches_teach_what_whole_ones_do(train, monkeypatch, cell, shape):
    monkeypatch.setattr(network, "has_bf16", lambda: False)
    (whole, alone), (halved, together) = (train(n, cell=cell, word_dropout=0.0, **shape) for n in (1, 4))
    assert alone == 1 < together
    np.testing.assert_allclose(halved, whole, atol=1e-4)


def test_two_workers_repeat_exactly_even_with_dropout(train):
    np.testing.assert_array_equal(train(2, dropout=0.3)[0], train(2, dropout=0.3)[0])


def test_training_leaves_torch_and_the_process_as_they_were(train):
    torch.set_num_threads(1)
    threads = set(threading.enumerate())
    train(4)
    assert torch.get_num_threads() == 1
    assert set(threading.enumerate()) <= threads
    assert torch.tensor(1e-40) * 0.5 > 0
