import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.data.corpus import Split
from sentilab.backend.data.splits import partition
from sentilab.backend.data.splits_by_position import first_occurrences
from sentilab.backend.errors import UserError
from tests.corpora import corpus_of, sentences


def rows_of(parts, name):
    split = getattr(parts, name)
    return list(zip(split.texts.to_pylist(), (parts.labels[code] for code in parts.y(split)), strict=True))


SORTED = [(f"text {n}", "a" if n < 800 else "b") for n in range(1000)]
TEXTS = sentences(500)


def sides(rows, labels="abcd", **given):
    parts = partition(corpus_of(labels, train=rows, **given), 0.1, 0)
    return {text: name for name in ("train", "validation", "test") for text, _ in rows_of(parts, name)}


def test_each_label_gives_about_its_share_and_the_test_rows_never_change():
    first, again, other = (partition(corpus_of(train=SORTED), *how) for how in [(0.1, 0), (0.1, 0), (0.1, 1)])
    assert Counter(label for _, label in rows_of(first, "test")) == pytest.approx({"a": 160, "b": 40}, rel=0.25)
    assert len(first.validation) == pytest.approx(80, rel=0.25)
    assert rows_of(first, "validation") == rows_of(again, "validation") != rows_of(other, "validation")
    without = partition(corpus_of(train=SORTED), 0, 7)
    assert rows_of(first, "test") == rows_of(other, "test") == rows_of(without, "test")
    assert len(without.validation) == 0


@given(st.integers())
def test_edits_leave_the_other_rows_on_their_side(seed):
    chance = random.Random(seed)
    rows = [(text, chance.choice("ab")) for text in TEXTS[:400]]
    edited = [(text, "ab"[label == "a"] if chance.random() < 0.05 else label) for text, label in rows[10:]]
    edited += [(text, "a") for text in TEXTS[400:]] + [(f"Fwd: {text.upper()}", "b") for text in TEXTS[20:40]]
    before, after = sides(rows), sides(edited[::-1])
    assert [text for text in TEXTS[10:400] if before[text] != after[text]] == []


def test_small_labels_are_on_both_sides_and_an_edit_moves_few_rows():
    labels = [str(n) for n in range(80)]
    rows = [(text, labels[n % 80]) for n, text in enumerate(TEXTS[:480])]
    before, after = sides(rows, labels), sides(rows[1:], labels)
    in_test = Counter(label for text, label in rows if before[text] == "test")
    assert len(in_test) == 80 and max(in_test.values()) <= 3
    assert sum(before[text] != after[text] for text, _ in rows[1:]) <= 2


@pytest.mark.parametrize(
    "form", ["{} ", "RT @bob: {}", "{}!!", "FW: {}", "{} bit.ly/3x", "{} https://t.co/a1", "RT @a: RT @b_c: {}"]
)
def test_near_copies_stay_on_one_side(form):
    found = sides(
        [(text, "ab"[n % 2]) for n, plain in enumerate(TEXTS) for text in (plain, form.format(plain).upper())]
    )
    assert all(found[text] == found[form.format(text).upper()] for text in TEXTS)
    assert Counter(found.values())["test"] == pytest.approx(0.2 * len(found), rel=0.25)


@pytest.mark.parametrize("authors", [2, 5, 100])
def test_a_group_stays_on_one_side(authors):
    rows = [(text, "ab"[n // authors % 2], f"author {n % authors}") for n, text in enumerate(TEXTS)]
    found = sides(rows)
    assert len({(author, found[text]) for text, _, author in rows}) == authors
    assert {"train", "test"} <= set(found.values())


def test_a_text_that_every_group_has_does_not_join_them_all():
    rows = [(text, "ab"[n % 2], f"author {n // 10}") for n, text in enumerate(TEXTS)]
    parts = partition(corpus_of(train=rows + [("Thanks!", "a", author) for _, _, author in rows[::10]]), 0, 0)
    assert len(parts.test) == pytest.approx(0.2 * 550, rel=0.5)


def test_given_splits_stay_and_learnable_labels_come_first():
    given = {"train": [("x", "b"), ("y", "d")], "validation": [("x", "c")], "test": [("x", "a"), ("y", "d")]}
    parts = partition(corpus_of(**given), 0.5, 0)
    assert (parts.target.labels, parts.unknown_labels) == (["b", "d"], ["a", "c"])
    assert {name: rows_of(parts, name) for name in given} == given


def test_held_out_test_rows_avoid_a_given_validation_split():
    parts = partition(corpus_of(train=SORTED, validation=SORTED[::2]), 0.1, 0)
    assert len(parts.test) == pytest.approx(100, rel=0.25)
    assert not set(rows_of(parts, "test")) & set(SORTED[::2])


def test_one_very_common_text_does_not_upset_the_shares():
    parts = partition(corpus_of(train=SORTED + [("", "a")] * 1000), 0.1, 0)
    assert (len(parts.test), len(parts.validation)) == pytest.approx((200, 80), rel=0.25)


def test_many_small_labels_still_give_a_test_split():
    labels = [str(n) for n in range(50)]
    parts = partition(corpus_of(labels, train=[(str(n), labels[n // 2]) for n in range(100)]), 0, 0)
    assert 10 <= len(parts.test) <= 30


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
    assert set(parts.target.labels) == {label for _, label in rows}


chunks = st.lists(st.lists(st.text("aé", max_size=3).map(lambda s: f"{'x' * 9}{s}{'y' * 30}" * (s != "")), max_size=6))


@given(chunks)
def test_first_occurrences(chunks):
    texts = [text for chunk in chunks for text in chunk]
    assert first_occurrences(pa.chunked_array(chunks, pa.string())).tolist() == [*map(texts.index, texts)]


@given(chunks.filter(any), st.data())
def test_take_and_add(chunks, data):
    texts = [text for chunk in chunks for text in chunk]
    split = Split(pa.chunked_array(chunks, pa.string()), np.arange(len(texts), dtype=np.int32), np.arange(len(texts)))
    rows = data.draw(st.lists(st.integers(0, len(texts) - 1)))
    joined = split.take(rows) + split
    assert joined.texts.to_pylist() == [texts[row] for row in rows] + texts
    assert joined.labels.tolist() == [*rows, *range(len(texts))]
