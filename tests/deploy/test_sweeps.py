import signal
import subprocess

import polars as pl
import pytest

import sentilab
from sentilab.backend.runs import store
from sentilab.backend.runs.events import Follower
from tests.commands import SENTILAB, refusal, run, run_json, wait_for
from tests.corpora import tag_lists, tagged


def test_a_sweep_is_one_run_and_each_candidate_scores_as_it_does_alone(table):
    swept = run_json("sweep", table, "--grid", "c=0.01,3", "--grid", "model=ngram,nb", "--folds", 3)
    candidates = swept["candidates"]
    assert [one["settings"] for one in candidates] == [
        {"model": "ngram", "c": 0.01},
        {"model": "ngram", "c": 3},
        {"model": "nb"},
    ]
    assert len(store.all_runs()) == 1 and len({one["rows"] for one in candidates}) == 1
    best = max(one["mean"] for one in candidates)
    for one in candidates:
        alone = sentilab.train(table, folds=3, **one["settings"]).result
        assert alone.validation_accuracy == pytest.approx(one["mean"])
        assert one["difference"] == pytest.approx(one["mean"] - best)
        assert one["interval"][0] < one["mean"] < one["interval"][1]
        assert not one["chosen"] or (one["mean"], alone.test_accuracy) == (best, swept["test_accuracy"])


def test_a_killed_sweep_resumes_to_the_same_result(table):
    flags = [table, "--model", "lstm", "--epochs", 1, "--folds", 2, "--grid", "rate=0.001,0.003,0.01"]
    with subprocess.Popen([*SENTILAB, "sweep", *map(str, flags), "--name", "cut"]) as process:
        wait_for(store.all_runs)
        log = Follower(store.find("cut"))
        wait_for(lambda: [log.poll(), "Candidate 2" in log.stage][1])
        process.send_signal(signal.SIGKILL)
    first = log.leaderboard[0]
    resumed, whole = run_json("resume", "cut"), run_json("sweep", *flags)
    assert resumed["candidates"] == whole["candidates"] and resumed["test_accuracy"] == whole["test_accuracy"]
    assert store.find("cut").finished().leaderboard[0].seconds == first.seconds


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("cc=1,2", "has a setting 'cc'"),
        ("c=,", "no values"),
        ("folds=2,3", "cannot have"),
        ("c=x", "'x'"),
        ("model=auto", "search of its own"),
    ],
)
def test_a_bad_grid_starts_nothing(table, grid, message):
    assert message in refusal("sweep", table, "--grid", grid)
    assert not store.all_runs()


def test_the_winner_is_what_is_shown(table):
    shown = run("sweep", table, "--grid", "model=nb", "--grid", "class-weights=true", "--name", "one").stdout
    result, report = store.find("one").finished(), run("report", "one").stdout
    assert "(nb class_weights=true)" in shown and "model=nb," in report and "c=0.6" not in report
    assert result.validation_accuracy == result.leaderboard[0].accuracy


def test_folds_with_labels_too_rare_for_them(tmp_path):
    texts, marks = tagged(400, [0.5, 0.3], seed=0)
    labels = [tags + [f"rare{n}"] * (n % 4 == 0) for n, tags in enumerate(tag_lists(marks))]
    train, validation = (
        pl.DataFrame({"text": texts[some], "labels": labels[some]}) for some in (slice(300), slice(300, None))
    )
    train.write_parquet(tmp_path / "train.parquet")
    validation.with_columns(labels=pl.Series(labels[:100])).write_parquet(tmp_path / "validation.parquet")
    result = sentilab.train(tmp_path, folds=2).result
    assert 0 < result.leaderboard[0].rows < result.training_rows


def test_runs_shows_what_differs(table):
    run("train", table, "--c", 3)
    assert "c=3" in (listed := run("runs").stdout) and "macro-F1" in listed


def test_a_setting_is_not_both_a_flag_and_in_the_grid(table):
    assert "'c' is both set and in the grid" in refusal("sweep", table, "--c", 3, "--grid", "c=1,2")


def test_a_flag_may_belong_to_any_model_of_the_grid(table):
    found = run_json("sweep", table, "--grid", "model=ngram,nb", "--values", "counts", "--folds", 2)
    assert [one["settings"]["model"] for one in found["candidates"]] == ["ngram", "nb"]
