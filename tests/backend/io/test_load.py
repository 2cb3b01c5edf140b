"""Columns, labels, test data and the corpus as a whole."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.data.health import health
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.errors import AmbiguousColumns
from sentilab.backend.io.labels import label_key
from sentilab.backend.io.load import load
from sentilab.backend.io.memory import from_lists
from sentilab.backend.io.preview import preview
from sentilab.backend.progress import Cancelled

CELLS = {
    "prose": lambda n: f"Review number {n} says a good deal about the film and its cast",
    "short": lambda n: f"Title {n}",
    "id": lambda n: str(1000 + n),
    "user": lambda n: f"user_{n}",
    "two": lambda n: "ab"[n % 2],
    "five": lambda n: str(n % 5),
    "float": lambda n: f"0.{n:03}1",
    "same": lambda n: "en",
}


def made_of(**columns):
    rows = [columns, *([CELLS[kind](n) for kind in columns.values()] for n in range(80))]
    return "".join(",".join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("columns", "text", "label"),
    [
        ({"id": "id", "text": "prose", "label": "two", "stars": "five"}, "text", "label"),
        ({"review_id": "id", "reviewText": "prose", "summary": "short", "overall": "five"}, "reviewText", "overall"),
        (
            {"airline_sentiment": "two", "airline": "five", "score": "float", "tweet": "prose"},
            "tweet",
            "airline_sentiment",
        ),
        ({"v1": "two", "v2": "prose", "v3": "user", "v4": "same"}, "v2", "v1"),
        ({"sentence": "prose", "label": "five", "label_text": "two"}, "sentence", "label"),
        ({"Class Index": "five", "Title": "short", "Description": "prose"}, "Description", "Class Index"),
    ],
)
def test_columns_are_found_and_shown(opened, columns, text, label):
    corpus = opened(made_of(**columns))
    assert (corpus.text_columns, corpus.label_column) == ((text,), label)
    assert f"text from '{text}', label from '{label}'" in corpus.notes[0]


def test_ambiguous_columns_are_listed_and_can_be_settled(opened, write, pairs):
    content = made_of(pros="prose", cons="prose", topic="five", sentiment="two")
    with pytest.raises(AmbiguousColumns, match=r"'pros', 'cons'.*--text.*'topic', 'sentiment'.*--label") as caught:
        opened(content)
    error, seen = caught.value, preview(Source(write(content)), rows=2)
    assert error.columns == seen.columns == ("pros", "cons", "topic", "sentiment")
    assert error.text_candidates == seen.text_candidates == ("pros", "cons")
    assert error.label_candidates == seen.label_candidates == ("topic", "sentiment")
    assert (seen.text, seen.label, [row[2:] for row in seen.rows]) == ((), None, [("0", "a"), ("1", "b")])
    first = CELLS["prose"](0)
    for text in [("Pros", "2"), ("pros,cons",)]:
        assert pairs(opened(content, text=text, label=" SENTIMENT"))[0] == (f"{first}\n{first}", "a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "id"}, "80 different values in 80 rows, so it is an id"),
        ({"label": "user"}, "an id"),
        ({"label": "weight"}, "measurements"),
        ({"label": "lang"}, "only one label, 'en'"),
        ({"label": "nothing"}, "no column 'nothing'.*'id', 'user'"),
        ({"text": ("text",), "label": "text"}, "both text and label"),
    ],
)
def test_wrong_label_columns(opened, options, message):
    with pytest.raises(UserError, match=message):
        opened(made_of(id="id", user="user", weight="float", lang="same", text="prose", label="two"), **options)


def test_one_label_will_do_for_scoring(write):
    assert load(Source(write("text,label\ngood,pos\nfine,pos\n")), single_label_ok=True).labels == ("pos",)


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["NA", "None", "null"], ("NA", "None", "null")),
        (["1", "-1", "0", "10", "2"], ("-1", "0", "1", "2", "10")),
        (["1", "1.0", "+1", "1.000e+00", "0.0", "0.5"], ("0", "0.5", "1")),
        (["Pos", "pos", "pos", " POS\xa0", "very  bad", "very bad"], ("pos", "very bad")),
        (["cafe\u0301", "café", "ｔｅａ", "tea", "tea"], ("café", "tea")),
        (["Home, Garden", "Home", "[x]", "C", "C++"], ("[x]", "C", "C++", "Home", "Home, Garden")),
    ],
)
def test_labels(opened, written, labels):
    corpus = opened("text\tlabel\n" + "".join(f"some text\t{label}\n" for label in written * 2))
    assert corpus.labels == labels
    assert len(corpus.splits["train"]) == 2 * len(written)
    assert any(note.startswith("Merged") for note in corpus.notes) == (len(set(written)) > len(labels))


@given(st.text())
def test_a_label_key_is_its_own_key(name):
    assert label_key(label_key(name)) == label_key(name)


def test_rows_without_a_label_are_kept_apart(opened, pairs):
    corpus = opened("text,label\ngood,pos\nunknown,\nbad,neg\nunsure, \n")
    assert corpus.labels == ("neg", "pos")
    assert pairs(corpus, "unlabelled") == [("unknown", None), ("unsure", None)]


def test_test_data_is_matched_by_label_name(opened, write, pairs):
    train = "text,label\ngood,pos\nbad,neg\nfine,pos\n"
    test = write('{"y": "POS", "review": "nice"}\n{"y": "mixed", "review": "so so"}\n', "test.jsonl")
    corpus = opened(train, test=test)
    assert pairs(corpus, "test") == [("nice", "pos"), ("so so", "mixed")]
    assert health(corpus).only_in_test == ("mixed",)
    with pytest.raises(UserError, match=r"'0', '1'.*match none.*'neg', 'pos'"):
        opened(train, test=write("text,label\nnice,1\npoor,0\n", "test.csv"))
    with pytest.raises(UserError, match="no labels"):
        opened(train, test=write("text\nnice\n", "test.csv"))


def test_files_without_headers_may_order_their_columns_differently(opened, write, pairs):
    corpus = opened("good film\t1\nbad film\t0\n", test=write("0\tpoor film\n1\tnice film\n", "test.tsv"))
    assert pairs(corpus, "test") == [("poor film", "0"), ("nice film", "1")]


def test_demo():
    corpus = load(Source("demo"))
    assert (corpus.name, corpus.labels) == ("demo (model-written)", ("neg", "pos"))
    assert len(corpus.splits["train"]) >= 300


def test_from_lists(pairs):
    corpus = from_lists(["a", "b", None, "d"], np.array([1, 0, 1, np.nan]))
    assert (pairs(corpus), pairs(corpus, "unlabelled")) == ([("a", "1"), ("b", "0"), ("", "1")], [("d", None)])
    assert from_lists(["a", "b"], [True, False]).labels == from_lists(["a", "b"], np.array([True, False])).labels
    for texts, labels, message in [(["a"], [1, 2], "1 text but 2 labels"), ([], [], "no rows"), ("ab", "xy", "a list")]:
        with pytest.raises(UserError, match=message):
            from_lists(texts, labels)


def test_fingerprint_follows_content_and_not_chunks():
    corpus = from_lists(["ab", "c", "", "d"], [0, 1, 0, 1])
    train = corpus.splits["train"]
    padded = pa.array(["x", "ab", "c", "", "d"])
    rechunked = replace(train, texts=pa.chunked_array([padded[1:3], padded[:0], padded[3:4], padded[4:]]))
    assert replace(corpus, name="other", splits={"train": rechunked}).fingerprint() == corpus.fingerprint()
    others = [
        from_lists(["a", "bc", "", "d"], [0, 1, 0, 1]),
        from_lists(["ab", "c", "", "d"], [0, 1, 1, 1]),
        from_lists(["ab", "c", "", "d"], [0, 2, 0, 2]),
        replace(corpus, splits={"train": train.take([0, 1]), "test": train.take([2, 3])}),
    ]
    assert len({other.fingerprint() for other in [corpus, *others]}) == 5


def test_progress_can_cancel(write):
    def cancel(stage, done):
        raise Cancelled

    with pytest.raises(Cancelled):
        load(Source(write(made_of(text="prose", label="two"))), cancel)


def test_sources_and_their_errors_are_light_to_import():
    script = "import sys, sentilab.backend.io.errors, sentilab.backend.data.source\n"
    script += "print(*{'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.parametrize(
    ("name", "rows", "labels", "each"),
    [
        ("imdb_labelled.txt", 1000, 2, 500),
        ("Restaurant_Reviews.xlsx", 1000, 2, 500),
        ("sst_dev.txt", 1101, 5, None),
        ("banking77_test.csv", 3080, 77, 40),
    ],
)
def test_downloaded_files(real_data, name, rows, labels, each):
    report = health(load(Source(str(real_data / "files" / name))))
    assert (report.rows, len(report.labels)) == ({"train": rows}, labels)
    assert each is None or set(report.labels.values()) == {each}


def test_imdb(real_data):
    report = health(load(Source(str(real_data / "imdb"))))
    assert report.rows == {"train": 25_000, "test": 25_000, "unlabelled": 50_000}
    assert report.labels == {"neg": 25_000, "pos": 25_000}
    assert (report.overlap["test"]["train"], report.repeats["train"]) == (123, 99)
