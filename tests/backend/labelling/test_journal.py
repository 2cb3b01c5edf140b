import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io import journal
from sentilab.backend.io.load import load
from sentilab.backend.labelling.labeller import Labeller
from tests.commands import refusal, run, run_json
from tests.corpora import sentences, topics, write_table

TEXTS = sentences(40)


def labels_in(path, **reading):
    corpus = load(Source(str(path), **reading), labels_optional=True)
    rows = (zip(split.texts.to_pylist(), split.labels, strict=True) for split in corpus.splits.values())
    return {text: corpus.labels[code] for split in rows for text, code in split if code >= 0}


def opened(path, *labels, **options):
    return sentilab.labeller(path, labels, encoder=None, **options)


@pytest.fixture
def inbox(tmp_path):
    path = write_table(tmp_path / "inbox.csv", id=range(40), text=TEXTS)
    labeller = opened(path, "a", "b")
    labeller.assign(1, "a")
    labeller.assign([2, 3], "b")
    return path


ANSWERS = {TEXTS[0]: "a", TEXTS[1]: "b", TEXTS[2]: "b"}


def test_decisions_follow_their_rows(inbox, tmp_path):
    before = inbox.read_bytes()
    assert labels_in(inbox) == ANSWERS and labels_in(inbox, journal=False) == {}
    assert inbox.read_bytes() == before

    write_table(inbox, text=[*sentences(500, seed=1), *TEXTS[::-1]])  # reordered and extended
    assert labels_in(inbox) == ANSWERS
    opened(inbox).assign(540, "b")
    moved = inbox.rename(tmp_path / "archive.csv")
    assert labels_in(moved) == ANSWERS | {TEXTS[0]: "b"}
    opened(moved).undo()
    assert labels_in(moved) == ANSWERS


def test_other_data_gets_no_decisions(inbox, tmp_path):
    assert labels_in(write_table(tmp_path / "other.csv", text=[*TEXTS[:3], *sentences(40, seed=2)])) == {}
    assert labels_in(write_table(inbox, text=TEXTS, urgency=[""] * 40), label="urgency") == {}


def test_a_journal_holds_no_text_and_is_private(inbox):
    [path] = journal.folder().iterdir()
    assert not any(text in path.read_text() for text in TEXTS)
    assert journal.folder().stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("kept", [10, -5])
def test_a_torn_line_costs_no_other_decision(inbox, kept):
    [path] = journal.folder().iterdir()
    path.write_bytes(path.read_bytes()[:kept])
    opened(inbox, "a").assign(4, "a")
    assert labels_in(inbox) == ({TEXTS[0]: "a"} if kept < 0 else {}) | {TEXTS[3]: "a"}


def test_processes_at_once_lose_nothing(tmp_path):
    path = write_table(tmp_path / "inbox.csv", text=TEXTS)
    script = (
        "import sentilab, sys; name = sys.argv[2]; labeller = sentilab.labeller(sys.argv[1], [name]);"
        "[labeller.assign(row, name) for row in range(int(name), 41, 2)]"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script, path, name]) for name in "12"]
    assert [process.wait() for process in processes] == [0, 0]
    assert labels_in(path) == {text: "12"[row % 2] for row, text in enumerate(TEXTS)}


def test_undo_spares_what_another_terminal_has_just_done(inbox):
    ours, theirs = opened(inbox), opened(inbox)
    ours.assign(4, "a")
    theirs.rename("a", "first")
    ours.assign(5, "a")  # by its former name
    theirs.assign(6, "b")
    assert ours.undo() and ours.counts() == {"first": 2, "b": 3}


def test_an_edit_of_the_source_overrules_the_journal(tmp_path):
    labels = ["a", "b"] * 20
    path = write_table(tmp_path / "data.csv", text=TEXTS, label=labels)
    opened(path).assign([1, 3], "b")
    write_table(path, text=TEXTS, label=["c", *labels[1:]])
    assert [labels_in(path)[text] for text in TEXTS[:3]] == ["c", "b", "b"]


def test_renaming_and_merging(tmp_path):
    path = write_table(tmp_path / "data.csv", text=TEXTS, label=[0, 1, 2, 3] * 10)
    labeller = opened(path)
    labeller.rename(0, "low")
    labeller.rename(1, "LOW")
    assert labeller.counts() == {"low": 20, "2": 10, "3": 10}
    with pytest.raises(UserError, match="former name of 'low'"):
        labeller.rename(2, 0)
    assert sentilab.train(path).labels == ["2", "3", "low"]
    assert sentilab.train(path, journal=False).labels == [0, 1, 2, 3]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["assign", "drop", "skip", "rename", "undo"]), st.integers(0, 11), st.sampled_from("abc")
        )
    )
)
def test_a_new_reading_agrees_with_the_labeller(tmp_path_factory, steps):
    shutil.rmtree(journal.folder(), ignore_errors=True)
    folder = tmp_path_factory.mktemp("splits")
    write_table(folder / "train.csv", text=TEXTS[:5] * 2, label=["a", "b", "", "", "c"] * 2)
    write_table(folder / "test.csv", text=TEXTS[:3], label=["a", "", "b"])
    labeller = Labeller(load(Source(str(folder))))
    for action, row, label in steps:
        if action == "assign":
            labeller.assign([row], [label])
        elif action == "rename":
            labeller.rename(label, labeller.labels[row % len(labeller.labels)])
        else:
            getattr(labeller, action)(*[[row]] * (action != "undo"))
    ours, theirs = labeller.decisions.corpus(), load(Source(str(folder)), labels_optional=True)
    assert ours.fingerprint(ours.splits) == theirs.fingerprint(theirs.splits)


