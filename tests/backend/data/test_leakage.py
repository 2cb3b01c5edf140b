"""Which texts are copies of each other, and which rows are the same row."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.data.identity import match_rows, row_ids, text_hashes
from sentilab.backend.data.leakage import clusters, overlapping
from sentilab.backend.data.signatures import signatures

LONG = "the soup was cold and the waiter did not seem to care"


def signed(*texts):
    return signatures(pa.chunked_array([texts], pa.string()))


def are_copies(one, other):
    first, second = clusters(signed(one, other))
    assert overlapping(signed(one), signed(other))[0] == overlapping(signed(other), signed(one))[0] == (first == second)
    return first == second


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("good", " GOOD!! "),
        ("good", "RT @bob: good"),
        ("RT @ann: good", "@bob @cy good https://t.co/x1"),
        ("good", "Re: FWD: good<br />"),
        ("good", "good pic.twitter.com/3xYz via @bob"),
        ("the soup was cold", "[2024-01-02 10:33] the soup was cold"),
        ("суп был совсем холодный", "Пользователь написал вчера: суп был совсем холодный"),
        (LONG, f"I don't know, but {LONG}"),
        (LONG, f"bob.smith@example.co.uk wrote: {LONG}"),
        ("does n't work", "doesn’t work"),
        ("Straße", "STRASSE"),
        ("ışık café", "IŞIK CAFE\u0301"),
        ("很好吃，很快", "转发：很好吃,很快"),
        ("see www.a.com now", "see now"),
        (LONG, f"honestly I think {LONG}"),
        (f"ann wrote: {LONG}", f"[spam] {LONG}"),
        (f"{LONG} 7/10", f"{LONG} 7 10"),
        ("http://a.com/x", "HTTP://A.COM/X "),
        ("", "  "),
    ],
)
def test_copies(one, other):
    assert are_copies(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("good", "not good"),
        ("a very good film", "not a very good film"),
        ("worth the money", "hardly worth the money"),
        ("好吃", "不好吃"),
        ("well :)", "well :("),
        ("great 😀", "great 😡"),
        ("😀 @bob", "😡 @bob"),
        ("+1", "-1"),
        ("3.5 stars", "35 stars"),
        ("I use C", "I use C++"),
        ("Pros: cheap", "Cons: cheap"),
        ("http://a.com", "http://b.com"),
        ("?", "!"),
        ("great", "Cons: great"),
        ("<3", "</3"),
        ("ok", "ok :'("),
        ("A", "A-"),
        ("C", "C#"),
        ("rating ***", "rating *****"),
        (LONG, f"not {LONG}"),
        (f"great food. {LONG}", f"awful food. {LONG}"),
        (f"{LONG} at all", LONG),
    ],
)
def test_not_copies(one, other):
    assert not are_copies(one, other)


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=60), min_size=1, max_size=20))
def test_a_signature_depends_on_its_text_alone(texts):
    assert (signed(*texts) == np.concatenate([signed(text) for text in texts])).all()
    assert (clusters(signed(*texts))[::-1] == clusters(signed(*texts[::-1]))).all()


def test_a_chain_of_copies_is_one_cluster():
    words = [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    assert len(set(clusters(signed(*(" ".join(words[start:]) for start in (9, 0, 15, 6, 3, 12)))))) == 1


def hashes(*texts):
    return text_hashes(pa.array(texts))


def test_an_id_survives_edits_to_other_rows():
    before, after = row_ids(hashes("same", "other", "same", "Same")), row_ids(hashes("new", "Same ", "same", "same"))
    assert len(set(before)) == 4
    assert after[1:].tolist() == before[[3, 0, 2]].tolist()


def test_rows_with_one_text_are_matched_by_their_labels_first():
    old = hashes("same", "same", "gone", "other"), hashes("a", "b", "a", "a")
    new = hashes("other", "same", "new", "same"), hashes("b", "b", "a", "a")
    assert match_rows(*old, *new).tolist() == [3, 1, -1, 0]
