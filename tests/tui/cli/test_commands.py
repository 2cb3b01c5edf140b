"""The commands as a shell runs them."""

import csv
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

import sentilab
from sentilab.backend.runs import store
from sentilab.tui.cli import COMMANDS
from tests.commands import SENTILAB, refusal, run, run_json
from tests.tui.conftest import write_rows

TEXTS = ["a wonderful, moving film", "dull and boring", "", "qwzx"]


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *SENTILAB[1:], *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_train_then_list_eval_and_predict():
    trained = run_json("train", "demo", "--name", "first")
    assert (trained["run"], trained["model"]) == ("first", "ngram")
    assert trained["test_accuracy"] > 0.85 and trained["train_seconds"] > 0
    assert [(r["run"], r["status"]) for r in run_json("runs")] == [("first", "done")]
    for data in ((), ("demo",)):  # its own data: only the rows that it did not learn from
        scored = run_json("eval", "first", *data)
        assert (scored["rows"], scored["accuracy"], scored["ece"]) == (86, trained["test_accuracy"], trained["ece"])
    assert run("predict", trained["folder"], *TEXTS).stdout.split()[0] == "pos"
    assert "exists already" in refusal("train", "demo", "--name", "first")


def test_without_a_terminal_progress_is_plain_lines():
    done = run("train", "demo", "--model", "lstm", "--epochs", 3)
    assert "Test accuracy" in done.stdout and "Read 480 rows" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "./no-such.csv"], "no-such.csv"),
        (["train", "imdb"], "demo"),
        (["train", "demo", "--model", "bert"], "Choose one of: auto, ngram"),
        (["train", "demo", "--device", "cuda:99"], "no device 'cuda:99'"),
        (["train", "demo", "--epochs", "0"], "from 1 to 1,000"),
        (["train", "demo", "--hidden", "8"], "no setting 'hidden'"),
        (["train", "demo", "--seed", "-1"], "seed"),
        (["train", "demo", "--name", "../out"], "cannot name a run"),
        (["eval", "nothing", "--label", "stars"], "Give that too"),
        (["eval", "nothing", "--map", "0=neg"], "Give that too"),
        (["predict", "nothing", "text"], "no run 'nothing'"),
    ],
)
def test_bad_input_gets_its_cause_and_leaves_no_run(arguments, cause):
    assert cause in refusal(*arguments)
    assert not store.all_runs()


def test_train_advises_on_unbalanced_labels_and_quotes_the_name(tmp_path):
    data = write_rows(tmp_path / "skewed.csv", [(f"text {n}", n % 5 > 0) for n in range(50)])
    said = run("train", data, "--name", "my run").stdout
    assert "4.0 to 1" in said and "--class-weights" in said and "predict 'my run' " in said
    assert "unbalanced" not in run("train", data, "--class-weights").stdout + run("train", "demo").stdout


def test_a_diverging_run_says_what_to_change():
    assert "learning rate" in refusal("train", "demo", "--model", "lstm", "--rate", "1e6")
    assert run_json("runs")[0]["status"] == "failed"


@pytest.mark.parametrize("name", ["ngram", "lstm"])
def test_command_and_python_give_the_same_numbers(runs, name):
    model = sentilab.load(name)
    for done in (run("predict", name, *TEXTS, "--json"), run("predict", name, "--json", input="\r\n".join(TEXTS))):
        assert [line["label"] for line in lines(done)] == model.predict(TEXTS) == ["pos", "neg", None, None]
        assert [[*line["probabilities"].values()] for line in lines(done)] == model.predict_proba(TEXTS).tolist()
    explained = run_json("predict", name, TEXTS[0], "--explain")
    assert [w["pushes"] for w in explained["words"]] == [w.pushes for w in model.explain(TEXTS[0]).words]
    assert "no evidence" in run("predict", name, "qwzx").stdout


