import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.data.splits import partition
from sentilab.backend.errors import UserError
from sentilab.backend.io.load import load
from tests.commands import refusal, run_json
from tests.corpora import sentences, tag_lists, tagged, write_table

CASES = Path(__file__).parents[1] / "backend/io/cases"
TEXTS, MARKS = tagged(80, [0.5, 0.4, 0.3, 0.3], seed=0)
LISTS, NAMES = tag_lists(MARKS), [f"tag{n}" for n in range(4)]
IDS = [np.flatnonzero(row).tolist() for row in MARKS]


def read(path, **reading):
    """Each text's labels; the unlabelled ones are left out."""
    corpus = load(Source(str(path), **reading))
    rows = corpus.splits["train"]
    return {
        text: [corpus.labels[n] for n in corpus.labels_of(code)]
        for text, code in zip(rows.texts.to_pylist(), rows.labels, strict=True)
    }


ALL = dict(zip(TEXTS, LISTS, strict=True))
FILLED = {text: labels for text, labels in ALL.items() if labels}
NUMBERED = {text: [name[3:] for name in labels] for text, labels in ALL.items()}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (map(json.dumps, LISTS), ALL),
        (map(str, LISTS), ALL),
        ((str(np.array(labels)) for labels in LISTS), ALL),
        ((f"[{', '.join(labels)}]" for labels in LISTS), ALL),
        (("".join(f"<{name}>" for name in labels) for labels in LISTS), FILLED),
        (map("|".join, LISTS), FILLED),
        (map(", ".join, LISTS), FILLED),
        ((" ".join(f"__label__{name}" for name in labels) for labels in LISTS), FILLED),
        (map(str, IDS), NUMBERED),
        (map(str, MARKS.astype(int)), NUMBERED),
        (map(str, MARKS.astype(float).tolist()), NUMBERED),
    ],
)
def test_lists_in_cells(tmp_path, cells, expected):
    assert read(write_table(tmp_path / "a.csv", text=TEXTS, tags=list(cells))) == expected


def test_fasttext_and_json(tmp_path):
    (tmp_path / "a.txt").write_text(
        "".join(f"{''.join(f'__label__{n} ' for n in labels)}{text}\n" for text, labels in FILLED.items())
    )
    (tmp_path / "a.jsonl").write_text(
        "".join(json.dumps({"text": text, "flags": labels}) + "\n" for text, labels in ALL.items())
    )
    assert read(tmp_path / "a.txt") == FILLED and read(tmp_path / "a.jsonl") == ALL


@pytest.mark.parametrize("values", [IDS, MARKS.astype(int).tolist()], ids=["ids", "flags"])
def test_parquet_with_class_names(tmp_path, values):
    features = {"labels": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"}}
    table = pa.table(
        {"text": TEXTS, "labels": values}, metadata={"huggingface": json.dumps({"info": {"features": features}})}
    )
    pq.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == ALL


def test_a_column_for_each_label(tmp_path):
    path = write_table(
        tmp_path / "a.csv", id=range(80), text=TEXTS, **dict(zip(NAMES, MARKS.T.astype(int), strict=True))
    )
    assert read(path) == ALL
    assert list(run_json("inspect", path, "--label", "tag0", "--label", "TAG1")["labels"]) == NAMES[:2]
    assert "holds '2'" in refusal("inspect", path, "--label", "tag0", "--label", "id")

    labeller = sentilab.labeller(path, ["new"], encoder=None)
    labeller.assign(1, ["new", "tag3"])
    labeller.rename("tag0", "first")
    labeller.export(tmp_path / "out.csv")
    renamed = {text: {name.replace("tag0", "first") for name in labels} for text, labels in ALL.items()}
    assert {text: set(labels) for text, labels in read(tmp_path / "out.csv", journal=False).items()} == renamed | {
        TEXTS[0]: {"new", "tag3"}
    }


def test_the_cases():
    assert [len(load(Source(str(CASES / name))).labels) for name in ("tags-columns.csv", "tags-python-list.csv")] == [
        3,
        8,
    ]
    path = CASES / "comma-in-label.csv"
    assert "--tags comma for several labels, or --tags none" in refusal("train", path)
    assert run_json("inspect", path, "--tags", "comma")["labels"] == {"Drink": 40, "Food": 40}
    assert run_json("inspect", path, "--tags", "none")["labels"] == {"Drink": 20, "Food": 20, "Food, Drink": 20}


@pytest.mark.parametrize(
    "labels",
    [["Food, Drink", "Travel"], ["[SPOILER]", "fine"], ["very good", "good", "very bad", "bad"], ["1,5", "1", "5"]],
)
def test_labels_that_stay_whole(tmp_path, labels):
    corpus = load(Source(str(write_table(tmp_path / "a.csv", text=sentences(24), label=labels * (24 // len(labels))))))
    assert sorted(corpus.labels) == sorted(labels) and corpus.sets is None
    assert any("--tags" in note for note in corpus.notes) == ("Travel" in labels)


def test_one_hot_is_one_label(tmp_path):
    assert (
        load(Source(str(write_table(tmp_path / "a.csv", text=sentences(20), label=["[0, 1]", "[1, 0]"] * 10)))).sets
        is None
    )


def test_too_many_on_a_row(tmp_path):
    with pytest.raises(UserError, match=r"line 3.*201 labels"):
        read(write_table(tmp_path / "a.csv", text=sentences(2), tags=["[1, 2]", str(list(range(201)))]))


def test_rare_labels_fall_on_both_sides(tmp_path):
    lists = [["common", *[f"rare{row // 6}"] * (row < 120)] for row in range(400)]
    corpus = load(Source(str(write_table(tmp_path / "a.csv", text=sentences(400), tags=[*map(json.dumps, lists)]))))
    parts = partition(corpus, 0.1, 0)
    assert corpus.label_counts(parts.train).all() and corpus.label_counts(parts.test).all()
