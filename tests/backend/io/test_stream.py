"""Batch prediction's two ends: stream and export."""

import csv
import datetime
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.errors import AmbiguousColumns
from sentilab.backend.io.export import FORMATS
from sentilab.backend.io.stream import stream
from sentilab.backend.runs.outputs import open_output


def streamed(path, prefer=(), **options):
    tables, texts = zip(*((b.columns, b.texts) for b in stream(Source(str(path), **options), prefer)), strict=True)
    assert [*map(len, tables)] == [*map(len, texts)]
    return pa.concat_tables(tables), [text for batch in texts for text in batch]


def written(table, suffix):
    file = io.BytesIO()
    FORMATS["." + suffix.removeprefix(".")](file, False).write(table)
    return file.getvalue().decode()


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a"])
@pytest.mark.parametrize(
    "texts",
    [
        ["Good, really good", "Bad, very bad", "Fine, I think"],
        ["No class, no style", "plain", "", "one; two, three, four", '"Quoted" words', "a\u2028b\x85c"],
        ["Great review", "[sic] it is", "007"],
        ["Only one, and short"],
        ["Liked", "Hated"],
        ["[1] is the best", "{not json}"],
    ],
)
def test_plain_lines(write, name, texts):
    assert streamed(write("\n".join(texts) + "\n", name))[1] == texts


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\n"a, b"\n"two\nlines"\nplain\n', ["a, b", "two\nlines", "plain"]),
        ("review\ngood, really\nbad, very\n", ["good, really", "bad, very"]),
        ("Review Text\ngood film\n", ["good film"]),
        ("007,good film\n008,bad film\n", ["good film", "bad film"]),
        ("good film,pos\nbad film,neg\n", ["good film", "bad film"]),
        ("ref,remarks\na1,good film\na2,bad film\n", ["good film", "bad film"]),
        ("good, really\t1\nbad film\t0\n", ["good, really", "bad film"]),
        ("id,text\n1,\n2,good\n", ["", "good"]),
        ("id,text\n", []),
        ("__label__a __label__b good film\n", ["good film"]),
    ],
)
def test_tables_with_or_without_labels(write, content, texts):
    assert streamed(write(content))[1] == texts


def test_cells_stay_as_written(write):
    content = "id,price,when,text\n007,1.50,2024-01-01,NA\n1e3,,01/02/24,good film\n"
    assert written(streamed(write(content))[0], ".csv") == content


def test_the_text_columns_of_a_run_are_preferred(write):
    path = write("Pros,Cons\nlight and quick,far too loud\n")
    with pytest.raises(AmbiguousColumns):
        streamed(path, ["text"])
    assert streamed(path, ["pros", "cons"])[1] == ["light and quick\nfar too loud"]
    assert streamed(path, ["pros"], text=("cons",))[1] == ["far too loud"]
    assert streamed(write("7\tgood film\n8\tbad film\n"), ["column 1"])[1] == ["good film", "bad film"]


def test_json_keeps_its_types_and_late_keys(write):
    records = [{"id": 2**60 + n, "zip": "007", "ok": True, "tags": ["a"], "text": f"text {n}"} for n in range(20_000)]
    records[-1]["late"] = 0.5
    table, texts = streamed(write("\n".join(map(json.dumps, records)), "a.jsonl"))
    assert texts == [record["text"] for record in records]
    assert [*map(json.loads, written(table, ".jsonl").splitlines())] == [{"late": None, **r} for r in records]


def test_folders(write, tmp_path):
    write("text,label\ngood film,1\n", "set/train.csv")
    write('{"id": 4, "text": "bad film", "label": 0}\n', "set/test.jsonl")
    table, _ = streamed(tmp_path / "set")
    assert table.to_pydict() == {"text": ["good film", "bad film"], "label": ["1", "0"], "id": [None, 4]}
    write("first", "inbox/a.txt"), write("second", "inbox/b.txt")
    assert streamed(tmp_path / "inbox")[0].to_pydict() == {"file": ["a.txt", "b.txt"], "text": ["first", "second"]}


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".jsonl", ".parquet"])
def test_a_long_file_goes_through_in_batches(tmp_path, suffix):
    table = pa.table({"id": [f"{n:07}" for n in range(40_000)], "text": ['é, "two"\nlines'] * 40_000})
    with open_output(tmp_path / f"out{suffix}") as out:
        out.write(table[:100])
        out.write(table[100:])
    batches = [batch.columns for batch in stream(Source(str(tmp_path / f"out{suffix}")))]
    assert len(batches) > 1
    assert pa.concat_tables(batches).to_pydict() == table.to_pydict()


def test_formulas_stay_text_and_numbers_stay_numbers():
    risky, plain = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "- fine"], ["-1", "+2.5", "-1e-3", "a=b", "007"]
    table = pa.table({"=head": risky + plain, "n": [-1] * 12})
    assert list(csv.reader(io.StringIO(written(table, ".csv")))) == [
        ["'=head", "n"],
        *(["'" + text, "-1"] for text in risky),
        *([text, "-1"] for text in plain),
    ]
    assert json.loads(written(table, ".jsonl").splitlines()[0]) == {"=head": "=1+1", "n": -1}


@given(st.lists(st.text(st.sampled_from('a ,;"\n\r\té')).map("x{}".format) | st.just("")))
def test_csv_round_trip(texts):
    content = written(pa.table({"text": pa.array(texts, pa.string())}), ".csv")
    assert list(csv.reader(io.StringIO(content, newline=""))) == [[text] for text in ["text", *texts]]


AWKWARD = ["=1+1", "@bob hi", "007", " spaced ", "two\r\nlines", "\x1b[1m", "_x000D_", "<r>x</r>", "http://a.b", "{=1}"]


def test_a_workbook_holds_texts_as_they_are(tmp_path):
    with open_output(tmp_path / "out.xlsx") as out:
        for text in AWKWARD:
            out.write(pa.table({"text": [text], "id": [2**60], "p": [0.25]}))
    rows = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert rows == [["text", "id", "p"], *([text, str(2**60), 0.25] for text in AWKWARD)]
    with pytest.raises(UserError, match="32,767"), open_output(tmp_path / "long.xlsx") as out:
        out.write(pa.table({"text": ["x" * 40_000]}))
    assert not (tmp_path / "long.xlsx").exists()


def test_values_that_json_lacks():
    table = pa.table({"p": [float("nan")], "v": [[float("inf")]], "day": [datetime.date(2024, 1, 2)], "t": ["\u2028"]})
    assert written(table, ".jsonl") == '{"p": null, "v": [null], "day": "2024-01-02", "t": "\\u2028"}\n'


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_a_failure_leaves_the_old_file_and_no_other(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), open_output(path, force=True) as out:
        out.write(pa.table({"text": ["a"]}))
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_private_file_stays_private_and_no_rows_give_a_valid_file(tmp_path):
    path = tmp_path / "out.parquet"
    path.touch(0o600)
    with open_output(path, force=True):
        pass
    assert (path.stat().st_mode & 0o777, pq.ParquetFile(path).metadata.num_rows) == (0o600, 0)


@pytest.mark.parametrize(("name", "message"), [("out.docx", r"\.csv"), ("missing/out.csv", "Cannot write")])
def test_bad_targets(tmp_path, name, message):
    with pytest.raises(UserError, match=message), open_output(tmp_path / name):
        pass
