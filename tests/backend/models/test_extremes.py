"""Many labels, and huge texts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.evaluation.explain import explain
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.linear.label_counts import label_counts
from sentilab.backend.models.linear.weights import find_places
from sentilab.backend.models.recurrent import batching
from sentilab.backend.text.ngrams import Bags
from sentilab.backend.text.tokens import offsets_of
from tests.corpora import fitted, sentences, topics


@given(st.lists(st.tuples(st.sets(st.integers(0, 9)), st.integers(0, 99), st.integers(1, 3)), min_size=1))
def test_sparse_counts_equal_dense_ones(rows):
    sets, y, weights = zip(*rows, strict=True)
    bags = Bags(np.array([node for bag in sets for node in bag], np.int32), offsets_of(np.array([*map(len, sets)])))
    y, weights, nodes = np.array(y, np.int32), np.array(weights, np.float32), np.arange(10, dtype=np.int32)
    sparse, dense = label_counts(bags, y, weights, 10, 100), bags.totals(y, (10, 100), weights=weights)
    assert (sparse.of_ngrams(nodes) == dense).all() and (sparse.ngram_sums() == dense.sum(axis=1)).all()
    for column, (found, values) in enumerate(sparse.by_columns()):
        places = find_places(nodes, sparse.starts, sparse.columns, 100, column, np.empty(10, np.int32))
        assert sparse.values[places].tolist() == values.tolist() == dense[found, column].tolist()
        assert values.sum() == dense[:, column].sum()


def test_a_keyword_among_other_words_is_found_for_each_of_many_labels(tmp_path):
    y, labels = np.arange(3600) % 300, [f"label {number}" for number in range(300)]
    texts = [f"{text} key{label}" for text, label in zip(sentences(len(y)), y, strict=True)]
    fitted("ngram", (texts[:3000], y[:3000]), labels=labels).classifier.save(tmp_path)
    model = Classifier.load(tmp_path)
    assert model.score(texts[3000:], y[3000:]).accuracy > 0.98
    assert len(model.model.weights.values) < 0.1 * len(model.model.ngrams) * len(labels)
    assert model.strongest(1)["label 7"][0][0] == "key7" == explain(model, texts[3007]).phrases[0].text


def test_scoring_in_blocks_changes_nothing(monkeypatch):
    (texts, y), model = topics(50, [0.3, 0.3, 0.4], 1), fitted("ngram", topics(90, [0.3, 0.3, 0.4], 0), labels="abc")
    whole = model.classifier.score(texts, y)
    monkeypatch.setattr("sentilab.backend.models.classifier.CELLS_AT_ONCE", 21)
    np.testing.assert_equal(model.classifier.score(texts, y).arrays(), whole.arrays())


@pytest.mark.parametrize("piece", [32, 0])
def test_a_network_reads_the_start_and_the_end_of_a_huge_text(monkeypatch, piece):
    monkeypatch.setattr(batching, "MOST_TOKENS", 200)
    (texts, y), half = topics(40, [0.5, 0.5], 0), ["t0w1"] * 100
    huge = " ".join([*half, *["t1w1"] * 5000, *half])
    model = fitted("lstm", ([huge, *texts], [0, *y]), piece=piece, hints=0, epochs=1, calibrate=False).classifier
    first, second = model.predict([huge, " ".join(half * 2)]).probabilities
    np.testing.assert_allclose(first, second, atol=1e-5)
    pushed = [at for at, word in enumerate(explain(model, huge).words) if word.pushes["a"]]
    assert pushed == [*range(100), *range(5100, 5200)]
