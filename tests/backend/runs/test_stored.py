"""Runs that users have stored. Never remake the folders of a released format."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.load import load
from sentilab.backend.runs import origin, rows, saved, store
from sentilab.backend.runs.evaluate import evaluate
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import FORMAT
from tests.commands import run, run_json
from tests.tui.conftest import write_rows

STORED = Path(__file__).with_name("stored")
UNFINISHED = STORED / "1" / "unfinished"


def copied(folder):
    return store.find(shutil.copytree(folder, store.runs_folder() / folder.name))


@pytest.mark.parametrize("family", ["ngram", "bayes", "logistic", "dotproduct", "recurrent", "ensemble"])
def test_stored_runs_open_whole(family):
    expected = json.loads((STORED / "1" / "expected.json").read_text())
    model = sentilab.load(STORED / "1" / family)
    np.testing.assert_allclose(model.predict_proba(expected["texts"]), expected[family], atol=1e-4)
    stored = store.find(model.folder)
    assert saved.load_scores(stored).accuracy == model.result.test_accuracy
    refitted = model.result.rows["validation"] if family in ("ngram", "ensemble") else 0
    assert model.result.training_rows == model.result.rows["train"] + refitted
    assert (follower := Follower(stored)).poll() and follower.stage == "Saving"


@pytest.mark.parametrize("family", ["ngram", "bayes", "recurrent"])
def test_a_run_of_format_1_keeps_its_split_and_its_mistakes(family, tmp_path):
    stored = copied(STORED / "1" / family)
    before = {path.name: path.read_bytes() for path in stored.folder.iterdir()}
    scores, tested = saved.load_scores(stored), rows.test_rows(stored)
    texts = [tested.text(index) for index in range(len(scores))]
    probabilities = np.take_along_axis(sentilab.load(family).predict_proba(texts), scores.likeliest, axis=1)
    np.testing.assert_allclose(probabilities, scores.probabilities, atol=1e-4)
    with pytest.raises(UserError, match="no held-out scores"):
        sentilab.load(family).held_out()
    run("eval", family, "--mistakes", tmp_path / "wrong.jsonl")
    listed = [json.loads(line)["text"] for line in (tmp_path / "wrong.jsonl").read_text().splitlines()]
    assert listed == [texts[index] for index in scores.mistakes()]
    assert {path.name: path.read_bytes() for path in stored.folder.iterdir()} == before


def test_a_run_of_format_1_compares_with_a_new_one_on_the_rows_that_neither_learnt():
    old = copied(STORED / "1" / "ngram")
    texts, labels = zip(*map(json.loads, (old.folder / "data.jsonl").read_text().splitlines()), strict=True)
    new = store.find(sentilab.train(texts, labels, name="new").name)
    held = [{rows.test_rows(one).text(n) for n in range(one.finished().rows["test"])} for one in (old, new)]
    assert run_json("eval", "new", "--against", "ngram")["against"]["rows"] == len(held[0] & held[1]) > 0


def test_a_run_of_format_1_still_finds_rows_that_it_read_in_the_wrong_encoding(tmp_path):
    path, old = Path(__file__).parents[1] / "io/cases/cp1254.csv", copied(STORED / "1" / "ngram")
    (old.folder / "data.jsonl").unlink()
    as_read = load(Source(str(path), encoding="windows-1252")).fingerprint()
    for file, changes in {
        "run.json": {"source": asdict(Source(str(path)))},
        "data.json": {"fingerprint": as_read},
    }.items():
        (old.folder / file).write_text(json.dumps(json.loads((old.folder / file).read_text()) | changes))
    assert origin.open_data(store.find("ngram")).fingerprint() == as_read != load(Source(str(path))).fingerprint()


def test_a_run_of_format_1_needs_its_data_as_it_was_but_for_added_rows(tmp_path):
    old = copied(STORED / "1" / "ngram")
    own = [*map(json.loads, (old.folder / "data.jsonl").read_text().splitlines())]
    (old.folder / "data.jsonl").unlink()
    spec = json.loads((old.folder / "run.json").read_text())
    spec["source"]["data"] = str(path := write_rows(tmp_path / "data.csv", [*own, ("brand new", "pos")]))
    (old.folder / "run.json").write_text(json.dumps(spec))
    assert len(evaluate([store.find("ngram")], Source(str(path))).scores[0]) == 14 + 1
    with pytest.raises(UserError, match="file of their own"):
        evaluate([store.find("ngram")], Source(str(write_rows(path, own[1:]))))


@pytest.mark.parametrize("name", ["ngram", "lstm", "ensemble"])
def test_an_unfinished_run_of_format_1_is_finished_on_its_own_rows(name):
    expected, stored = json.loads((UNFINISHED / "expected.json").read_text()), copied(UNFINISHED / name)
    notes, model = run_json("resume", name)["notes"], sentilab.load(name)
    assert (model.labels, notes[0][:9]) == (["dislike", "Like"], expected[name]["notes"][0][:9])
    assert name != "ensemble" or expected[name]["notes"][1] in notes  # it learnt from the rows with blank labels
    assert name == "lstm" or [*model.predict_proba(expected["texts"]).argmax(1)] == [
        *np.argmax(expected[name]["probabilities"], axis=1)
    ]
    events = [json.loads(line) for line in (stored.folder / "events.jsonl").read_text().splitlines() if line]
    resumed = events[max(at for at, event in enumerate(events) if event["event"] == "start") :]
    first_epoch = next(event["start"] for event in resumed if event["event"] == "curves")
    assert name != "lstm" or first_epoch > 0  # from its checkpoint; that of an n-gram model is of another method
    tested = rows.test_rows(store.find(name))
    assert [tested.text(index) for index in range(len(tested.indices))] == expected[name]["test"]
    assert json.loads((stored.folder / "run.json").read_text())["format"] == FORMAT


def test_a_setting_that_a_run_lacks_takes_its_former_value():
    assert store.find(STORED / "1" / "ensemble").spec.config.blank_labels
    folder = sentilab.train("demo", name="older").folder
    spec = json.loads((folder / "run.json").read_text())
    del spec["config"]["c"]
    (folder / "run.json").write_text(json.dumps(spec))
    assert (store.find("older").state().status, store.find("older").spec.config.c) == ("done", 0.6)
