"""The accuracies that the docs promise, on public data."""

import pytest

import sentilab
from sentilab.backend.models.registry import CLASSICS, PRESETS
from tests.commands import run_json

PEERS = {"sst2": 0.8276, "trec": 0.8960, "banking77": 0.9136, "waimai": 0.8907}  # scikit-learn or fastText


def test_ngram_on_imdb_and_on_sentences(real_data):
    model = sentilab.train(real_data / "imdb")
    assert model.result.test_accuracy >= 0.924 and model.result.ece <= 0.02
    short = run_json("eval", model.name, real_data / "suite/sst2/test.csv", "--map", "0=neg", "--map", "1=pos")
    assert short["accuracy"] >= 0.80 and short["ece"] <= 0.06


@pytest.mark.parametrize(("name", "least"), [("lstm", 0.90), ("ensemble", 0.9258)])
def test_neural_models_on_imdb(real_data, name, least):
    result = sentilab.train(real_data / "imdb", model=name).result
    assert result.test_accuracy >= least and result.ece <= 0.02


def test_ngram_beside_the_better_peer(real_data):
    leads = [sentilab.train(real_data / "suite" / name).result.test_accuracy - peer for name, peer in PEERS.items()]
    assert min(leads) >= -0.005 and sum(leads) > 0


def test_the_bag_of_ngrams_recipes_reproduce(real_data):
    names = [name for name in CLASSICS if PRESETS[name].family.name != "recurrent"]
    rows = run_json("reproduce", real_data / "imdb", *(f"--model={name}" for name in names))
    assert [row["reproduced"] for row in rows] == [True] * 8


@pytest.mark.parametrize("name", ["imdb_labelled.txt", "Restaurant_Reviews.xlsx", "sst_dev.txt", "banking77_test.csv"])
def test_downloaded_files_train_as_they_are(real_data, name):
    result = sentilab.train(real_data / "files" / name).result
    assert result.test_accuracy > result.majority_baseline and result.macro_f1 > 1 / len(result.labels) + 0.05
