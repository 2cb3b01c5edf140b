"""The accuracies that the docs promise, on public data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import sentilab
from sentilab.backend.models.registry import CLASSICS, PRESETS
from tests.commands import run_json

PEERS = {"sst2": 0.8276, "trec": 0.8960, "banking77": 0.9136, "waimai": 0.8907}  # scikit-learn or fastText


def test_ngram_on_imdb_and_on_sentences(real_data):
    model = sentilab.train(real_data / "imdb")
    assert model.result.test_accuracy >= 0.925 and model.result.ece <= 0.02
    assert model.predict_proba(["the", "a", "."]).max() < 0.6
    short = run_json("eval", model.name, real_data / "suite/sst2/test.csv", "--map", "0=neg", "--map", "1=pos")
    assert short["accuracy"] >= 0.80 and short["ece"] <= 0.06


@pytest.mark.parametrize(("name", "least"), [("lstm", 0.90), ("ensemble", 0.9258)])
def test_neural_models_on_imdb(real_data, name, least):
    result = sentilab.train(real_data / "imdb", model=name).result
    assert result.test_accuracy >= least and result.ece <= 0.02


def test_ngram_beside_the_better_peer(real_data):
    leads = [sentilab.train(real_data / "suite" / name).result.test_accuracy - peer for name, peer in PEERS.items()]
    assert min(leads) >= -0.005 and sum(leads) > 0


@pytest.mark.parametrize("name", ["ngram", "nb", "lstm"])
def test_class_weights_on_imdb_at_ten_to_one(real_data, name):
    parts = (pd.read_parquet(real_data / "imdb" / f"{split}.parquet") for split in ("train", "test"))
    train, test = (part.sample(frac=1, random_state=0) for part in parts)
    train, test = train[train.groupby("label").cumcount() < np.where(train.label, 300, 3000)], test[:3000]
    model = sentilab.TextClassifier(name, class_weights=True).fit(train.text, train.label)
    recalls = (model.predict(test.text) == test.label).groupby(test.label).mean()
    assert recalls.min() > (0.65 if name == "lstm" else 0.78)  # a network varies with the processor


def test_few_rows_give_useful_probabilities(real_data):
    train, test = (pd.read_csv(real_data / "suite/sst2" / f"{split}.csv") for split in ("train", "test"))
    samples = (train.sample(size, random_state=seed) for size in (50, 100, 200) for seed in range(6))
    answers = [sentilab.TextClassifier().fit(rows.text, rows.label).predict_proba(test.text) for rows in samples]
    assert min(probabilities[:, 0].std() for probabilities in answers) > 0.003
    assert np.mean([log_loss(test.label, probabilities) for probabilities in answers]) < np.log(2)


def test_the_bag_of_ngrams_recipes_reproduce(real_data):
    names = [name for name in CLASSICS if PRESETS[name].family.name != "recurrent"]
    rows = run_json("reproduce", real_data / "imdb", *(f"--model={name}" for name in names))
    assert [row["reproduced"] for row in rows] == [True] * 8


@pytest.mark.parametrize("name", ["imdb_labelled.txt", "Restaurant_Reviews.xlsx", "sst_dev.txt", "banking77_test.csv"])
def test_downloaded_files_train_as_they_are(real_data, name):
    result = sentilab.train(real_data / "files" / name).result
    assert result.validation_accuracy > result.majority_baseline and result.macro_f1 > 1 / len(result.labels)