def test_a_file_keeps_its_decisions_inside_its_folder(tmp_path):
    (folder := tmp_path / "data").mkdir()
    write_table(folder / "train.csv", text=TEXTS, label=["a", "b"] * 20)
    write_table(folder / "test.csv", text=(new := sentences(10, seed=3)), label=["a", "b"] * 4 + ["", ""])
    write_table(folder / "unlabelled.csv", text=sentences(10, seed=4))
    opened(folder / "test.csv").assign(10, "a")
    opened(folder).assign(51, "b")
    corpus = load(Source(str(folder)), unlabelled=False)
    assert len(corpus.splits["train"]) == 41 and corpus.splits["test"].texts[-1].as_py() == new[-1]


def test_a_column_that_only_looks_like_labels(tmp_path):
    path = write_table(tmp_path / "inbox.csv", channel=["mail", "chat"] * 20, team=["x", "y"] * 20, text=TEXTS)
    labeller = opened(path, "a", "b")
    labeller.assign(range(1, 11), "a")
    labeller.assign(range(11, 21), "b")
    assert run_json("inspect", path.rename(tmp_path / "moved.csv"))["labels"] == {"a": 10, "b": 10}
    assert set(labels_in(tmp_path / "moved.csv", label="channel").values()) == {"mail", "chat"}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_export(inbox, tmp_path, suffix):
    labeller, out = opened(inbox), tmp_path / f"out.{suffix}"
    labeller.drop(40)
    labeller.export(out)
    assert labels_in(out, journal=False) == ANSWERS
    corpus = load(Source(str(out), journal=False))
    assert corpus.files[0].column_names == ("id", "text", "label") and corpus.extent == 39
    for taken in (out, inbox):
        with pytest.raises(UserError, match=r"exists already|input data"):
            labeller.export(taken)


def test_export_keeps_the_label_column_and_the_splits(tmp_path):
    (folder := tmp_path / "data").mkdir()
    write_table(folder / "train.csv", mood=[0, 1], text=TEXTS[:2])
    write_table(folder / "test.csv", mood=[1, 1], text=TEXTS[2:4])
    opened(folder).assign(3, 0)
    run("label", folder, "--out", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        rows = [(row["mood"], row["split"]) for row in csv.DictReader(file)]
    assert rows == [("0", "train"), ("1", "train"), ("0", "test"), ("1", "test")]


@pytest.mark.parametrize("lines", [TEXTS, [f"{a}, {b} then" for a, b in zip(TEXTS, TEXTS[::-1], strict=True)]])
def test_plain_text_opens_whole(tmp_path, lines):
    (path := tmp_path / "lines.txt").write_text("\n".join(lines))
    assert load(Source(str(path)), labels_optional=True).splits["unlabelled"].texts.to_pylist() == lines


def test_commands_on_unlabelled_data(tmp_path):
    path = write_table(tmp_path / "inbox.csv", text=[*TEXTS, TEXTS[0]], author=[f"name{n}" for n in range(41)])
    report = run_json("inspect", path)
    assert (report["splits"], report["health"]["repeats"]) == ({"unlabelled": 41}, {"unlabelled": 1})
    assert run_json("vocab", path, "--telling")["tokens"] > 41
    assert "sentilab label" in refusal("train", path, "--no-label") + refusal("audit", path, "--no-label")


def test_a_run_keeps_the_decisions_that_it_saw(tmp_path):
    texts, y = topics(300, [0.5, 0.5], seed=0, signal=0.15)
    path = write_table(tmp_path / "data.csv", text=texts, label=np.array(["a", "b"])[y])
    first = sentilab.train(path, name="first").result
    run("eval", "first", "--mistakes", tmp_path / "wrong.csv")
    with (tmp_path / "wrong.csv").open() as file:
        dropped, *changed = csv.DictReader(file)
    labeller = opened(path)
    labeller.drop(int(dropped["row"]))
    for row in changed:
        labeller.assign(int(row["row"]), row["predicted"])
    labeller.rename("a", "alpha")

    found = run_json("eval", "first")
    assert found["accuracy"] == 1 and found["journal"]["corrected"] == len(changed) > 0
    assert found["relabelling"]["accuracy_as_given"] == pytest.approx(first.test_accuracy)
    assert any("towards the model's answers" in note for note in found["notes"])

    second = sentilab.train(path, name="second").result
    assert second.journal["dropped"] == 1 and "rose from" in run("runs").stdout
    shutil.rmtree(journal.folder())
    from sentilab.backend.runs import origin, store

    origin.confirm(store.find("second"), origin.open_data(store.find("second")))


def test_a_sample_that_is_labelled_afresh_hides_no_labels_of_the_whole(tmp_path):
    texts, labels = sentences(200), [*"ab"] * 100
    whole = write_table(tmp_path / "whole.csv", text=texts, label=labels)
    sample = write_table(tmp_path / "sample.csv", text=texts[:40], label=labels[:40])
    sentilab.labeller(sample, ["x", "y"], encoder=None, label="").assign([1, 2], "x")
    assert run_json("inspect", whole)["labels"] == {"a": 100, "b": 100}
    assert run_json("inspect", sample.rename(tmp_path / "moved.csv"))["labels"]["x"] == 2
