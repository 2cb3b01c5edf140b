import json

import numpy as np
import polars as pl
import pytest

import sentilab
from sentilab.backend.evaluation.thresholds import Ranking, Unsupported
from tests.commands import refusal, run, run_json
from tests.corpora import tag_lists, tagged, topics, write_table


def simulated(rng, rows):
    """Confidences are uniform, and an answer is right with the square root of its confidence."""
    confidences = np.sort(rng.random(rows))[::-1]
    are_right = rng.random(rows) < np.sqrt(confidences)
    return Ranking(confidences, are_right, confidences, int(are_right.sum()), None)


TRUTH = {"precision": lambda cut: 2 / 3 * (1 - cut**1.5) / (1 - cut), "recall": lambda cut: 1 - cut**1.5}


@pytest.mark.parametrize(("measure", "goal"), [("precision", 0.8), ("precision", 0.9), ("recall", 0.9)])
@pytest.mark.parametrize("rows", [300, 5000])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_promise_holds_at_its_confidence_and_wastes_little(measure, goal, rows, level):
    rng, reached = np.random.default_rng(rows), []
    for _ in range(400):
        try:
            reached.append(TRUTH[measure](simulated(rng, rows).threshold_for(measure, goal, level).value))
        except Unsupported:
            assert rows < 1000
    noise = 2 * np.sqrt(level * (1 - level) / 400)
    assert (np.array(reached) < goal).sum() / 400 <= 1 - level + noise
    assert np.median(reached) < goal + 1.5 / np.sqrt(rows)


def test_too_few_rows_are_told_how_many_it_takes():
    def flawless(rows):
        confidences = np.linspace(1, 0.5, rows)
        return Ranking(confidences, np.ones(rows, bool), confidences, rows, None)

    with pytest.raises(Unsupported, match="50 held-out rows are too few") as refused:
        flawless(50).threshold_for("precision", 0.99)
    assert 299 <= refused.value.rows_needed <= 340
    assert flawless(refused.value.rows_needed).threshold_for("precision", 0.99).value <= 0.5


def test_every_interface_applies_the_kept_threshold(model, texts, tmp_path):
    chosen = run_json("threshold", "tickets", "--precision", 0.97)
    assert chosen["held_out"]["precision"] > 0.97 and 0 < chosen["test"]["coverage"] < 1
    answers = sentilab.load("tickets").classify(texts)
    accepted = [answer["confidence"] >= chosen["threshold"] for answer in answers]
    assert [answer["accepted"] for answer in answers] == accepted and len(set(accepted)) == 2
    printed = run("predict", "tickets", *texts[:40], "--json").stdout.splitlines()
    assert [json.loads(line)["accepted"] for line in printed] == accepted[:40]
    run(
        "predict",
        "tickets",
        "--file",
        write_table(tmp_path / "new.csv", text=texts[:40]),
        "--out",
        tmp_path / "out.csv",
    )
    assert pl.read_csv(tmp_path / "out.csv")["accepted"].to_list() == accepted[:40]
    assert model.choose_threshold(precision=0.97) == chosen["threshold"]
    assert "no threshold" in run("threshold", "tickets", "--clear").stdout
    assert all(answer["accepted"] for answer in sentilab.load("tickets").classify(texts[:40]))


def test_a_label_is_flagged_also_where_another_is_likelier(model):
    texts, y = topics(2000, [0.5, 0.3, 0.2], seed=2, signal=0.15)
    model.choose_threshold(recall=0.97, label="BUG")
    answers = model.classify(texts)
    flagged = np.array([answer["accepted"] for answer in answers])
    assert flagged[np.array(y) == 1].mean() > 0.96
    assert all(answer["label"] == "bug" for answer in answers if answer["accepted"])
    assert min(answer["probabilities"]["bug"] for answer in answers if answer["accepted"]) < 0.3


def test_the_test_rows_do_not_move_the_threshold(tmp_path):
    (texts, y), values = topics(1200, [0.5, 0.5], seed=0, signal=0.15), []
    for flip in (0, 1):
        (folder := tmp_path / str(flip)).mkdir()
        write_table(folder / "train.csv", text=texts[:1000], label=y[:1000])
        write_table(folder / "test.csv", text=texts[1000:], label=np.array(y[1000:]) ^ flip)
        values.append(sentilab.train(folder, folds=3).choose_threshold(precision=0.9))
    assert values[0] == values[1]


def test_with_several_labels_it_cuts_each(tmp_path):
    texts, marks = tagged(900, [0.5, 0.3, 0.2], seed=0)
    model = sentilab.train(pl.DataFrame({"text": texts, "labels": tag_lists(marks)}), folds=3)
    value = model.choose_threshold(precision=0.9)
    for answer in model.classify(texts[:50]):
        assert all(answer["probabilities"][label] >= value for label in answer["labels"])
        assert answer["accepted"] == bool(answer["labels"])


def test_strange_text_is_unfamiliar(model, texts):
    usual, strange = (
        model.classify(texts[:40]),
        model.classify([f"{texts[0].split()[0]} quartz vex jumbo fjord zephyr"]),
    )
    assert sum(answer["unfamiliar"] for answer in usual) <= 4 and strange[0]["unfamiliar"]
    assert strange[0]["confidence"] < max(strange[0]["probabilities"].values()) / 2


def test_refusals_keep_the_old_threshold(model):
    value = model.choose_threshold(precision=0.9)
    assert "between 0 and 1" in refusal("threshold", "tickets", "--precision", 95)
    assert "no label" in refusal("threshold", "tickets", "--recall", 0.9, "--label", "nope")
    assert "99.99%" in refusal("threshold", "tickets", "--precision", 0.9999)
    assert sentilab.load("tickets").threshold == value
    (model.folder / "threshold.json").write_text("{")
    assert "--clear" in refusal("predict", "tickets", "a text")
