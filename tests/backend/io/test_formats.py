"""JSON, Parquet, workbooks, fastText's lines and folders."""

import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.load import load

ROWS = [("Très bon film", "1"), ("Dull\u2028and long", "0"), ("NA", "1"), ("2024-01-01T10:00:00", "0")]
RECORDS = [{"text": text, "label": int(label)} for text, label in ROWS]
CSV = "text,label\ngood one,pos\nbad one,neg\n"


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def parquet(columns, label_names=None):
    table = pa.table(columns)
    if label_names:
        features = {"label": {"names": label_names, "_type": "ClassLabel"}}
        table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return file.getvalue()


COLUMNS = {name: [record[name] for record in RECORDS] for name in ("text", "label")}
CELLS = [[text, int(label)] for text, label in ROWS]
SAVED = {
    "a.jsonl": lines(RECORDS),
    "blank lines.jsonl": "\ufeff\n" + lines(RECORDS).replace("\n", "\r\n\r\n"),
    "a.jsonl.gz": gzip.compress(lines(RECORDS).encode()),
    "lines.json": lines(RECORDS),
    "lines.txt": lines(RECORDS),
    "mixed.jsonl": lines({**record, "label": label} for record, label in zip(RECORDS, [1, "0", 1.0, 0], strict=True)),
    "nested.jsonl": lines({"id": n, "data": {"text": r["text"]}, "label": [r["label"]]} for n, r in enumerate(RECORDS)),
    "list.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "columns.json": json.dumps(COLUMNS),
    "pandas.json": json.dumps({name: dict(enumerate(values)) for name, values in COLUMNS.items()}),
    "pandas split.json": json.dumps({"columns": ["text", "label"], "index": [0, 1, 2, 3], "data": CELLS}),
    "pairs.json": json.dumps(CELLS),
    "spacy.json": json.dumps([[text, {"cats": {"0": label == "0", "1": label == "1"}}] for text, label in ROWS]),
    "a.parquet": parquet(COLUMNS),
    "floats.parquet": parquet({**COLUMNS, "label": [1.0, 0.0, 1.0, 0.0]}),
    "categories.parquet": parquet(
        {"text": pa.array(COLUMNS["text"], pa.large_string()), "label": pa.array([*"1010"]).dictionary_encode()}
    ),
    "extras.parquet": parquet({"vector": [[0.5]] * 4, "image": [b"\xff"] * 4, "none": [None] * 4, **COLUMNS}),
    "a.xlsx": workbook(Sheet=[["Review", "Liked"], *CELLS]),
    "title.xlsx": workbook(
        About=[["Notes"]], Data=[[], ["Survey"], [], ["Review", "Liked"], *CELLS[:2], [], *CELLS[2:]]
    ),
    "no header.xlsx": workbook(Sheet=CELLS),
    "workbook.csv": workbook(Sheet=[["text", "label"], *CELLS]),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
    "label last.train": "".join(f"{text}\t__label__{label}\r\n\r\n" for text, label in ROWS),
    "dbpedia.txt": "".join(f"__label__{label} , {text}\n" for text, label in ROWS),
}


@pytest.mark.parametrize("name", SAVED)
def test_formats_give_the_same_rows(opened, pairs, name):
    assert pairs(opened(SAVED[name], name)) == ROWS


