from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from sentilab.backend.evaluation.explain import explain, trace
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.targets.single_label import softmax
from tests.corpora import DEMO, FROM_SCRATCH, fitted, topics

LINEAR = ["ngram", "nb", "logreg", "nbsvm", "dotprod"]
TEST = DEMO.test.texts.to_pylist()


def trained(*arguments, **changes):
    return fitted(*arguments, **changes).classifier


@cache
def on_demo(name, **changes):
    train, validation = ((split.texts.to_pylist(), split.labels) for split in (DEMO.train, DEMO.validation))
    return trained(name, train, validation, DEMO.labels, **changes)


@pytest.mark.parametrize("name", FROM_SCRATCH)
def test_learns_the_demo(name):
    assert (on_demo(name).predict(TEST).probabilities.argmax(1) == DEMO.test.labels).mean() > 0.72


@pytest.mark.parametrize("name", FROM_SCRATCH)
def test_learns_four_unbalanced_labels(name):
    train, validation, test = (topics(n, [0.6, 0.2, 0.15, 0.05], n) for n in (600, 100, 200))
    model = trained(name, train, validation, "abcd")
    assert (model.predict(test[0]).probabilities.argmax(1) == test[1]).mean() > 0.9


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *((name, {}) for name in FROM_SCRATCH),
        ("lstm", {"bidirectional": True, "layers": 2, "readout": "last", "piece": 0, "init": "xavier", "epochs": 1}),
        ("gru", {"bidirectional": True, "readout": "max", "head": 8, "dropout": 0.2, "epochs": 1}),
        ("nbsvm", {"shortest": 2, "ngrams": 3, "vocabulary": 500, "blend": 0.5, "values": "counts"}),
    ],
)
def test_a_text_scores_the_same_alone_as_in_a_batch_and_after_loading(name, changes, tmp_path):
    model, texts = on_demo(name, **changes), [*TEST[:12], "", "qwzx", " ".join(TEST)]
    model.save(tmp_path)
    loaded = Classifier.load(tmp_path)
    alone = np.vstack([loaded.predict([text]).probabilities for text in texts])
    np.testing.assert_allclose(model.predict(texts).probabilities, alone, atol=1e-5)
    assert (~model.decide(model.predict(texts)).accepted).tolist() == [False] * 12 + [True, True, False]
    assert model.predict([]).probabilities.shape == (0, 2)


@pytest.mark.parametrize("name", FROM_SCRATCH)
def test_validation_rows_are_unknown_to_the_model_that_they_judge(name):
    train, (texts, labels) = topics(200, [0.5, 0.5], 0), topics(100, [0.5, 0.5], 1, signal=0)
    validation = ([f"{text} {('zzz', 'qqq')[label]}" for text, label in zip(texts, labels, strict=True)], labels)
    assert fitted(name, train, validation).held_out.right[-100:].mean() < 0.7


@pytest.mark.parametrize("name", FROM_SCRATCH)
def test_two_rows_are_enough_to_train(name):
    model = trained(name, (["good", "bad"], [0, 1]))
    assert np.isfinite(model.predict(["good", "bad film"]).probabilities).all()


sentences = st.lists(st.sampled_from("abcde"), min_size=1, max_size=8).map(" ".join)


@given(st.lists(st.tuples(sentences, st.integers(0, 2)), max_size=20), st.sampled_from(["counts", "presence"]))
def test_naive_bayes_equals_multinomial_nb(examples, values):
    texts, labels = zip(*examples, ("a", 0), ("b", 1), ("c a", 2), strict=True)
    x = CountVectorizer(token_pattern=r"\S+", ngram_range=(1, 2), binary=values == "presence").fit_transform(texts)
    ours = trained("nb", (texts, labels), labels="xyz", values=values, calibrate=False).predict(texts).probabilities
    np.testing.assert_allclose(ours, MultinomialNB().fit(x, labels).predict_proba(x), atol=1e-5)


@pytest.mark.parametrize("name", LINEAR)
def test_a_linear_models_pushes_add_up_exactly(name):
    model = on_demo(name)
    for text in [*TEST[:10], "great great great qwzx"]:
        found = explain(model, text)
        [bias] = model.calibration.logits(model.model.predict([""]).logits, np.array([len(found.words)]))
        pushed = [bias[i] + sum(word.pushes[label] for word in found.words) for i, label in enumerate(model.labels)]
        np.testing.assert_allclose(softmax(np.array(pushed)), [*found.probabilities.values()], atol=1e-4)
    assert [word.known for word in found.words] == [True, True, True, False]


@pytest.mark.parametrize("name", ["lstm", "gru", "rnn", "ensemble"])
def test_removing_the_top_words_moves_the_score_more_than_removing_random_ones(name):
    model, rng, drops = on_demo(name), np.random.default_rng(0), []
    for text in [text for text in TEST if len(text) > 100][:20]:
        found = explain(model, text)
        top = np.argsort([-word.pushes[found.label] for word in found.words])
        rest = (" ".join(found.words[i].token for i in sorted(order[3:])) for order in (top, rng.permutation(top)))
        scores = model.calibrated_output([text, *rest]).logits
        margins = (scores - scores.mean(1, keepdims=True))[:, model.labels.index(found.label)]
        drops.append(margins[0] - margins[1:])
    by_top, by_chance = np.mean(drops, axis=0)
    assert by_top > 2 * abs(by_chance)


def test_the_trace_is_the_answer_for_each_beginning():
    model, words = on_demo("lstm"), ["a", "dull", "start", "but", "a", "wonderful", "film"]
    expected = model.predict([" ".join(words[:n]) for n in range(1, 8)]).probabilities
    np.testing.assert_allclose([[*p.values()] for _, p in trace(model, " ".join(words))], expected, atol=1e-5)
    assert trace(model, "") == []
