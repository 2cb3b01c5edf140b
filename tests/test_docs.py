"""The manual's examples run, and its links lead somewhere."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter

from sentilab.backend.runs import store

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These install, or need a terminal, another machine, a GPU or many minutes.
NOT_HERE = re.compile(
    r"^(make|pip|git|ssh|curl|python -m bench|sentilab (open|serve)|sentilab label(?!.*--out))\b"
    r"|^sentilab( +#|$)|--device[ =]cuda"
)
DEMO = [line.split("\t") for line in (ROOT / "backend/io/demo.tsv").read_text().splitlines()]  # with its header


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    for language, code in examples(page):
        if language == "python":
            yield [sys.executable, "-c", code]
        else:
            lines = [line for line in code.splitlines() if line.strip() and not line.startswith("#")]
            yield from (["sh", "-c", line] for line in lines if not NOT_HERE.search(line))


def as_json_lines(rows):
    return "\n".join(json.dumps(dict(zip(DEMO[0], row, strict=True))) for row in rows).encode()


def stand_in(config):
    """A hub data set of a few demo rows."""
    card = f"""---
configs:
- config_name: {config}
  data_files: [{{split: train, path: train.jsonl}}, {{split: test, path: test.jsonl}}]
---
"""
    return {
        "README.md": card.encode(),
        "train.jsonl": as_json_lines(DEMO[1::7]),
        "test.jsonl": as_json_lines(DEMO[2::21]),
    }


def write_samples(folder):
    """The files that the examples name."""
    for name in ("reviews.csv", "new.csv", "holdout.csv"):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(DEMO)
    (folder / "train.jsonl").write_bytes(as_json_lines(DEMO[1:]))
    with xlsxwriter.Workbook(folder / "reviews.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(
            [["title", "body", "stars"], *([text[:20], text, label] for text, label in DEMO[1:])]
        ):
            sheet.write_row(number, 0, row)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, hub, monkeypatch):
    assert [*commands(page)], "No example on this page can be run here."
    hub.repos.update({"stanfordnlp/imdb": stand_in("plain_text"), "cardiffnlp/tweet_eval": stand_in("sentiment")})
    write_samples(tmp_path)
    (tmp_path / "mine.py").write_text("".join(code for language, code in examples(page) if language == "python"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for command in commands(page):
        code, runs_before = command[-1], len(store.all_runs())
        done = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        reproduces = code.startswith("sentilab reproduce")  # a stand-in is bound to miss the published figures
        assert done.returncode == (1 if reproduces or "exits 1" in code else 0), f"{code}\n{done.stderr}"
        assert "Traceback" not in done.stderr, code
        if reproduces:
            assert len(store.all_runs()) > runs_before
            assert {run.state().status for run in store.all_runs()} == {"done"}, done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", target.read_text(), re.M)
            ]
