import csv
import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import cross_val_score

import sentilab
from tests.commands import refusal, run, run_json
from tests.corpora import tag_lists, tagged, write_table

SHARES = [0.5, 0.25, 0.08]
(TEXTS, MARKS), (NEW, NEW_MARKS) = tagged(500, SHARES, seed=0), tagged(200, SHARES, seed=1)


@pytest.fixture
def data(tmp_path):
    return write_table(tmp_path / "tags.csv", text=TEXTS, tags=[*map(json.dumps, tag_lists(MARKS))])


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize("model", ["ngram", "lstm", "gru"])
def test_models_from_scratch(model, labels):
    fitted = sentilab.TextClassifier(model).fit(TEXTS, MARKS[:, :labels].astype(int))
    assert f1_score(NEW_MARKS[:, :labels], fitted.predict(NEW), average="macro") > 0.9
    assert fitted.predict_proba(NEW).shape == (200, labels) and fitted.classes_.tolist() == [*range(labels)]


@pytest.mark.parametrize("model", ["embed", "finetune", "auto"])
def test_pretrained_models(model, encoder):
    words = {"t0": "good", "t1": "plot", "t2": "music"}
    texts, new = (
        [" ".join(words.get(word[:2], "the") for word in text.split()) + f" {n}" for n, text in enumerate(some)]
        for some in (TEXTS, NEW)
    )
    settings = (
        {"time": 40} if model == "auto" else {"join": False} if model == "embed" else {"epochs": 6, "rate": 0.002}
    )
    fitted = sentilab.TextClassifier(model, encoder=encoder, **settings).fit(texts, MARKS)
    assert f1_score(NEW_MARKS, fitted.predict(new), average="micro") > 0.85


def test_the_estimator_answers_in_the_form_that_it_was_given(tmp_path):
    matrix = sentilab.TextClassifier().fit(TEXTS, MARKS).predict(NEW)
    for y in (csr_matrix(MARKS), pl.DataFrame(MARKS), MARKS.astype(int).tolist()):
        assert (sentilab.TextClassifier().fit(TEXTS, y).predict(NEW) == matrix).all()
    by_name = sentilab.TextClassifier().fit(TEXTS, [*map(set, tag_lists(MARKS))])
    by_name.save(tmp_path / "model")
    for fitted in (by_name, sentilab.TextClassifier.load(tmp_path / "model"), pickle.loads(pickle.dumps(by_name))):
        assert [*map(sorted, fitted.predict(NEW))] == tag_lists(matrix)
    assert by_name.score(NEW, tag_lists(NEW_MARKS)) == (matrix == NEW_MARKS).all(axis=1).mean()
    assert cross_val_score(sentilab.TextClassifier(), TEXTS, MARKS.astype(int), scoring="f1_micro", cv=2).min() > 0.9
    with pytest.raises(ValueError, match="one label for each text"):
        sentilab.TextClassifier("nb").fit(TEXTS, MARKS)


def test_a_label_without_rows_or_on_every_row():
    marks = np.column_stack([MARKS, np.zeros(500), np.ones(500)]).astype(int)
    assert sentilab.TextClassifier().fit(TEXTS, marks).predict(NEW)[:, -2:].tolist() == [[0, 1]] * 200


def test_the_commands(data, tmp_path):
    result = run_json("train", data, "--name", "tags")
    assert min(result["precision_at_1"], result["micro_f1"], result["macro_f1"]) > 0.9
    assert run_json("eval", "tags")["micro_f1"] == run_json("eval", "tags", data)["micro_f1"] == result["micro_f1"]
    assert "F1 " in run("runs").stdout and "Micro-F1" in run("eval", "tags").stdout

    both, neither = "w1 t0w0 t0w1 t1w1 t1w2 w2", "w1 w2 w3"
    answers = [*map(json.loads, run("predict", "tags", both, neither, "--json", "--explain").stdout.splitlines())]
    assert [sorted(answer["labels"]) for answer in answers] == [["tag0", "tag1"], []]
    for tag in ("tag0", "tag1"):
        assert max(answers[0]["words"], key=lambda word: word["pushes"][tag])["token"][1] == tag[3]
    assert len(run_json("predict", "tags", neither, "--top", 2)["labels"]) == 2
    assert "no label" in run("predict", "tags", neither).stdout

    other = write_table(tmp_path / "other.csv", text=[both, neither], label=["tag0", "tag2"])
    run("predict", "tags", "--file", other, "--out", tmp_path / "out.csv")
    run("eval", "tags", other, "--mistakes", tmp_path / "wrong.csv")
    with (tmp_path / "out.csv").open() as out, (tmp_path / "wrong.csv").open() as wrong:
        assert [sorted(json.loads(row["labels"])) for row in csv.DictReader(out)] == [["tag0", "tag1"], []]
        assert {(row["missed"], row["extra"]) for row in csv.DictReader(wrong)} == {
            ("[]", '["tag1"]'),
            ('["tag2"]', "[]"),
        }

    run("train", data, "--name", "weighted", "--class-weights")
    assert run_json("eval", "tags", "--against", "weighted")["against"]["metric"] == "micro-F1"
    assert "one label for each text" in refusal("train", data, "--model", "nbsvm")
    assert "t1w" in run_json("vocab", data, "--telling")["telling"]["tag1"][0]["text"]


def test_runs_from_python():
    model = sentilab.train(TEXTS, tag_lists(MARKS))
    assert model.predict(["t1w0 t1w1 w3", "qqq"]) == [["tag1"], []]
    assert model.explain("t1w0 t1w1 w3").labels == ["tag1"] and model.held_out()[0]["label"] in tag_lists(MARKS)
    assert "t2" in model.strongest(1)["tag2"][0][0]


def test_the_audit_finds_missing_and_wrong_labels(tmp_path):
    marks, rows = MARKS.copy(), np.arange(0, 500, 25)
    marks[rows, rows % 2] ^= True
    found = run_json(
        "audit", write_table(tmp_path / "a.csv", text=TEXTS, tags=[*map(json.dumps, tag_lists(marks))]), "--top", 0
    )
    assert (
        average_precision_score([(row["row"] - 1) % 25 == 0 for row in found], [row["score"] for row in found]) > 0.85
    )
    assert all(sorted(row["suggested"]) == tag_lists(MARKS)[row["row"] - 1] for row in found[:10])
    assert any(row["missing"] for row in found[:20]) and any(row["wrong"] for row in found[:20])


def test_labelling_from_python(tmp_path):
    path, lists = write_table(tmp_path / "inbox.csv", text=TEXTS), tag_lists(MARKS)
    labeller = sentilab.labeller(path, ["tag0", "tag1", "tag2"], several=True, encoder=None)
    for _ in range(6):
        for item in labeller.next(25):
            labeller.assign(item, lists[item.row - 1])
    assert labeller.curve().points[-1][1] > 0.8
    assert sentilab.train(path).result.micro_f1 > 0.8
    labeller.rename("tag2", "tag1")
    labeller.export(tmp_path / "out.parquet")
    exported = {
        row: tags
        for row, tags in enumerate(pl.read_parquet(tmp_path / "out.parquet")["label"].to_list())
        if tags is not None
    }
    assert len(exported) == 150 and all(
        set(tags) == {n.replace("2", "1") for n in lists[row]} for row, tags in exported.items()
    )
