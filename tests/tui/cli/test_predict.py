"""predict among pipes and signals."""

import json
import os
import signal
import subprocess

import pytest

from tests.commands import SENTILAB, run, wait_for
from tests.tui.conftest import write_rows

TABLE = "id;text\n1;wonderful café\n2;awful\n"


def piped(content, *arguments, **options):
    command = [*SENTILAB, "predict", "ngram", *map(str, arguments)]
    return subprocess.run(command, input=content, capture_output=True, timeout=600, **options)


@pytest.fixture
def large(tmp_path):
    return write_rows(tmp_path / "large.csv", [("a wonderful, moving film " * 5, "pos")] * 300_000)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gbk"])
def test_lines_may_come_in_any_encoding(runs, encoding):
    texts = ["wonderful", "这家店的菜很好吃" if encoding == "gbk" else "a wonderful café, très bien", "", "dull"]
    done = piped("\r\n".join(texts).encode(encoding))
    assert [
        line.removesuffix("  (unfamiliar)").rpartition("  ")[2] for line in done.stdout.decode().splitlines()
    ] == texts


def test_lines_that_are_not_in_the_encoding_named_get_a_message(runs):
    done = piped("fine\ncafé\n".encode("cp1252"), "--encoding", "utf-8")
    assert done.returncode == 2 and b"Line 2 of standard input is not UTF-8" in done.stderr


@pytest.mark.parametrize(("name", "encoding"), [("-", "utf-16"), ("/dev/stdin", "cp1252"), ("/dev/fd/0", "utf-8")])
def test_a_table_may_come_through_a_pipe(runs, tmp_path, name, encoding):
    (scratch := tmp_path / "scratch").mkdir()
    out = tmp_path / "out.jsonl"
    done = piped(TABLE.encode(encoding), "--file", name, "--out", out, env={**os.environ, "TMPDIR": str(scratch)})
    rows = [(row["id"], row["text"], row["label"]) for row in map(json.loads, out.read_text().splitlines())]
    assert rows == [("1", "wonderful café", "pos"), ("2", "awful", "neg")]
    assert b"text from 'text'" in done.stderr and not [*scratch.iterdir()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_file_and_no_complaint(runs, large, tmp_path, number):
    (folder := tmp_path / "out").mkdir()
    command = [*SENTILAB, "predict", "ngram", "--file", large, "--out", folder / "out.parquet"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        wait_for(lambda: any(path.stat().st_size for path in folder.iterdir()))
        process.send_signal(number)
        assert all(line.startswith((b"Reading", b"Checking")) for line in process.stderr)
    assert (process.returncode, [*folder.iterdir()]) == (130, [])


def test_a_closed_pipe_ends_a_large_file_quietly(runs, large):
    command = [*SENTILAB, "predict", "ngram", "--file", large]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"pos")
        process.stdout.close()
        assert all(line.startswith((b"Reading", b"Checking")) for line in process.stderr)
    assert process.returncode == 0


def test_skipped_rows_and_a_file_given_as_a_text_are_pointed_out(runs, tmp_path):
    (path := tmp_path / "in.csv").write_text(TABLE + ";\n")
    assert "Skipped 1 empty row" in run("predict", "ngram", "--file", path).stderr
    assert "use --file" in run("predict", "ngram", path).stderr


def test_long_labels_stay_aligned(runs):
    lines = run("predict", "many", "ask5", "qwzx").stdout.splitlines()
    assert lines[0].index("ask5") == lines[1].index("qwzx")
