from enum import IntEnum
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from datasets import ClassLabel, Dataset, DatasetDict
from sklearn.metrics import roc_auc_score

import sentilab
from sentilab.backend.runs import rows, store
from tests.commands import run, run_json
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


@pytest.mark.parametrize("pair", [("1.0", "2.0"), (" a", "b "), tuple(IntEnum("Mood", "bad good"))])
def test_labels_from_python_come_back_equal(pair):
    assert sentilab.load(sentilab.train(TEXTS, [*pair] * 20).name).predict(TEXTS[:2]) == [*pair]


COLUMNS = {"id": [*range(40)], "body": TEXTS, "title": TEXTS[::-1], "stars": [5, 1] * 20}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, Dataset.from_dict])
def test_training_on_a_table(make, tmp_path):
    model = sentilab.train(make(COLUMNS), text="body", label="stars")
    assert model.predict(["lovely", "horrid"]) == [5, 1]
    noisy = {**COLUMNS, "stars": [1, 5] * 20}
    tested = sentilab.train(make(COLUMNS), test=make(noisy), text="body", label="stars")
    run("eval", tested.name, "--mistakes", tmp_path / "wrong.parquet")
    wrong = pd.read_parquet(tmp_path / "wrong.parquet")
    assert sorted(wrong.id) == COLUMNS["id"] and (wrong.row == wrong.id + 1).all()


def test_a_dataset_keeps_its_splits_and_the_names_of_its_labels():
    rows = Dataset.from_dict({"text": TEXTS, "label": [0, 1] * 20}).cast_column(
        "label", ClassLabel(names=["up", "down"])
    )
    model = sentilab.train(DatasetDict(train=rows.select(range(39, 9, -1)), test=rows.select(range(10))))
    assert (model.labels, model.predict(["lovely"]), model.result.rows["test"]) == (["down", "up"], ["up"], 10)


def test_a_frame_may_have_any_index_categories_and_mixed_columns():
    frame = pd.DataFrame({"text": TEXTS, "label": pd.Categorical([1, 0] * 20), 7: [1, "x"] * 20}, index=["i"] * 40)
    assert sentilab.train(frame).predict(["lovely"]) == [1]


def test_a_project_with_its_own_backend_can_use_the_package(tmp_path):
    for name in ("backend", "tui"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('theirs')")
    assert run_json("train", "demo", cwd=tmp_path)["test_accuracy"] > 0.8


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
