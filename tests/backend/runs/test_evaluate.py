"""Scores on other data never pass off learnt rows as new ones."""

import json
import random

import pytest

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.runs import store
from sentilab.backend.runs.evaluate import evaluate
from tests.commands import refusal, run_json
from tests.commands import run as command
from tests.corpora import sentences
from tests.tui.conftest import write_rows


def rows(start, stop):
    return [(f"{('lovely', 'horrid')[n % 2]} number {n}", ("good", "bad")[n % 2]) for n in range(start, stop)]


def trained(path, **options):
    return store.find(sentilab.train(path, **options).name)


def scored(path, *runs):
    return evaluate(runs, Source(str(path)))


def held_out(run):
    return run.finished().rows["test"]


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "data.csv", rows(0, 50))


@pytest.fixture
def run(data):
    return trained(data)


def test_learnt_rows_and_their_near_copies_are_left_out_even_once_the_data_is_gone(run, data, tmp_path):
    data.unlink()
    copies = [(f"RT @bob: {text.upper()}!", label) for text, label in rows(0, 54)]
    found = scored(write_rows(tmp_path / "more.csv", copies[::-1]), run)
    assert len(found.scores[0]) == held_out(run) + 4
    assert found.notes == [f"Left out {50 - held_out(run)} rows with a copy or group among the training rows."]


def test_the_training_file_may_change(run, data):
    before = set(scored(data, run).rows.rows.texts.to_pylist())
    after = set(scored(write_rows(data, rows(0, 54)[::-1]), run).rows.rows.texts.to_pylist())
    assert after == before | {text for text, _ in rows(50, 54)}


def test_a_test_set_with_a_few_learnt_rows_stays_whole(run, tmp_path):
    found = scored(write_rows(tmp_path / "test.csv", rows(44, 250)), run)
    assert len(found.scores[0]) == 206 and 0 < found.overlap.rows <= 6


def test_a_given_test_split_stays_whole_and_training_rows_are_called_so(data, tmp_path):
    run = trained(data, test=(test := write_rows(tmp_path / "test.csv", rows(45, 60))))
    found = scored(test, run)
    assert (len(found.scores[0]), found.notes, found.overlap) == (15, [], run.finished().overlap)
    assert scored(data, run).which == "the training rows of data.csv"


def test_overlapping_splits_are_reported_with_the_score_on_the_other_rows(data, tmp_path):
    wrong = [(text, "good") for text, _ in rows(50, 60)]
    test = write_rows(tmp_path / "test.csv", [(text.title(), label) for text, label in rows(0, 30)] + wrong)
    sentence = "30 of 40 {} rows (75.0%) overlap the training rows. The accuracy on the other 10 is 50.00%."
    assert sentence.format("test") in command("train", data, "--test", test, "--name", "some").stdout
    assert sentence.format("test") in command("runs").stdout
    facts = run_json("eval", "some")
    assert (facts["overlap_rows"], facts["accuracy_without_overlap"]) == (30, 0.5)
    assert facts["notes"] == [sentence.format("scored")]
    assert "All 50 test rows overlap" in command("train", data, "--test", data, "--json").stderr


def test_a_validation_split_that_overlaps_is_reported(tmp_path):
    write_rows(tmp_path / "train.csv", rows(0, 50)), write_rows(tmp_path / "dev.csv", rows(40, 60))
    assert any(note.startswith("10 of 20 validation rows") for note in sentilab.train(tmp_path).result.notes)


def test_near_copies_do_not_flatter_a_model_of_coin_flips(tmp_path):
    chance, forms = random.Random(0), ["{} ", "RT @bob: {}", "{}?!"]
    flips = [(text, chance.choice("ab")) for text in sentences(1500)]
    copies = [(chance.choice(forms).format(text).upper(), label) for text, label in flips]
    result = sentilab.train(write_rows(tmp_path / "flips.csv", flips + copies)).result
    assert result.test_accuracy < 0.6 and result.overlap_rows == 0


