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

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a terminal, a network or many minutes.
NOT_HERE = re.compile(
    r"^(make|pip|git|ssh|python -m bench|sentilab open|sentilab( +#|$))|imdb|cuda|--config", re.IGNORECASE
)


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def write_samples(folder):
    """The files that the examples name."""
    rows = [line.split("\t") for line in (ROOT / "backend/data/demo.tsv").read_text().splitlines()]
    for name in ("reviews.csv", "new.csv", "holdout.csv"):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    (folder / "train.jsonl").write_text("\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:]))
    with xlsxwriter.Workbook(folder / "reviews.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(
            [["title", "body", "stars"], *([text[:20], text, label] for text, label in rows[1:])]
        ):
            sheet.write_row(number, 0, row)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    write_samples(tmp_path)
    (tmp_path / "mine.py").write_text("".join(code for language, code in examples(page) if language == "python"))
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}}
    for language, code in examples(page):
        if language == "python":
            commands = [[sys.executable, "-c", code]]
        else:
            commands = [["sh", "-c", line] for line in code.splitlines() if not NOT_HERE.search(line)]
        for command in commands:
            done = subprocess.run(command, capture_output=True, text=True, **options)
            assert done.returncode == ("exits 1" in command[-1]), f"{command[-1]}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", target.read_text(), re.M)
            ]