def test_a_run_works_after_a_move_to_another_machine(runs, tmp_path):
    expected = sentilab.load("many").predict(["ask5"])
    moved = shutil.move(runs["many"].folder, tmp_path / "laptop")
    assert sentilab.load(moved).predict(["ask5"]) == expected == ["a_long_name_for_topic_05"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_predictions_stay_beside_their_rows(runs, tmp_path, suffix):
    texts, out = [*TEXTS, "=1+1 great\nfilm"], tmp_path / f"out.{suffix}"
    with (source := tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text", "label"), *((f"00{i}", text, "x") for i, text in enumerate(texts))])
    run("predict", "ngram", "--file", source, "--out", out)
    if suffix == "parquet":
        rows = pq.read_table(out).to_pylist()
    else:
        with out.open(newline="") as file:
            rows = [*(csv.DictReader(file) if suffix == "csv" else map(json.loads, file))]
    assert [(row["id"], row["label"]) for row in rows] == [(f"00{i}", "x") for i in range(5)]
    assert [row["predicted_label"] or None for row in rows] == ["pos", "neg", None, None, "pos"]
    assert rows[-1]["text"] == "'" * (suffix == "csv") + texts[-1]
    positive = [row["probabilities"]["pos"] if suffix == "jsonl" else float(row["p_pos"]) for row in rows]
    np.testing.assert_allclose(positive, sentilab.load("ngram").predict_proba(texts)[:, 1])


def test_the_input_is_never_overwritten(runs, tmp_path):
    source = write_rows(tmp_path / "in.csv", [("good", "pos"), ("bad", "neg")])
    before = source.read_bytes()
    (tmp_path / "alias.csv").symlink_to(source)
    for out in (source, tmp_path / "alias.csv"):
        assert "overwritten" in refusal("predict", "ngram", "--file", source, "--out", out)
        assert "overwritten" in refusal("eval", "ngram", source, "--mistakes", out)
        with source.open() as stdin:
            assert "overwritten" in refusal("predict", "ngram", "--out", out, stdin=stdin)
    assert source.read_bytes() == before


def test_a_pipe_is_answered_line_by_line_and_may_close(runs):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*SENTILAB, "predict", "ngram", "--json"], bufsize=0, **pipes) as process:
        for text, label in ((b"wonderful\n", "pos"), (b"awful\n", "neg")):
            process.stdin.write(text)
            assert json.loads(process.stdout.readline())["label"] == label
        process.stdout.close()
        process.stdin.write(b"more\n")
        assert (process.wait(), process.stderr.read()) == (0, b"")


def test_outside_text_cannot_drive_the_terminal(nasty_run):
    for arguments in (["predict", "nasty", "好吃 \x1b[2J", "--explain"], ["eval", "nasty"]):
        process = subprocess.run([*SENTILAB, *arguments], capture_output=True, check=True)
        assert "␛".encode() in process.stdout and b"\x1b" not in process.stdout


def test_eval_on_other_labels(runs, tmp_path):
    data = write_rows(tmp_path / "other.csv", [("wonderful", 1), ("awful", 0), ("great", 0)])
    assert "--map" in refusal("eval", "ngram", data)
    mapped = ["eval", "ngram", data, "--map", "0=neg", "--map", "1=pos"]
    scored = run_json(*mapped, "--mistakes", tmp_path / "wrong.csv", "--against", "lstm")
    assert (scored["accuracy"], scored["confusion"]) == (2 / 3, [[1, 1], [0, 1]])
    assert scored["against"]["p_value"] > 0.05
    assert (tmp_path / "wrong.csv").read_text().splitlines()[1].startswith("3,great,0,neg,pos,")
    assert "different data" in refusal("eval", "ngram", "--against", "many")


def test_a_label_only_in_the_test_split_counts_as_wrong_and_is_named(tmp_path):
    test = write_rows(
        tmp_path / "test.csv", [("wonderful", "pos"), ("awful", "neg"), ("so so", "mixed"), ("bad", "neg")]
    )
    trained = run_json("train", "demo", "--test", test)
    assert trained["test_accuracy"] == 0.75
    assert "Only the test split has 'mixed'" in " ".join(trained["notes"])


def test_reproduce_exits_1_on_a_miss():
    [row] = run_json("reproduce", "demo", "--model", "classic-nb", status=1)
    assert (row["model"], row["published"], row["reproduced"]) == ("classic-nb", 0.8074, False)


def test_what_is_not_needed_is_not_imported(runs):
    heavy = {"torch", "sklearn", "datasets", "textual"}
    assert not imported_by("predict", "ngram", "good") & {*heavy, "pyarrow"}
    assert not imported_by("train", "demo") & heavy
    for arguments in (["--help"], ["--version"], ["train", "--help"], ["runs"]):
        assert not imported_by(*arguments) & {*heavy, "numpy"}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f"  sentilab {command}" in run(command, "--help").stdout.partition("Example")[2]


@pytest.mark.parametrize(
    ("typed", "offered"), [("tr", "train"), ("predict ng", "ngram"), ("train demo --model ens", "ensemble")]
)
def test_completion(runs, typed, offered):
    words = {
        "_SENTILAB_COMPLETE": "bash_complete",
        "COMP_WORDS": f"sentilab {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert run(env={**os.environ, **words}).stdout == f"plain,{offered}\n"
