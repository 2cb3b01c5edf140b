import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from sentilab.backend.models.platt import calibration_for
from sentilab.backend.targets.base import marked, padded_lists
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.targets.multi_label import MultiLabel, sigmoid


def encoded(marks):
    return padded_lists([np.flatnonzero(row) for row in marks])


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(2, 14))
def test_metrics_equal_scikit_learns(seed, rows, labels):
    rng, names = np.random.default_rng(seed), [*map(str, range(labels))]
    truth, probabilities = rng.random((rows, labels)) < rng.random(), rng.random((rows, labels))
    target = MultiLabel(names, thresholds=rng.random(labels).tolist())
    given_ = probabilities >= target.thresholds
    blocks = [slice(rows // 2), slice(rows // 2, None)]
    scores = Scores.joined(
        [target.score(encoded(truth[at]), probabilities[at], np.ones(rows, int)[at]) for at in blocks]
    )
    present = np.flatnonzero((truth | given_).any(axis=0))

    assert (marked(scores.predicted, labels) == given_).all()
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, given_))
    assert scores.micro_f1 == pytest.approx(metrics.f1_score(truth, given_, average="micro", zero_division=0))
    assert scores.credit.mean() == pytest.approx(metrics.f1_score(truth, given_, average="samples", zero_division=1))
    if len(present):
        assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, given_, labels=present, average="macro"))
        expected = metrics.precision_recall_fscore_support(truth, given_, labels=present, zero_division=0)
        assert np.allclose([(s.precision, s.recall, s.f1, s.rows) for s in scores.per_label], np.transpose(expected))
        matrices = metrics.multilabel_confusion_matrix(truth, given_, labels=present)
        assert [(s.missed, s.extra) for s in scores.per_label] == [(m[1, 0], m[0, 1]) for m in matrices]
    if (has := truth.any(axis=1)).any():
        first = probabilities == probabilities.max(axis=1, keepdims=True)
        assert scores.precision_at_1 == pytest.approx(metrics.precision_score(truth[has], first[has], average="micro"))
    logits, y = rng.normal(size=truth.shape), encoded(truth)
    on_device = target.is_right(torch.tensor(logits), torch.tensor(y).long()).mean().item()
    assert on_device == pytest.approx(target.quick_score(logits, y))


def test_each_label_is_calibrated_and_a_rare_one_keeps_near_the_common_threshold():
    rng, target = np.random.default_rng(0), MultiLabel(list("abcd"))
    logits = rng.normal(size=(20_000, 4)) * [4, 0.7, 2, 0.5] + [0, -2, -1, -9]
    truth, scores, ones = (
        rng.random(logits.shape) < sigmoid(logits),
        logits * [0.3, 0.5, 0.4, 0.4] + [0, 1, -1, 0],
        np.ones(20_000),
    )
    y = encoded(truth)
    probabilities = sigmoid(calibration_for(target, scores, y, ones, ones, truth.sum(axis=0)).logits(scores, ones))
    assert np.abs(probabilities - sigmoid(logits)).mean(axis=0).max() < 0.04
    easy, hard, _, rare = target.tuned(y, probabilities, y).thresholds
    assert hard < 0.2 and hard + 0.1 < rare < easy
