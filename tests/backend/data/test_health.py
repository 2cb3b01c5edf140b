import json

from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.data.corpus import Split
from sentilab.backend.data.health import health, length_histogram, lengths
from sentilab.backend.data.search import find
from sentilab.tui.cli import main
from tests.corpora import split_of

TRAIN = "text,label\ngood,pos\ngood,pos\nfine,pos\nfine,neg\n ,pos\nnice,pos\nwho knows,\n"
TEST = "text,label\ngood,pos\nodd,\x1b[2J[/b]\n"


def test_health(opened, write):
    report = health(opened(TRAIN, test=write(TEST.replace("\x1b[2J[/b]", "other"), "test.csv")))
    assert report.counts == {"train": {"neg": 1, "other": 0, "pos": 5}, "test": {"neg": 0, "other": 1, "pos": 1}}
    assert (report.imbalance, report.majority_label, report.majority_share) == (5, "pos", 5 / 6)
    assert report.sentences == [
        "The labels are unbalanced, 5.0 to 1: always answering 'pos' scores 83.3%. "
        "Judge by macro-F1, and consider class weights.",
        "Fewer than 5 training rows, too few to learn from: 'neg'.",
        "In the test split but not in train, so always counted as wrong: 'other'.",
        "1 test row has a copy or near-copy in train.",
        "2 train rows repeat an earlier text, or nearly so.",
        "1 text occurs under more than one label.",
        "1 train row has an empty text.",
    ]


def test_near_copies_and_groups_are_found(opened, write):
    train = "text,label,by\nA fine film,pos,ann\nRT @bob: a fine film!,neg,bob\nnot a fine film,neg,cy\n"
    test = write("text,label,by\na FINE film http://t.co/x,pos,dee\nsomething else,neg,Cy\n", "test.csv")
    report = health(opened(train, test=test, group="by"))
    assert (report.overlap, report.group_overlap) == ({"test": {"train": 1}}, {"test": {"train": 1}})
    assert (report.repeats, report.conflicts) == ({"train": 1, "test": 0}, 1)


def test_sound_data_has_no_findings(opened):
    assert health(opened("text,label\n" + "".join(f"text {n},{n % 2}\n" for n in range(10)))).sentences == []


def test_inspect_command(write):
    arguments = ["inspect", write(TRAIN), "--test", write(TEST, "test.csv")]
    result = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert (result["rows"], result["splits"]) == (9, {"train": 6, "test": 2, "unlabelled": 1})
    assert result["labels"] == {"\x1b[2J[/b]": 1, "neg": 1, "pos": 6}
    assert (result["health"]["conflicts"], result["label_column"]) == (1, "label")
    shown = CliRunner().invoke(main, arguments, color=True).stdout
    assert "[2J[/b]" in shown and "\x1b" not in shown
    assert all(line in shown for line in ["text from 'text'", "2 train rows repeat"])
    refused = CliRunner().invoke(main, ["inspect", write("")])
    assert (refused.exit_code, "is empty" in refused.stderr) == (2, True)


@given(st.lists(st.text("aé好 \n\t")), st.integers(1, 40))
def test_lengths(texts, bins):
    split = split_of(texts)
    assert lengths(split).tolist() == [len(text) for text in texts]
    assert lengths(split, "words").tolist() == [len(text.split()) for text in texts]
    histogram = length_histogram(split, bins=bins)
    assert histogram.counts.sum() == len(texts)
    assert len(histogram.edges) - 1 == len(histogram.counts) <= bins


def test_one_huge_text_does_not_flatten_the_histogram():
    histogram = length_histogram(split_of(["x" * (n % 10) for n in range(200)] + ["x" * 100_000]), bins=10)
    assert (histogram.counts.tolist(), histogram.longest) == ([20] * 9 + [21], 100_000)


def test_search_is_literal_in_any_case():
    split = split_of(["a.*b", "aXb", "ÉTÉ (1)", "\\E [x", "été"], [0, 0, 1, 1, 0])
    expected = {".*": [0], "été": [2, 4], "(1": [2], "\\E [": [3], "": [0, 1, 2, 3, 4], "é" * 10**6: [], "\ud800": []}
    assert {query: find(split, query, None).tolist() for query in expected} == expected
    assert (find(split, "été", split.labels == 0).tolist(), find(split, "", split.labels == 1).tolist()) == (
        [4],
        [2, 3],
    )
    assert find(Split.empty(), "x", None).tolist() == []
