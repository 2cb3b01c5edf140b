"""`TextClassifier` among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import check_do_not_raise_errors_in_init_or_set_params, check_get_params_invariance

import sentilab
from sentilab import TextClassifier
from sentilab.backend.io.locate import DEMO
from tests.corpora import FROM_SCRATCH, sentences

FRAME = pd.read_csv(DEMO, sep="\t", quoting=3)
X, Y = FRAME.text, FRAME.label


@pytest.mark.parametrize("check", [check_get_params_invariance, check_do_not_raise_errors_in_init_or_set_params])
def test_it_passes_the_checks_that_need_no_numeric_input(check):
    check("TextClassifier", TextClassifier(c=1.0))
    assert is_classifier(TextClassifier())


def test_settings_are_parameters():
    original = TextClassifier("lstm", hidden=8, rate=0.1)
    copy = clone(original).set_params(epochs=2, hidden=4)
    assert (original.hidden, copy.hidden, copy.epochs) == (8, 4, 2)
    assert repr(copy) == "TextClassifier(epochs=2, hidden=4, model='lstm', rate=0.1)"
    with pytest.raises(ValueError, match="No model has a setting 'epoch'"):
        copy.set_params(epoch=1)
    with pytest.raises(NotFittedError):
        copy.predict(["a"])


def test_it_works_in_searches_and_pipelines_and_writes_nothing(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cross_val_score(TextClassifier(), X, Y, cv=3, scoring="roc_auc").min() > 0.85
    grid = [{"textclassifier__c": [0.1, 1]}, {"textclassifier__model": ["nb"], "textclassifier__vocabulary": [2]}]
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["text"])), TextClassifier())
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(FRAME, Y)
    assert search.cv_results_["rank_test_score"][2] == 3 and search.best_score_ > 0.8
    assert "TextClassifier" in estimator_html_repr(search)
    assert CalibratedClassifierCV(TextClassifier(), cv=2).fit(X, Y).score(X, Y) > 0.9
    assert [*tmp_path.iterdir()] == []


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("pair", [("a", "B"), (10, 9), (True, False), ("yes", "Yes"), (1.0, 0.0)])
def test_it_takes_any_column_and_always_answers_with_a_label(column, pair, tmp_path):
    fitted = TextClassifier().fit(column(["good", "fine", "bad"]), column([pair[0], pair[0], pair[1]]))
    fitted.save(tmp_path / "model")
    for classifier in (fitted, TextClassifier.load(tmp_path / "model")):
        assert classifier.classes_.tolist() == sorted(pair)
        answers = classifier.predict(column(["bad", "qwzx", ""])).tolist()
        assert answers == [pair[1], pair[0], pair[0]] and type(answers[0]) is type(pair[0])


@pytest.mark.parametrize("model", [*FROM_SCRATCH, "classic-lstm"])
def test_every_model_trains_on_every_row_and_survives_pickling(model):
    texts = [f"{text} only{number}" for number, text in enumerate(sentences(60))]
    fitted = TextClassifier(model, device="cpu").fit(texts, [0, 1] * 30)
    assert all(fitted.explain(text).words[-1].known for text in texts)
    members = getattr(fitted.classifier_.model, "members", {})
    assert all(member.model.knows([f"only{n}" for n in range(60)]).all() for member in members.values())
    assert (pickle.loads(pickle.dumps(fitted)).predict_proba(texts) == fitted.predict_proba(texts)).all()


@pytest.mark.parametrize("model", FROM_SCRATCH)
def test_sample_weights_decide_between_conflicting_rows(model):
    texts = [f"{word} {filler}" for filler in sentences(100) for word in ("north", "south")] * 2
    y = np.array([0, 1] * 100 + [1, 0] * 100)
    for heavy, expected in [(0, [0, 1]), (1, [1, 0])]:
        weights = np.where(np.arange(400) // 200 == heavy, 10, 1)
        fitted = TextClassifier(model, device="cpu").fit(texts, y, sample_weight=weights)
        assert fitted.predict(["north", "south"]).tolist() == expected


def test_a_weight_of_zero_drops_a_row_and_equal_weights_change_nothing():
    plain = TextClassifier().fit(X, Y).predict_proba(X)
    weighted = TextClassifier().fit([*X, "wonderful"], [*Y, "other"], sample_weight=[0.01] * len(X) + [0])
    np.testing.assert_allclose(weighted.predict_proba(X), plain, atol=1e-5)


def test_it_is_saved_only_where_nothing_is_lost_and_loads_runs_too(tmp_path):
    run = sentilab.train("demo", model="nbsvm", c=0.5)
    loaded = TextClassifier.load(run.name)
    assert (loaded.predict_proba(X) == run.predict_proba(X)).all()
    assert repr(loaded) == "TextClassifier(c=0.5, model='nbsvm')"
    loaded.save(tmp_path / "model")
    with pytest.raises(sentilab.UserError, match="exists already"):
        loaded.save(tmp_path / "model")
    with pytest.raises(sentilab.UserError, match="inside a run"):
        loaded.save(run.folder, force=True)
    (path := tmp_path / "model/model.safetensors").write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(sentilab.UserError, match="checksum"):
        TextClassifier.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("classifier", "arguments", "cause"),
    [
        (TextClassifier(), (["a", "b"], [1]), "2 texts but 1 label"),
        (TextClassifier(), (["a", "b"], [1, 1]), "only one label"),
        (TextClassifier(), ([], []), "no rows"),
        (TextClassifier(), (["a", "b"], [1, None]), "position 1 is missing"),
        (TextClassifier(), (["a", "b"], [1, "x"]), "mix strings and numbers"),
        (TextClassifier(), (["a", "b"], [0.1, 0.7]), "continuous"),
        (TextClassifier(), (["a", "b"], [0, 1], [1, -1]), "sample_weight"),
        (TextClassifier(), (FRAME, Y), "one column"),
        (TextClassifier(), (["", " "], [0, 1]), "empty"),
        (TextClassifier(hidden=3), (X, Y), "no setting 'hidden'"),
        (TextClassifier("bert"), (X, Y), "no model 'bert'"),
        (TextClassifier(seed=-1), (X, Y), "seed"),
    ],
)
def test_bad_input_is_a_value_error_with_its_cause(classifier, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        classifier.fit(*arguments)
