"""No output costs the user a file, and each holds their own rows."""

import csv
import json
import os
import pty
import subprocess

import pytest
from python_calamine import CalamineWorkbook

import sentilab
from tests.commands import SENTILAB, refusal, run, run_json
from tests.tui.conftest import write_rows

ROWS = [(f"{('lovely', 'horrid')[n % 2]} number {n}", ("good", "bad")[(n + (n % 7 == 0)) % 2]) for n in range(200)]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for name in ("a.csv", "b.csv", "new.csv", "f/train.csv", "g/data.csv", "h/train/1.csv", "h/test/1.csv"):
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        write_rows(tmp_path / "work" / name, ROWS)
    sentilab.train("a.csv", name="a")
    return tmp_path / "work"


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "queue" not in path.parts}


def test_what_is_read_or_belongs_to_a_run_is_refused_even_with_force(here, tmp_path):
    sentilab.train("b.csv", name="b"), sentilab.train("g", name="g")
    lists = sentilab.train(*zip(*ROWS, strict=True)).folder
    (here / "link.csv").symlink_to("a.csv")
    (here / "twin.csv").hardlink_to("b.csv")
    (here / "loop.csv").symlink_to("loop.csv")
    (here / "k").mkdir()
    write_rows(here / "k/train_2020.csv", ROWS), write_rows(here / "k/train_all.csv", ROWS)
    before = files(tmp_path)
    for arguments, cause in [
        ("predict a --file new.csv --out a.csv", "data of run 'a'"),
        ("predict a --file new.csv --out link.csv", "data of run 'a'"),
        ("predict a good --out twin.csv", "data of run 'b'"),
        ("eval a new.csv --against b --mistakes b.csv", "data of run 'b'"),
        ("predict a new.csv --out new.csv", "input data"),
        (f"eval a --mistakes {lists}/data.jsonl", "inside a run"),
        (f"predict a good --out {lists}/new.csv", "inside a run"),
        ("eval a --mistakes f/test-mistakes.csv", "the test split"),
        ("eval a --mistakes f/train.csv", "the train split"),
        ("eval a --mistakes k/test.csv", "the test split"),
        ("eval a --mistakes ~nobody-of-that-name/x.csv", "Cannot write"),
        ("eval a --mistakes loop.csv", "Cannot write"),
        ("eval a --mistakes=", "Cannot write"),
        ("eval a --mistakes h/test/2.csv", "the test split"),
        ("eval a --mistakes g/mistakes.csv", "would alter the data of run 'g'"),
    ]:
        assert cause in refusal(*arguments.split(), "--force"), arguments
    assert files(tmp_path) == before


def test_a_name_that_is_not_read_may_stand_beside_the_data(here):
    sentilab.train("f", name="f")
    for _ in range(2):
        run("eval", "f", "--mistakes", "f/mistakes.csv", "--force")
    write_rows(here / "f/test.csv", ROWS)
    run("predict", "f", "--file", "f/test.csv", "--out", "f/test-answers.csv")
    assert run_json("inspect", "f")["splits"] == {"train": 200, "test": 200}


@pytest.mark.parametrize("command", ["predict a good --out", "eval a --mistakes"])
def test_another_file_is_replaced_only_with_force_or_after_a_yes(here, command):
    def answered(reply):
        terminal, device = pty.openpty()
        os.write(terminal, reply)
        status = subprocess.call([*SENTILAB, *command.split(), "old.csv"], stdin=device, stdout=device, stderr=device)
        asked = os.read(terminal, 4096)
        os.close(terminal), os.close(device)
        assert b"Replace it?" in asked
        return status

    (old := here / "old.csv").write_text("old")
    assert "--force" in refusal(*command.split(), "old.csv", input="y\n")
    assert (answered(b"\n"), old.read_text()) == (2, "old")
    assert answered(b"y\n") == 0 and "label" in old.read_text()
    old.write_text("old")
    run(*command.split(), "old.csv", "--force")
    assert "label" in old.read_text()


def test_mistakes_are_rows_of_the_source(here):
    records = [{"id": 1000 + n, "review": text, "verdict": y, "tags": ["x"]} for n, (text, y) in enumerate(ROWS)]
    (here / "reviews.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    run("train", "reviews.jsonl", "--label", "verdict", "--name", "r")
    run("eval", "r", "--mistakes", "wrong.jsonl")
    wrong = [*map(json.loads, (here / "wrong.jsonl").read_text().splitlines())]
    assert wrong and list(wrong[0]) == ["row", "id", "review", "verdict", "tags", "label", "predicted", "confidence"]
    assert all(row.items() >= records[row["row"] - 1].items() for row in wrong)


def test_rows_of_several_files_name_their_file(here):
    run("train", "a.csv", "--test", "b.csv", "--name", "both")
    run("eval", "both", "--mistakes", "wrong.csv")
    run("predict", "a", "--file", "h", "--out", "answers.csv")
    with (here / "wrong.csv").open() as wrong, (here / "answers.csv").open() as answers:
        assert {(row["file"], ROWS[int(row["row"]) - 1][0] == row["text"]) for row in csv.DictReader(wrong)} == {
            ("b.csv", True)
        }
        assert [int(row["row"]) for row in csv.DictReader(answers)] == [*range(1, 201)] * 2


def test_the_guard_is_counted_and_raw_and_xlsx_are_exact(here):
    tweets = ["@ann lovely", "=horrid", "plain"]
    assert "before 2 cells" in run("predict", "a", *tweets, "--out", "guarded.csv").stderr
    assert "before" not in run("predict", "a", *tweets, "--out", "raw.csv", "--raw").stderr
    run("predict", "a", *tweets, "--out", "book.xlsx")
    first_cells = lambda name: [line.split(",")[0] for line in (here / name).read_text().splitlines()[1:]]  # noqa: E731
    assert (first_cells("guarded.csv"), first_cells("raw.csv")) == (["'@ann lovely", "'=horrid", "plain"], tweets)
    sheet = CalamineWorkbook.from_path(here / "book.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [(row[0], row[-1]) for row in sheet] == [("text", "row"), *zip(tweets, (1, 2, 3), strict=True)]


def test_a_project_folder_with_a_training_script_takes_outputs(here):
    (here / "project/notes").mkdir(parents=True)
    for name in ("train.py", "test.py", "notes/todo.txt"):
        (here / "project" / name).write_text("pass")
    run("eval", "a", "--mistakes", "project/mistakes.csv")
    assert (here / "project/mistakes.csv").exists()
