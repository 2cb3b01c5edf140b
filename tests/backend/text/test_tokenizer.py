import re
import string
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.models.settings import TOKENIZERS
from sentilab.backend.text.tokenizer import locate, tokenize
from sentilab.backend.text.vocabulary import Vocabulary

PARTS = [
    *"ab AZ9_<>:;=-()'.,&\\\n\t",
    "<br />",
    "&amp;",
    "&#39;",
    ":)",
    "é",
    "İ",
    "Σ",
    "’",
    "好",
    "👍",
    "\u200d",
    "\u0301",
    "\x85",
]
texts = st.lists(st.sampled_from(PARTS)).map("".join) | st.text()


def words(text, tokenizer="default"):
    return tokenize([text], tokenizer).words(0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("great :) movie", "great :) movie"),
        ("fun :D :-P ;-) :( so <3", "fun :d :p ;) :( so <3"),
        ("Note:Please see http://a.b", "note : please see http : / / a . b"),
        ("end<br />Start<BR>again<a href='x'>link</a>", "end start again link"),
        ("I <3 this, far > the book <sigh>", "i <3 this , far > the book < sigh >"),
        ("Dvo&#345;&aacute;k &amp; co &nosuch; AT&T", "dvořák & co & nosuch ; at & t"),
        ("didn't DIDN’T didn&#39;t 'quoted'", "didn't didn't didn't ' quoted '"),
        ("7/10, 3.5 stars.... 1,000!", "7/10 , 3.5 stars ... 1,000 !"),
        ("cafe\u0301 café STRASSE Straße ﬁlm ＡＢＣ", "café café strasse strasse film abc"),
        ("co\u00adoperate a\u200bb", "cooperate a b"),
        ("👍🏽👍 ❤️❤ 👨‍👩‍👧🇫🇷🇩🇪", "👍🏽 👍 ❤ ❤ 👨‍👩‍👧 🇫🇷 🇩🇪"),
        ("नमस्ते दुनिया। فيلمٌ رائع", "नमस्ते दुनिया । فيلمٌ رائع"),
        ("很好吃！OK了 おいしい ｶﾞ", "很 好 吃 ! ok 了 お い し い ガ"),
        ("ดีมาก 좋은 영화", "ดี ม า ก 좋은 영화"),
        ("a\x85b\u2028c\x00d\ud800e", "a b c d e"),
    ],
)
def test_default(text, expected):
    assert words(text) == expected.split()


@given(st.text(st.characters(categories=["L"], max_codepoint=0x24F), min_size=1))
def test_unicode_forms_agree(text):
    assert words(unicodedata.normalize("NFD", text)) == words(unicodedata.normalize("NFC", text))


@given(texts)
def test_classic_words_follows_its_recipe(text):
    plain = re.sub(r"<[^>]*>", "", text).lower()
    faces = " ".join(re.findall(r"[:;=]-?[()]", plain)).replace("-", "")
    assert words(text, "classic-words") == (re.sub(r"\W+", " ", plain) + faces).split()


@given(texts)
def test_classic_punct_follows_its_recipe(text):
    marks = string.punctuation.replace("\\", "") + "“”¨«»®´·º½¾¿¡§£₤‘’"
    assert words(text, "classic-punct") == "".join(f" {c} " if c in marks else c for c in text.lower()).split()


@given(st.lists(texts, max_size=6), st.sampled_from(TOKENIZERS))
def test_a_text_is_cut_the_same_alone_as_among_others(many, tokenizer):
    together = tokenize(many, tokenizer)
    assert [together.words(row) for row in range(len(many))] == [words(text, tokenizer) for text in many]
    vocabulary = Vocabulary.of(together)
    assert Vocabulary.from_array(vocabulary.to_array()) == vocabulary


@given(texts, st.sampled_from(TOKENIZERS))
def test_places_are_in_order_and_inside_the_text(text, tokenizer):
    places = [edge for span in locate(text, tokenizer) for edge in span]
    assert len(places) == 2 * len(words(text, tokenizer))
    assert places == sorted(places)
    assert all(0 <= edge <= len(text) for edge in places)


def test_places_point_at_the_text_as_typed():
    text = "👍 A<br />caf&eacute;s, <b>好</b>"
    assert [text[start:end] for start, end in locate(text)] == ["👍", "A", "caf&eacute;s", ",", "好"]


def test_many_texts_from_arrow():
    many = [f"Word{row % 5000} and {'x ' * (row % 7)}" for row in range(30_000)]
    tokens = tokenize(pa.chunked_array([many[:11], many[11:]]))
    assert [tokens.words(row) for row in range(len(many))] == [text.lower().split() for text in many]
