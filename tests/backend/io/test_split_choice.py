"""Sources with several candidates for a split."""

import json

import pyarrow as pa
import pytest

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.io.load import load
from tests.commands import refusal, run_json
from tests.tui.pilots import press, running, shown

ROWS = [{"text": f"{('lovely', 'horrid')[n % 2]} {n}", "label": "ab"[n % 2]} for n in range(60)]
SPLITS = {"train_2020": ROWS[:30], "train_all": ROWS, "test_2020": ROWS[30:40], "test_2021": ROWS[40:]}


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """A hub data set that has been downloaded."""
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    for name, rows in SPLITS.items():
        table = pa.Table.from_pylist(rows)
        with pa.ipc.new_stream(tmp_path / f"{name}.arrow", table.schema) as file:
            file.write(table)
    (record := tmp_path / "assets/sentilab/someone%2Ftweets@.json").parent.mkdir(parents=True)
    record.write_text(json.dumps({name: [str(tmp_path / f"{name}.arrow")] for name in SPLITS}))
    return "someone/tweets"


def test_a_command_names_the_flags_and_takes_them(cached):
    message = refusal("train", cached)
    assert "'train_2020', 'train_all': choose with --train-split" in message and "--test-split" in message
    assert "no split 'train'" in refusal("train", cached, "--train-split", "train")
    trained = run_json("train", cached, "--train-split", "train_2020", "--test-split", "test_2021")
    assert (trained["training_rows"], trained["rows"]["test"], trained["overlap_rows"]) == (30, 20, 0)
    assert run_json("eval", trained["run"], cached)["rows"] == 20
    assert sentilab.train(cached, train_split="train_all", test_split="test_2020").result.overlap_rows == 10


def test_a_run_of_format_1_still_reads_them_joined(cached):
    assert {name: len(rows) for name, rows in load(Source(cached), join_splits=True).splits.items()} == {
        "train": 90,
        "test": 30,
    }


def test_the_files_of_a_folder_are_chosen_likewise(cached, tmp_path):
    assert "--train-split" in refusal("inspect", tmp_path)
    found = run_json("inspect", tmp_path, "--train-split", "train_2020", "--test-split", "test_2020.arrow")
    assert found["splits"] == {"train": 30, "test": 10}


async def test_the_app_asks(cached):
    async with running(Source(cached)) as pilot:
        assert "Which is the train split?" in shown(pilot)
        await press(pilot, "enter", "down", "enter")
        assert {name: len(rows) for name, rows in pilot.app.corpus.splits.items()} == {"train": 30, "test": 20}
