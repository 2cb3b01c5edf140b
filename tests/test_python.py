from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import sentilab
from sentilab.backend.runs import rows, store
from tests.commands import run_json
from tests.tui.conftest import write_rows

TEXTS = [f"{word} number {n}" for n in range(20) for word in ("lovely", "horrid")]


def test_training_on_lists():
    model = sentilab.train(TEXTS, np.array([1, 0] * 20), name="lists", c=2)
    assert (model.labels, model.result.labels, model.result.test_accuracy) == ([0, 1], [0, 1], 1)
    assert sentilab.load("lists").predict(iter(["so lovely", "horrid", None])) == [1, 0, None]
    assert "lovely" in dict(model.strongest(5)[1])
    why = model.explain("lovely")
    assert why.label == 1 and why.words[0].pushes[1] > 0
    assert rows.test_rows(store.find("lists")).text(0) in TEXTS


@pytest.mark.parametrize("pair", [(10, 9), (True, False), (1.0, 0.5), (1.0, 0.0), ("10", "9"), ("apple", "Banana")])
@pytest.mark.parametrize("kind", ["lists", "parquet", "jsonl", "csv"])
def test_labels_keep_their_type_and_have_the_order_of_scikit_learn(pair, kind, tmp_path):
    frame, path = pd.DataFrame({"text": TEXTS, "label": [*pair] * 20}), tmp_path / f"data.{kind}"
    if kind == "lists":
        model = sentilab.train(frame.text, frame.label)
    else:
        writers = {"parquet": frame.to_parquet, "jsonl": partial(frame.to_json, orient="records", lines=True)}
        writers.get(kind, partial(frame.to_csv, index=False))(path)
        model, frame = sentilab.train(path), pd.read_csv(path) if kind == "csv" else frame
    assert model.labels == sorted(set(frame.label))
    assert (frame.label == model.predict(frame.text)).all()
    assert roc_auc_score(frame.label == max(frame.label), model.predict_proba(frame.text)[:, 1]) == 1
    if kind in ("lists", "parquet"):
        assert type(sentilab.load(model.name).labels[0]) is type(pair[0])


def test_a_blank_label_is_learnt_from_only_if_asked(tmp_path):
    def notes(data, **settings):
        return " ".join(sentilab.train(data, model="ensemble", epochs=1, device="cpu", **settings).result.notes)

    labelled, blank = [*zip(TEXTS, "ab" * 20, strict=True)], [(f"lovely day {n}", "") for n in range(20)]
    path = write_rows(tmp_path / "train.csv", labelled + blank)
    assert "unlabelled rows" not in (said := notes(path)) and "20 rows with a blank label" in said
    assert "unlabelled rows" in notes(path, blank_labels=True)
    write_rows(path, labelled), write_rows(tmp_path / "unlabelled.csv", blank)
    assert "unlabelled rows" in notes(tmp_path)


def test_python_trains_the_same_model_as_the_command():
    by_command = sentilab.load(run_json("train", "demo", "--model", "nbsvm", "--c", 0.5, "--seed", 7)["run"])
    by_python = sentilab.train("demo", model="nbsvm", c=0.5, seed=7)
    assert (by_command.predict_proba(TEXTS) == by_python.predict_proba(TEXTS)).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sentilab.train(TEXTS), "list of labels"),
        (lambda: sentilab.train(TEXTS, [1, 0]), "40 texts but 2 labels"),
        (lambda: sentilab.train([""] * 40, [1, 0] * 20), "empty"),
        (lambda: sentilab.train("demo", epoch=3), "no setting 'epoch'"),
        (lambda: sentilab.train("demo").predict("one text"), "list of texts"),
        (lambda: sentilab.train("demo").predict({"text": TEXTS}), "one column"),
        (lambda: sentilab.train(np.array([TEXTS, TEXTS]).T, [1, 0] * 20), "one column"),
        (lambda: sentilab.train("demo", text=1, label=3), "no column '3'"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(sentilab.UserError, match=cause):
        call()
