import math
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentilab.backend.analysis.pipeline import MOST_CHARACTERS, pipeline
from sentilab.backend.analysis.vocabulary import study
from sentilab.backend.data.source import Source
from sentilab.backend.io.load import load
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.network import Network
from sentilab.backend.models.registry import PRESETS

CLASSIC = PRESETS["classic-lstm"].config
CONFIGS = [preset.config for preset in PRESETS.values() if isinstance(preset.config, RecurrentConfig)]
CONFIGS += [RecurrentConfig(readout=readout) for readout in RecurrentConfig.settings()["readout"].choices]


@pytest.fixture(scope="module")
def demo():
    return study(load(Source("demo")))


def test_tokens_ids_and_the_batch_of_whole_texts(demo):
    the, film = (2 + demo.vocabulary.words.index(word) for word in ("the", "film"))
    traced = pipeline(demo, ["The<br />Qwzx film", "", "the the the the", "film"], CLASSIC)
    assert [(t.word, t.id, t.unknown, traced.text[slice(*t.place)]) for t in traced.tokens] == [
        ("the", the, False, "The"),
        ("qwzx", 1, True, "Qwzx"),
        ("film", film, False, "film"),
    ]
    assert [(row.text, row.length, row.ids) for row in traced.batch] == [
        (2, 4, [the] * 4),
        (0, 3, [the, 1, film, 0]),
        (3, 1, [film, 0, 0, 0]),
        (1, 0, [0, 0, 0, 0]),
    ]
    assert (traced.batch_sizes, traced.padding) == ([4, 2, 2, 1], 0.5)  # an empty text reads one <pad>


def test_the_layers_of_the_classic_lstm(demo):
    layers = pipeline(demo, ["a b c", "a b c d e"], CLASSIC).layers
    assert [(layer.name, layer.shape, layer.parameters) for layer in layers] == [
        ("Token ids", (5, 2), 0),
        ("Embedding", (5, 2, 32), demo.size * 32),
        ("LSTM", (5, 2, 128), 82_944),
        ("Last state", (2, 128), 0),
        ("Linear", (2, 128), 16_512),
        ("ReLU", (2, 128), 0),
        ("Linear", (2, 2), 258),
    ]


@pytest.mark.parametrize("config", [*CONFIGS, RecurrentConfig(layers=2, bidirectional=True)])
def test_every_parameter_is_counted_once_and_its_formula_is_right(demo, config):
    layers = pipeline(demo, ["a good film", ""], config).layers
    network = Network(config, len(demo.vocabulary), 2)
    assert sum(layer.parameters for layer in layers) == sum(weight.numel() for weight in network.parameters())
    for layer in layers:
        factors = [sum(map(int, re.findall(r"\d+", part))) for part in layer.formula.replace(",", "").split("×")]
        assert math.prod(factors) == layer.parameters and len(layer.axes) == len(layer.shape)


def test_a_vocabulary_cap_makes_rarer_tokens_unknown(demo):
    text = " ".join(demo.vocabulary.words[at] for at in (0, 40))
    assert [token.id for token in pipeline(demo, [text], replace(CLASSIC, vocabulary=40)).tokens] == [2, 1]


@settings(max_examples=25)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=4), st.sampled_from([0, 1, 5]))
def test_the_rows_of_a_text_join_up_to_its_ids(demo, lengths, piece):
    words = [word for word in demo.vocabulary.words if word.isalpha()]
    texts = [words[n : n + length] for n, length in enumerate(lengths)]
    traced = pipeline(demo, [" ".join(text) for text in texts], RecurrentConfig(chunk_length=piece))
    for n, text in enumerate(texts):
        joined = [number for row in traced.batch if row.text == n for number in row.ids[: row.length]]
        assert joined == [2 + demo.vocabulary.words.index(word) for word in text]
    assert not any(number for row in traced.batch for number in row.ids[row.length :])
    steps = range(len(traced.batch[0].ids))
    assert traced.batch_sizes == [sum(max(1, row.length) > step for row in traced.batch) for step in steps]


def test_only_the_start_of_a_huge_text_is_traced(demo):
    traced = pipeline(demo, ["好" * 500_000, "a", "好" * 500_000], PRESETS["lstm"].config)
    assert len(traced.text) == len(traced.tokens) == MOST_CHARACTERS
    assert {row.text for row in traced.batch} == {0, 1, 2}
