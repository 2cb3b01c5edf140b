import numpy as np
import pytest

import sentilab
from backend.runs import evaluate, store
from tests.commands import run_json

TEXTS = [f"{word} number {n}" for n in range(20) for word in ("lovely", "horrid")]


def test_training_on_lists(tmp_path):
    model = sentilab.train(TEXTS, np.array([1, 0] * 20), name="lists", c=2)
    assert (model.labels, model.result.test_accuracy) == (["0", "1"], 1)
    assert sentilab.load("lists").predict(iter(["so lovely", "horrid", None])) == ["1", "0", None]
    assert "lovely" in dict(model.strongest(5)["1"])
    assert len(evaluate.test_rows(store.find("lists"))) == 8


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
