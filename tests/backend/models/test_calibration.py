"""Probabilities and class weights, and the held-out rows that they rest on."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sentilab
from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.cross_validation import held_out_folds
from sentilab.backend.models.settings import Config
from sentilab.backend.models.task import Examples, Task
from sentilab.backend.targets.single_label import SingleLabel, softmax
from tests.corpora import fitted, topics

FAMILIES = ["ngram", "nb", "logreg", "nbsvm", "dotprod", "lstm", "ensemble"]


def calibrated(scores, y):
    ones = np.ones(len(y))
    return softmax(Calibration.fit(scores, y, ones, ones, np.bincount(y)).logits(scores, ones))


def test_it_finds_the_true_temperature_at_each_length():
    rng = np.random.default_rng(0)
    lengths, true = rng.integers(5, 500, 20_000), rng.normal(size=(20_000, 3)) * 2
    labels = (true + rng.gumbel(size=true.shape)).argmax(1)
    found = Calibration.fit(true * np.sqrt(lengths)[:, None], labels, lengths, np.ones(len(labels)))
    np.testing.assert_allclose(found.factors(np.array([9, 400]))[:, 0], [1 / 3, 1 / 20], rtol=0.1)


@pytest.mark.parametrize("offsets", [[0, 0, 0], [3, 0, -3], [-1, 2, 0]])
def test_it_undoes_a_bias_for_some_labels(offsets):
    rng = np.random.default_rng(0)
    true = rng.normal(size=(20_000, 3)) * 2 + [1.5, 0.2, 0]
    labels = (true + rng.gumbel(size=true.shape)).argmax(1)
    assert np.abs(calibrated((true + offsets) / 7, labels) - softmax(true)).mean() < 0.015


def test_a_few_rows_that_are_all_right_do_not_prove_certainty():
    scores = np.array([[1.0, -1], [-1, 1]] * 4)
    assert 0.6 < calibrated(scores, scores.argmax(1)).max() < 0.95


@given(st.integers(0, 1000), st.integers(10, 100))
def test_scores_that_tell_nothing_stay_in_order_and_near_a_guess(seed, half):
    scores = np.random.default_rng(seed).normal(size=(2 * half, 2))
    probabilities = calibrated(scores, np.arange(2 * half) % 2)[:, 1]
    assert 0.002 < probabilities.std() < 0.16 and np.corrcoef(probabilities, np.diff(scores)[:, 0])[0, 1] > 0.99


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1, max_size=40))
def test_folds_keep_clusters_whole_and_leave_every_label_to_train_on(rows):
    y, clusters = np.array(rows).T
    folds = held_out_folds(Task(SingleLabel([*"abcd"]), Examples(y, y, clusters=clusters), len(y)), Config())
    assert len({row for fold in folds for row in fold}) == sum(map(len, folds))
    for fold in folds:
        assert set(np.delete(y, fold)) == set(y) and not set(np.delete(clusters, fold)) & set(clusters[fold])


@pytest.mark.parametrize("name", FAMILIES)
def test_on_few_rows_each_is_held_out_once_and_all_are_learnt(name):
    train, (texts, labels) = topics(90, [0.5, 0.5], 0, signal=0), topics(10, [0.5, 0.5], 1, signal=0)
    found = fitted(name, train, ([f"{text} late" for text in texts], labels))
    assert found.held_out_rows.tolist() == [*range(100)] and found.validation_accuracy < 0.68
    assert found.training_rows == 100 and found.classifier.predict(["late"]).has_evidence.all()


@pytest.mark.parametrize("name", FAMILIES)
def test_answers_follow_unbalanced_labels_unless_they_are_weighted(name):
    train, validation, (texts, truth) = (topics(n, [0.9, 0.1], n, signal=0.06) for n in (1500, 300, 2000))
    plain, weighted = (
        fitted(name, train, validation, class_weights=weights).classifier.predict(texts).probabilities[:, 1]
        for weights in (False, True)
    )
    assert plain.mean() == pytest.approx(truth.mean(), abs=0.03) and ((plain > 0.5) == truth).mean() > 0.9
    assert np.mean([weighted[truth == label].mean() for label in (0, 1)]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("name", FAMILIES[:5])
def test_one_common_word_after_long_texts_is_little_evidence(name):
    texts, labels = topics(400, [0.5, 0.5], 0)
    texts = [f"the {text} {text} {'so ' * 20 * label}" for text, label in zip(texts, labels, strict=True)]
    assert fitted(name, (texts, labels)).classifier.predict(["the"]).probabilities.max() < 0.62


def test_a_perfect_score_that_misses_a_label_says_so():
    texts, _ = topics(31, [1.0], 0)
    result = sentilab.train(texts, ["rare"] + ["usual"] * 30).result
    assert result.test_accuracy == 1
    assert all(
        part in " ".join(result.notes) for part in ("never predicted 'rare'", "No test row has 'rare'", "anywhere")
    )


def test_a_run_keeps_its_held_out_scores_and_names_a_label_that_it_never_predicts(tmp_path):
    texts, labels = topics(300, [0.5, 0.5], 0)
    names = ["odd" if row % 15 == 0 else "ab"[label] for row, label in enumerate(labels)]
    (path := tmp_path / "rows.csv").write_text("text,label\n" + "".join(map("{},{}\n".format, texts, names)))
    model = sentilab.train(path)
    held = sentilab.load(model.name).held_out()
    assert len(held) == model.result.training_rows == 300 - model.result.rows["test"]
    assert all(row["label"] == names[row["row"] - 1] and row["file"] == "rows.csv" for row in held)
    assert np.mean([row["label"] == row["predicted"] for row in held]) == model.result.validation_accuracy
    assert {row["label"] for row in sorted(held, key=lambda row: row["probability"])[:8]} == {"odd"}
    assert "The model never predicted 'odd'." in " ".join(model.result.notes)