BAD = {
    "broken.jsonl": (lines(RECORDS) + '\n{"text": "cut', "line 6: this is not valid JSON"),
    "comment.jsonl": ("// export\n" + lines(RECORDS), "line 1: this is not valid JSON"),
    "broken.json": ('[\n{"text": "a", "label": 1},\n]', "line [23]: this is not valid JSON"),
    "deep.json": ("[" * 100_000, "not valid JSON"),
    "empty.json": ("[]", "is empty"),
    "several.csv": ('text,label\n"a\nb",joy\nc,fear\nd,joy\ne,"joy, fear"\n', "'joy, fear' could be one label or"),
    "several.xlsx": (workbook(S=[[], ["text", "label"], ["a", "x"], ["b", "y"], ["c", "x;y"]]), "--tags semicolon"),
    "cut.parquet": (parquet(COLUMNS)[:-30], "damaged"),
    "empty.parquet": (parquet({"text": pa.array([], pa.string())}), "no rows"),
    "cut.xlsx": (workbook(Sheet=CELLS)[:-200], "cannot be read as a workbook"),
    "empty.xlsx": (workbook(Sheet=[]), "is empty"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_name_the_cause(opened, name):
    with pytest.raises(UserError, match=BAD[name][1]):
        opened(BAD[name][0], name)


def test_label_studio_gives_the_annotation_that_counts(opened, pairs):
    def annotation(choice, **more):
        return {"result": [{"from_name": "sentiment", "type": "choices", "value": {"choices": [choice]}}], **more}

    tasks = [
        [annotation("pos"), annotation("neg")],
        [annotation("pos", ground_truth=True), annotation("neg")],
        [annotation("pos"), annotation("neg", was_cancelled=True)],
        [],
    ]
    records = [{"id": n, "data": {"review": f"text {n}"}, "annotations": task} for n, task in enumerate(tasks)]
    corpus = opened(json.dumps(records), "a.json")
    assert [label for _, label in pairs(corpus)] == ["neg", "pos", "pos"]
    assert pairs(corpus, "unlabelled") == [("text 3", None)]


def test_one_spacy_category_is_two_labels(opened):
    assert opened(lines({"text": f"a {n}", "cats": {"SPAM": n % 2}} for n in range(4))).labels == ("not SPAM", "SPAM")


def test_minus_one_is_unlabelled_only_in_a_class_label_column(opened, pairs):
    columns = {"text": ["a", "b", "c"], "label": [0, 1, -1]}
    assert opened(parquet(columns), "a.parquet").labels == ("-1", "0", "1")
    corpus = opened(parquet(columns, ["worse", "better"]), "a.parquet")
    assert corpus.labels == ("worse", "better")
    assert pairs(corpus, "unlabelled") == [("c", None)]


def sizes(path):
    return {name: len(split) for name, split in load(Source(str(path))).splits.items()}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["train.csv", "dev.csv", "test.csv", "README.md"], {"train": 2, "validation": 2, "test": 2}),
        (["Reviews_Train.txt", "Reviews_Test.txt"], {"train": 2, "test": 2}),
        (["train.csv", "train_small.csv", "sample_submission.csv"], {"train": 2}),
        (["data/train-0-of-2.csv", "data/train-1-of-2.csv", "data/test-0-of-1.csv"], {"train": 4, "test": 2}),
        (["train/part-0.csv", "train/part-1.csv", "valid/part-0.csv"], {"train": 4, "validation": 2}),
        (["reviews.csv", ".hidden.csv"], {"train": 2}),
        (["test.csv"], {"train": 2}),
    ],
)
def test_folders_of_splits(write, tmp_path, names, expected):
    for name in names:
        write(CSV, f"set/{name}")
    assert sizes(tmp_path / "set") == expected


@pytest.mark.parametrize(
    ("names", "message"), [(["a.csv", "b.csv"], "'a.csv', 'b.csv'"), (["train.csv", "train.tsv"], "several")]
)
def test_unclear_folders_are_refused(write, tmp_path, names, message):
    for name in names:
        write(CSV, f"set/{name}")
    with pytest.raises(UserError, match=message):
        sizes(tmp_path / "set")


def test_a_test_file_without_labels_is_unlabelled(write, tmp_path):
    write("id,source,text,target\n1,web,good one,1\n2,web,bad one,0\n", "set/train.csv")
    write("id,source,text\n3,web,new one\n4,app,other one\n", "set/test.csv")
    assert sizes(tmp_path / "set") == {"train": 2, "unlabelled": 2}


def test_splits_inside_one_file(write):
    expected = {"train": 4, "test": 2}
    assert sizes(write(json.dumps({"train": RECORDS, "test": RECORDS[:2]}), "a.json")) == expected
    assert sizes(write(workbook(Train=CELLS, Test=CELLS[:2]), "a.xlsx")) == expected
    assert sizes(write("text,y,split\n" + "a b,1,train\nc d,0,train\ne f,1,test\n" * 2)) == expected
    with pytest.raises(UserError, match="holdout"):
        sizes(write("text,y,split\na b,1,train\nc d,0,train\ne f,1,holdout\n"))


def test_a_folder_for_each_label(write, tmp_path, pairs):
    write("café\n".encode("cp1252"), "set/dev/10.txt")
    write("\ufefftwo\nlines", "set/dev/2.txt")
    write("", "set/ops/deeper/1")
    write(b"\0\1", "set/ops/.DS_Store")
    write("x", "set/ops/2")
    assert pairs(load(Source(str(tmp_path / "set")))) == [
        ("two\nlines", "dev"),
        ("café", "dev"),
        ("x", "ops"),
        ("", "ops"),
    ]


def test_the_acl_imdb_tree(write, tmp_path):
    texts = ["train/pos/0_9", "train/pos/1_7", "train/neg/0_3", "train/unsup/0_0", "test/pos/0_8", "test/neg/0_1"]
    for name in [*texts, "train/urls_pos", "train/urls_unsup", "test/urls_neg", "imdbEr"]:
        write(f"The text of {name}", f"aclImdb/{name}.txt")
    for name in ["README", "imdb.vocab", "train/labeledBow.feat"]:
        write("0 1:2", f"aclImdb/{name}")
    assert sizes(tmp_path / "aclImdb") == {"train": 3, "test": 2, "unlabelled": 1}
    assert load(Source(str(tmp_path / "aclImdb"))).labels == ("neg", "pos")


def test_a_mark_that_only_the_rows_have_is_not_the_delimiter(write):
    rows = [f"<b>text {n}</b> <img src=x{n}>,{('R&amp;D', 'Q&amp;A')[n % 2]}" for n in range(50)]
    corpus = load(Source(str(write("\r\n".join(["text,label", *rows]), "marks.csv")), tags="none"))
    assert sorted(corpus.labels) == ["Q&amp;A", "R&amp;D"]
