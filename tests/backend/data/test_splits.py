from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.data.arrays import first_occurrences
from backend.data.corpus import Corpus, Split
from backend.data.source import Source
from backend.data.splits import partition
from backend.errors import UserError


def corpus_of(labels="abcd", **splits):
    def split(rows):
        codes = np.array([labels.index(label) for _, label in rows], np.int32)
        return Split(pa.chunked_array([[text for text, _ in rows]], pa.string()), codes)

    return Corpus(Source("test"), "test", tuple(labels), {name: split(rows) for name, rows in splits.items()})


def rows_of(parts, name):
    split = getattr(parts, name)
    return list(zip(split.texts.to_pylist(), (parts.labels[code] for code in split.labels), strict=True))


SORTED = [(f"text {n}", "a" if n < 800 else "b") for n in range(1000)]


def test_shares_are_stratified_and_the_test_rows_never_change():
    first, again, other = (partition(corpus_of(train=SORTED), *how) for how in [(0.1, 0), (0.1, 0), (0.1, 1)])
    assert Counter(label for _, label in rows_of(first, "test")) == {"a": 160, "b": 40}
    assert Counter(label for _, label in rows_of(first, "validation")) == {"a": 64, "b": 16}
    assert rows_of(first, "validation") == rows_of(again, "validation") != rows_of(other, "validation")
    without = partition(corpus_of(train=SORTED), 0, 7)
    assert rows_of(first, "test") == rows_of(other, "test") == rows_of(without, "test")
    assert (len(without.train), len(without.validation)) == (800, 0)


def test_given_splits_stay_and_learnable_labels_come_first():
    given = {"train": [("x", "b"), ("y", "d")], "validation": [("x", "c")], "test": [("x", "a"), ("y", "d")]}
    parts = partition(corpus_of(**given), 0.5, 0)
    assert (parts.labels, parts.learnable) == (("b", "d", "a", "c"), 2)
    assert {name: rows_of(parts, name) for name in given} == given


def test_held_out_test_rows_avoid_a_given_validation_split():
    parts = partition(corpus_of(train=SORTED, validation=SORTED[::2]), 0.1, 0)
    assert len(parts.test) == 200
    assert not set(rows_of(parts, "test")) & set(SORTED[::2])


def test_one_very_common_text_does_not_upset_the_shares():
    parts = partition(corpus_of(train=SORTED + [("", "a")] * 1000), 0.1, 0)
    assert (len(parts.test), len(parts.validation)) == (400, 160)


def test_many_small_labels_still_give_a_test_split():
    labels = [str(n) for n in range(50)]
    assert len(partition(corpus_of(labels, train=[(str(n), labels[n // 2]) for n in range(100)]), 0, 0).test) == 20


@pytest.mark.parametrize("share", [-0.1, 1, float("nan")])
def test_bad_share(share):
    with pytest.raises(UserError, match="validation share"):
        partition(corpus_of(train=SORTED), share, 0)


@given(
    st.lists(st.tuples(st.integers(0, 30).map(str), st.sampled_from("abcd")), min_size=1, max_size=80),
    st.floats(0, 0.99),
    st.integers(),
)
def test_no_row_is_lost_leaked_or_reordered(rows, share, seed):
    parts = partition(corpus_of(train=rows), share, seed)
    assert len(parts.train) + len(parts.validation) + len(parts.test) == len(rows)
    for name in ("train", "validation", "test"):
        texts = {text for text, _ in rows_of(parts, name)}
        assert rows_of(parts, name) == [row for row in rows if row[0] in texts]
    assert {label for _, label in rows_of(parts, "train")} == {label for _, label in rows}
    assert set(parts.labels[: parts.learnable]) == {label for _, label in rows}


chunks = st.lists(st.lists(st.text("aé", max_size=3).map(lambda s: f"{'x' * 9}{s}{'y' * 30}" * (s != "")), max_size=6))


@given(chunks)
def test_first_occurrences(chunks):
    texts = [text for chunk in chunks for text in chunk]
    assert first_occurrences(pa.chunked_array(chunks, pa.string())).tolist() == [*map(texts.index, texts)]


@given(chunks.filter(any), st.data())
def test_take_and_add(chunks, data):
    texts = [text for chunk in chunks for text in chunk]
    split = Split(pa.chunked_array(chunks, pa.string()), np.arange(len(texts), dtype=np.int32))
    rows = data.draw(st.lists(st.integers(0, len(texts) - 1)))
    joined = split.take(rows) + split
    assert joined.texts.to_pylist() == [texts[row] for row in rows] + texts
    assert joined.labels.tolist() == [*rows, *range(len(texts))]
