import csv
import gzip
import io
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.io.load import load
from sentilab.backend.io.readers import base as rows
from sentilab.backend.io.readers import quotes, textfile, unpacking

ROWS = [
    ("Très émouvant, and funny", "pos"),
    ("Not worth £5; dull", "neg"),
    ('She said "wow" twice', "pos"),
    ("I want my evening back", "neg"),
    ("A naïve but warm story", "pos"),
    ("It’s far too long", "neg"),
]
HEADER = ("text", "label")


def table(records=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(records)
    return text.getvalue()


SAVED = {
    "comma": table(),
    "semicolon": table(delimiter=";"),
    "tab": table(delimiter="\t"),
    "bar": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "bom": table().encode("utf-8-sig"),
    "bom and quotes": table(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf-16": table(delimiter="\t").encode("utf-16"),
    "utf-16 without bom": table().encode("utf-16-le"),
    "utf-16 big-endian": table().encode("utf-16-be"),
    "windows-1252": table(delimiter=";").encode("cp1252"),
    "gzip": gzip.compress(table().encode()),
    "lf": table(lineterminator="\n"),
    "cr": table(lineterminator="\r"),
    "no last line end": table().rstrip(),
    "title": "Film reviews\n\n" + table(),
    "title with a comma": "Film reviews, 2024\n" + table(),
    "padded title": "Film reviews,\n,\n" + table(),
    "title over unknown names": "Survey\n" + table([("Opinion", "Verdict"), *ROWS]),
    "excel hint": "sep=;\n" + table(delimiter=";"),
    "empty rows": table([HEADER, (), *ROWS[:3], ("", ""), (" ",), *ROWS[3:], ("", "", "")]),
    "empty columns": table([("", text, "", label, "") for text, label in (HEADER, *ROWS)]),
    "trailing delimiter on some rows": table([HEADER, *ROWS[:3], *[(*row, "") for row in ROWS[3:]]]),
    "header case and spaces": table([(" Review Text ", "LABEL "), *ROWS]),
    "no header": table(ROWS),
    "no header, label first": table([row[::-1] for row in ROWS], delimiter="\t"),
    "pandas index": table([("", *HEADER), *[(n, *row) for n, row in enumerate(ROWS)]]),
    "pandas bare table": table([(0, 1), *ROWS]),
    "ids and dates": table([("id", "when", "a", "b"), *[(n, f"2024-01-1{n}", *row) for n, row in enumerate(ROWS)]]),
    "joined files": table([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "space before unquoted cells": "label, text\n" + table((y, t if set(t) & {*',"'} else f" {t}") for t, y in ROWS),
    "space after commas": "label, text\n" + "".join(f"{label}, {table([[text]], quoting=1)}" for text, label in ROWS),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_give_the_same_rows(opened, pairs, way):
    corpus = opened(SAVED[way])
    assert pairs(corpus) == ROWS
    assert list(corpus.splits) == ["train"]


@pytest.mark.parametrize(
    ("above", "below", "told"),
    [("Details,Values\nOpinion,Verdict\n", "", "Details"), ("text,label\n,-\n", "", "'-'"), ("", "Total,3\n", "total")],
)
def test_spreadsheet_furniture_is_skipped_and_reported(opened, pairs, above, below, told):
    records = [(text, str(n % 2)) for n, (text, _) in enumerate(ROWS)]
    corpus = opened(above + table(records) + below)
    assert pairs(corpus) == records
    assert any(note.startswith("Skipped") and told in note for note in corpus.notes)


@pytest.mark.parametrize(
    "records",
    [
        [("Great review", "pos"), ("Bad", "neg"), ("Good", "pos"), ("Poor", "neg")],
        [("Why is it late", "question"), ("Thanks", "other"), ("Where is it", "question"), ("Hello", "other")],
        [("The only one of its kind in this file", "rare"), *ROWS],
        [("No class, no style", "0"), ("Fine, I think", "1"), ("Poor", "0")],
    ],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(opened, pairs, records):
    assert pairs(opened(table(records, delimiter="\t"))) == records


@pytest.mark.parametrize(
    "text",
    ["two\nlines", "two\r\nlines", "a\x85b", "a\u2028b", "x" * 200_000, "NA", "None", "null", "", " spaced ", "a\0b"],
    ids=lambda text: repr(text[:12]),
)
def test_texts_stay_as_written(opened, pairs, text):
    assert pairs(opened(table([HEADER, (text, "pos"), *ROWS]))) == [(text, "pos"), *ROWS]


def test_other_scripts(opened, pairs):
    records = [
        ("很好吃，送餐快", "好"),
        ("とても面白い", "好"),
        ("बहुत बुरा", "差"),
        ("فيلم سيء", "差"),
        ("👩‍💻🎉", "好"),
    ]
    assert pairs(opened(table(records))) == records
    assert pairs(opened(table(records).encode("utf-16"))) == records


@pytest.mark.parametrize(
    "texts",
    [
        ['"Opens a quote', "plain", 'closes it"', "end"],  # well-formed by accident
        ['"Never closed', "plain", "more", "end"],
        ['"Great" is the word', "plain", "more", "end"],
        ['"Whole"', 'a 5" screen', "more", "end"],
    ],
)
def test_bare_quotes_in_tabs_never_merge_rows(opened, pairs, texts):
    records = [(text, str(n % 2)) for n, text in enumerate(texts)]
    assert pairs(opened("".join(f"{text}\t{label}\n" for text, label in records), "data.txt")) == records


def test_a_stray_quote_far_down_never_merges_rows(opened):
    lines = ["some fine words,pos", "some poor words,neg"] * 40_000 + ['"stray,pos', "after it,neg"]
    assert len(opened("text,label\n" + "\n".join(lines)).splits["train"]) == len(lines)


def test_windows_1252_far_down(opened, pairs):
    content = "text,label\n" + "plain words,pos\n" * 80_000 + "café au lait,neg\n"
    assert pairs(opened(content.encode("cp1252")))[-1] == ("café au lait", "neg")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("text,label\n", "no rows"),
        (bytes(range(256)) * 8, "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89", "binary"),
        (b"\0" * 1000, "binary"),
        (gzip.compress(table().encode())[:-20], "damaged"),
        (table().encode() + b"caf\xe9,pos\n", "mixes UTF-8 with another encoding, first in “caf"),
        (table(ROWS * 2000).encode() + b"caf\xe9,pos\n", "line 12,001: .*not UTF-8"),
        ('text,label\n"two\nlines",pos\n\ngood, really,pos\nbad,neg\n', "line 5: .*3 cells where 2"),
        ("text,label\ngood,pos\njust text\nbad,neg\n", "line 3: .*1 cell where 2"),
        ("text,label\na, b,pos\nc, d,neg\ne, f,pos\n", "line 2: .*3 cells where 2"),
        ('text,label\n"a, b",pos\n"never closed,neg\n"c, d",pos\n', "line 3: .*quote"),
        ('label,text\npos,"a, b"\nneg,"cut, short\npos,lost\n', "line 3: .*quote"),
        ('a 5" one\t1\n"b\t0\nc\t1\nd\te\t0\nf\t1\n', "line 4: .*3 cells"),
        ("one text\nanother text\n", "has a label"),
    ],
    ids=lambda value: value if len(value) < 20 and isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(opened, content, message):
    with pytest.raises(UserError, match=message):
        opened(content)


def test_limits(opened, monkeypatch):
    monkeypatch.setattr(textfile, "MAX_ROW_BYTES", 2_000_000)
    with pytest.raises(UserError, match=r"line 2: .*limit of 2 MB"):
        opened("text,label\n" + "x" * 4_000_000 + ",pos\n")
    monkeypatch.setattr(rows, "MAX_BYTES", 10_000)
    with pytest.raises(UserError, match="limit"):
        opened(gzip.compress((table() * 1000).encode()))


cells = st.text(st.sampled_from('ab ,;\t"\n\r\x85é好😀'), max_size=12)


@given(
    st.lists(cells, min_size=1, max_size=40),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(64, 128),
)
def test_whatever_a_csv_writer_wrote_comes_back_wherever_blocks_end(pairs, texts, delimiter, encoding, quoting, block):
    records = [("first", "x"), ("second", "y"), ("third", "x"), *[(text, "y") for text in texts]]
    sizes = patch.object(unpacking, "BLOCK_BYTES", block), patch.object(quotes, "TAIL_BYTES", block // 4)
    with tempfile.TemporaryDirectory() as folder, sizes[0], sizes[1]:
        path = Path(folder) / "data.csv"
        path.write_bytes(table([HEADER, *records], delimiter=delimiter, quoting=quoting).encode(encoding))
        assert pairs(load(Source(str(path)))) == records


@given(st.lists(st.text(st.sampled_from('ab ",'), max_size=6), min_size=1, max_size=12), st.booleans())
def test_each_line_of_unquoted_tabs_is_one_row(pairs, texts, label_first):
    records = [HEADER, ("first", "x"), ("second", "y"), ("third", "x"), *[(text, "y") for text in texts]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.tsv"
        path.write_text("".join("\t".join(row[::-1] if label_first else row) + "\n" for row in records))
        read = pairs(load(Source(str(path))))
    assert [(text.replace('"', ""), label) for text, label in read] == [(t.replace('"', ""), y) for t, y in records[1:]]


@pytest.mark.parametrize("text", ["é", "café", "“Wow” – €5…", "Größe überzeugt", "¡Qué año!", "très déçu à Noël", "’’"])
def test_short_windows_1252_files(opened, pairs, text):
    records = [(text, "a"), ("ok", "b")]
    assert pairs(opened(table([HEADER, *records]).encode("cp1252"))) == records


@pytest.mark.parametrize("title", ["Film reviews\n", "Film reviews,\n", "All that we were sent.\nMay 2024\n\n"])
def test_a_title_above_a_file_without_a_header(opened, pairs, title):
    corpus = opened(title + table(ROWS))
    assert (pairs(corpus), [*corpus.splits]) == (list(ROWS), ["train"])
    assert "of title" in corpus.notes[1]


@pytest.mark.parametrize(("first", "last"), [("I liked it.,\n", ""), ("great film,\n", "dull film,\n")])
def test_a_first_text_without_a_label_is_no_title(opened, pairs, first, last):
    assert pairs(opened(first + table(ROWS) + last), "unlabelled")[0] == (first[:-2], None)


def test_a_quoted_cell_of_many_lines_past_the_limit(opened, monkeypatch):
    monkeypatch.setattr(unpacking, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(textfile, "MAX_ROW_BYTES", 2000)
    with pytest.raises(UserError, match=r"line 202: a cell opens with a quote .* within the limit"):
        opened("text,label\n" + "fine,pos\n" * 200 + '"' + "line\n" * 1000 + '",neg\n')


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("この映画はとても面白かった", "shift_jis"),
        ("這部電影很好看", "big5"),
        ("Η ταινία ήταν υπέροχη", "cp1253"),
        ("الفيلم كان رائعا", "cp1256"),
        ("Bardzo dobry film, świetna gra aktorów", "cp1250"),
        ("très déçu à Noël, le café était froid", "mac_roman"),
    ],
)
def test_a_few_rows_in_another_script_among_plain_ones(opened, pairs, text, encoding):
    records = [(text if n % 1000 == 999 else f"plain words, number {n}", "ab"[n % 2]) for n in range(3000)]
    assert pairs(opened(table([HEADER, *records]).encode(encoding))) == records


@pytest.mark.parametrize("text", ["'Nice'", "~nice~", "C:\\films\\", 'He wrote \\"no\\", twice', "so-so :/"])
def test_other_signs_are_no_quotes_or_escapes(opened, pairs, text):
    records = [(text, "a"), ("plain", "b")] * 5
    assert pairs(opened(table([HEADER, *records]))) == records