def test_a_group_column_keeps_an_author_out_of_the_test_split(tmp_path):
    path, chance = tmp_path / "authors.csv", random.Random(0)
    tastes = [chance.choice("ab") for _ in range(100)]
    lines = (f"{text} signed{n % 100},{tastes[n % 100]},u{n % 100}\n" for n, text in enumerate(sentences(1000)))
    path.write_text("text,label,author\n" + "".join(lines))
    assert sentilab.train(path).result.test_accuracy > 0.85
    grouped = run_json("train", path, "--group", "Author")
    assert grouped["test_accuracy"] < 0.7 and grouped["rows"]["test"] % 10 == 0
    assert run_json("eval", grouped["run"], path)["accuracy"] == grouped["test_accuracy"]
    assert "both label and group" in refusal("train", path, "--group", "label")
    plain = write_rows(tmp_path / "plain.csv", [("no author", "a")])
    assert "could not be checked" in command("train", path, "--group", "author", "--test", plain).stdout
    assert "no column 'writer'" in refusal("train", path, "--group", "writer")


def test_two_runs_are_scored_on_rows_that_neither_learnt(run, tmp_path):
    other = trained(wider := write_rows(tmp_path / "wider.csv", rows(0, 200)[::-1]))
    found = scored(wider, run, other)
    assert len(found.scores[0]) == len(found.scores[1]) == held_out(other)


def test_runs_from_before_and_after_an_edit_compare_and_list_their_mistakes(tmp_path):
    right = rows(0, 400)
    noisy = [(text, "bad" if n % 14 == 0 else label) for n, (text, label) in enumerate(right)]
    before = trained(path := write_rows(tmp_path / "data.csv", noisy), name="before")
    listed = lambda *flags: command("eval", "before", "--mistakes", tmp_path / "m.jsonl", *flags)  # noqa: E731
    mistakes = lambda: [*map(json.loads, (tmp_path / "m.jsonl").read_text().splitlines())]  # noqa: E731
    listed()
    old = mistakes()
    assert old and all(noisy[row["row"] - 1] == (row["text"], row["label"]) for row in old)

    edited = [row for row in right + rows(400, 500) if row[0] != old[0]["text"]][::-1]
    trained(write_rows(path, edited), name="after")
    for first, second in [("after", "before"), ("before", "after")]:
        facts = run_json("eval", first, "--against", second)
        assert facts["against"]["rows"] == held_out(before) - 1
        assert facts["against"]["accuracy"] == facts["against"]["our_accuracy"] == 1
        assert f"The label of {len(old) - 1} rows changed" in facts["notes"][-1]
    done = listed("--force")
    assert "1 more are no longer in the data" in done.stderr and f"{len(old) - 1} test rows has changed" in done.stdout
    assert [row["text"] for row in mistakes()] == [row["text"] for row in old[1:]]
    assert all(edited[row["row"] - 1][0] == row["text"] and row["scored_label"] == "bad" for row in mistakes())


def test_a_run_is_not_compared_on_rows_that_it_was_trained_on(run, data):
    trained(data, test=data, name="leaky")
    assert "overlaps the training rows of one" in refusal("eval", run.name, "--against", "leaky")


def test_runs_on_different_label_columns_do_not_compare(tmp_path):
    path = tmp_path / "two.csv"
    path.write_text("text,a,b\n" + "".join(f"text {n},{n % 2},{int(n % 2 or n % 10 == 0)}\n" for n in range(200)))
    trained(path, label="a", name="a"), trained(path, label="b", name="b")
    assert "different labels" in refusal("eval", "a", "--against", "b")
    assert [found["label_column"] for found in run_json("runs")] == ["b", "a"]


def test_the_columns_named_for_training_are_used_again(tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text("a,b,c,d\n" + "".join(f"{text},{text[::-1]},{y},{y[0]}\n" for text, y in rows(0, 50)))
    run = trained(path, text="a", label="c")
    assert scored(path, run).which == "the test split of wide.csv"
    assert len(scored(write_rows(tmp_path / "plain.csv", rows(60, 70)), run).scores[0]) == 10
