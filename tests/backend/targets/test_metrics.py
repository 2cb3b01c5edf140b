import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from sentilab.backend.targets.metrics import Scores


def scores(truth, predicted, confidence=0.8):
    probabilities = np.where(np.arange(3) == np.c_[predicted], np.c_[confidence], (1 - np.c_[confidence]) / 2)
    return Scores.of([*"abcd"], np.array(truth), probabilities, np.arange(len(truth)))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1))
def test_equal_to_the_libraries(pairs):
    truth, predicted = map(list, zip(*pairs, strict=True))
    ours = scores(truth, predicted)
    assert ours.macro_f1 == pytest.approx(metrics.f1_score(truth, predicted, average="macro", zero_division=0))
    theirs = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    np.testing.assert_allclose([(s.precision, s.recall, s.f1, s.rows) for s in ours.per_label], np.transpose(theirs))
    matrix = [[ours.confusion[a, b] for b in range(4)] for a in range(4)]
    assert matrix == metrics.confusion_matrix(truth, predicted, labels=range(4)).tolist()
    wilson = binomtest(int(ours.right.sum()), len(pairs)).proportion_ci(method="wilson")
    assert ours.interval == pytest.approx(tuple(wilson), abs=1e-6)
    assert sum(group.rows for group in ours.by_length) == len(pairs)
    assert ours.unknown_labels == ["d"] * (3 in truth)


def test_calibration_error_and_the_order_of_mistakes():
    ours = scores([0, 0, 0, 0], [0, 1, 0, 2], [0.55, 0.55, 1.0, 0.92])
    assert ours.ece == pytest.approx(0.5 * 0.05 + 0.5 * 0.46)
    assert ours.mistakes().tolist() == [3, 1]


def test_of_many_labels_it_keeps_the_likeliest_and_the_true_one():
    probabilities, truth = np.random.default_rng(0).dirichlet(np.ones(50), 20), np.arange(20)
    ours = Scores.of([*map(str, range(50))], truth, probabilities, truth)
    assert (ours.likeliest == np.argsort(-probabilities)[:, :10]).all()
    np.testing.assert_allclose(ours.true_probabilities, probabilities.diagonal(), rtol=1e-6)


def test_mcnemar():
    gap = scores([0] * 12, [0] * 10 + [1, 1]).compare(scores([0] * 12, [1] * 9 + [0, 0, 2]))
    assert (len(gap.only_first), len(gap.only_second), len(gap.disagree)) == (9, 1, 11)
    assert gap.p_value == pytest.approx(2 * 11 / 1024)
