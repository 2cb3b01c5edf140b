"""Real encoders from the hub, on public data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sentilab
from sentilab.backend.models.encoder import runners
from sentilab.backend.runs import store
from sentilab.backend.runs.importing import import_model
from sentilab.backend.runs.saved import load_model

pytestmark = pytest.mark.usefixtures("real_encoders")


def sample(real_data, name, per_label):
    train, test = (pd.read_csv(real_data / "suite" / name / f"{split}.csv") for split in ("train", "test"))
    return train.sample(frac=1, random_state=0).groupby("label").head(per_label), test.sample(400, random_state=0)


@pytest.mark.parametrize(("name", "encoder"), [("sst2", "e5-small"), ("waimai", "multilingual")])
def test_embed_needs_few_rows_in_any_language(real_data, name, encoder):
    train, test = sample(real_data, name, 20)
    ours, ngram = (sentilab.train(train, test=test, model=model).result for model in ("embed", "ngram"))
    assert encoder in ours.notes[0] and ours.test_accuracy > max(0.72, ngram.test_accuracy)


def test_auto_tunes_the_encoder_where_that_pays(real_data):
    train, test = sample(real_data, "trec", 8)
    result = sentilab.train(train, test=test, model="auto", time=3000).result
    assert result.leaderboard[2].accuracy and result.test_accuracy > 0.6


def test_an_imported_classifier_reads_negation():
    model = sentilab.load(import_model("distilbert/distilbert-base-uncased-finetuned-sst-2-english").name)
    assert model.predict(["I didn't enjoy it", "never boring"]) == ["NEGATIVE", "POSITIVE"]
    assert model.explain("I didn't enjoy it").phrases[0].text == "didn't"


@pytest.mark.parametrize("name", ["sst2", "waimai"])
def test_the_torch_network_for_a_gpu_answers_as_the_saved_model(real_data, name):
    train, test = sample(real_data, name, 20)
    saved = load_model(store.find(sentilab.train(train, test=test, model="embed", join=False).name))
    as_for_a_gpu = replace(saved, model=runners.on_gpu(saved.model, "cpu", may_download=False))
    gaps = np.abs(np.subtract(*(one.predict(test.text.tolist()).probabilities for one in (saved, as_for_a_gpu))))
    assert 0 < gaps.mean() < 0.01 and gaps.max() < 0.1
