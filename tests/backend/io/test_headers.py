"""Tables as data frames, databases and survey tools save them."""

import csv
import io
import json

import pytest

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.errors import AmbiguousColumns
from sentilab.backend.io.load import load
from sentilab.backend.io.stream import stream
from tests.commands import run_json

ROWS = [(f"Film number {n} was {('a bore', 'a joy')[n % 2]} to watch.", str(n % 2)) for n in range(24)]
TEXTS = [text for text, _ in ROWS]
WORDED = [(text, ("No", "Yes")[int(label)]) for text, label in ROWS]
OPEN_QUESTION = "Please tell us what you thought of the film"


def table(*records, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(records)
    return text.getvalue()


def indexed(rows):
    return [(7 * n % 24, *row) for n, row in enumerate(rows)]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("head", [[("", "text")], [("", "Bewertung")], []])
def test_the_index_of_an_unlabelled_file_is_no_label(write, tmp_path, pairs, head, quoting):
    write(table(("", "text", "label"), *indexed(ROWS)), "set/train.csv")
    test = write(table(*head, *indexed(zip(TEXTS)), quoting=quoting), "set/test.csv")
    corpus = load(Source(str(tmp_path / "set")))
    assert (corpus.labels, [*corpus.splits]) == (("0", "1"), ["train", "unlabelled"])
    assert pairs(corpus, "unlabelled") == [(text, None) for text in TEXTS]
    assert [text for batch in stream(Source(test)) for text in batch.texts] == TEXTS
    with pytest.raises(UserError, match="has a label"):
        load(Source(test), single_label_ok=True)


@pytest.mark.parametrize(
    ("head", "split"),
    [(("text", "verified"), "unlabelled"), (("text", "sentiment"), "test"), (("Satz", "Urteil"), "test")],
)
def test_a_test_file_borrows_only_a_column_that_is_meant_as_the_label(write, tmp_path, head, split):
    write(table(("text", "label"), *ROWS), "set/train.csv")
    write(table(head, *ROWS), "set/test.csv")
    assert [*load(Source(str(tmp_path / "set"), label="label")).splits] == ["train", split]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (table((OPEN_QUESTION, "Would you recommend it to a friend?"), *WORDED), WORDED),
        (table((OPEN_QUESTION, "Overall satisfaction"), *ROWS), ROWS),
        (
            table(
                ("Timestamp", OPEN_QUESTION, "Verdict"),
                *[(f"1/2/2024 10:{n:02}:00", *row) for n, row in enumerate(WORDED)],
            ),
            WORDED,
        ),
        (table(("Q1", "Q2"), (OPEN_QUESTION, "Overall"), ['{"ImportId":"QID1"}'] * 2, *WORDED), WORDED),
        (table(("Your review", "Did you like it?"), ("Open-Ended Response", "Response"), *WORDED), WORDED),
        (table(("text", "label"), ("----", "-----"), *WORDED, delimiter="\t"), WORDED),
        ("| text | label |\n|:---|---|\n" + "".join(f"|{text}|{label}|\n" for text, label in WORDED), WORDED),
        (table(("text", "label"), *indexed(WORDED), delimiter="\t", quoting=csv.QUOTE_ALL), WORDED),
        (json.dumps({"status": "ok", "data": {"items": [{"text": t, "label": y} for t, y in ROWS]}}), ROWS),
    ],
    ids=["question", "score", "timestamp", "qualtrics", "surveymonkey", "sqlcmd", "markdown", "write.table", "service"],
)
def test_what_stands_above_the_data_is_no_row(opened, pairs, content, rows):
    assert pairs(opened(content)) == rows


def test_a_first_text_of_dashes_is_no_rule(opened, pairs):
    rows = [("---", "-"), ("Fine", "+"), ("Poor", "-")]
    assert pairs(opened(table(("text", "label"), *rows))) == rows


def test_a_doubtful_header_is_reported_and_can_be_overruled(write):
    path = write(table(("Refund please", "billing"), *WORDED))
    assert any("--no-header" in note for note in run_json("inspect", path)["notes"])
    assert run_json("inspect", path, "--no-header")["labels"] == {"billing": 1, "No": 12, "Yes": 12}
    run_json("train", path, "--no-header", "--name", "r")
    assert run_json("eval", "r", path)["rows"] == run_json("eval", "r")["rows"]


def test_a_header_that_looks_like_data_can_be_declared(write, opened, pairs):
    assert pairs(opened(table((OPEN_QUESTION, "Yes"), *WORDED), header=True)) == WORDED
    lone = Source(write(table(["Bewertung"], *zip(TEXTS))), header=True)
    assert [text for batch in stream(lone) for text in batch.texts] == TEXTS


@pytest.mark.parametrize("order", [1, -1])
def test_two_stray_quotes_among_commas_merge_no_rows(opened, pairs, order):
    rows = [*WORDED[:5], ('"So it begins', "Yes"), *WORDED[5:9], ('on a screen of 12"', "No"), *WORDED[9:]]
    assert pairs(opened("".join(",".join(row[::order]) + "\n" for row in [("text", "label"), *rows]))) == rows


def test_a_quoted_cell_whose_lines_each_have_a_comma_stays_whole(opened, pairs):
    rows = [*WORDED, ("Good, mostly\nand short", "Yes")]
    assert pairs(opened(table(("text", "label"), *rows))) == rows


def test_text_that_spills_into_a_nameless_column_is_reported(opened):
    whole = [(label, text, "") for text, label in WORDED]
    assert len(opened(table(("label", "text", ""), *whole)).notes) == 1
    cut = opened(table(("label", "text", ""), *whole, ("No", "Good start", " but dull")))
    assert "column 3" in cut.notes[1] and "1 row, first at line 26" in cut.notes[1]


def test_a_label_that_could_mean_missing_is_kept_and_reported(opened):
    corpus = opened(table(("text", "label"), *ROWS, ("Unrated", "NA")))
    assert corpus.labels == ("0", "1", "NA") and "missing" in corpus.notes[-1]


def test_long_names_are_offered_with_their_positions(opened):
    head = ("label", f"{OPEN_QUESTION} at first", f"{OPEN_QUESTION} at last")
    with pytest.raises(AmbiguousColumns, match=r"\(columns 2, 3\)"):
        opened(table(head, *[(label, text, text) for text, label in ROWS]))
