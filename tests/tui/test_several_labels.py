import json
import re
from pathlib import Path

import pytest

import sentilab
from sentilab.backend.data.source import Source
from sentilab.tui.state.labelling import LabellingOptions
from tests.corpora import tag_lists, tagged, write_table
from tests.tui.pilots import press, running, shown, until, write

TEXTS, MARKS = tagged(300, [0.5, 0.3, 0.2], seed=0)
MARKS[::7, 0] ^= True


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_every_screen(tmp_path, size):
    path = write_table(tmp_path / "tags.csv", text=TEXTS, tags=[*map(json.dumps, tag_lists(MARKS))])
    async with running(Source(str(path)), size=size) as pilot:
        assert "tag0, tag1" in shown(pilot)
        await press(pilot, "l")
        assert re.search(rf"tag0 .* tag1 {(MARKS[:, 0] & MARKS[:, 1]).sum()}", shown(pilot))
        await press(pilot, *"tag2", "enter")
        assert f"{MARKS[:, 2].sum()} of 300 rows" in shown(pilot)
        await press(pilot, "2", "n", "p", "3", "t")
        await until(pilot, "Test micro-F1")
        assert "Micro-F1, %" in shown(pilot)
        await press(pilot, "5")
        await write(pilot, "t1w0 t1w1 w3 t2w0 t2w2")
        assert re.search(r"tag1, tag2|tag2, tag1", shown(pilot)) and re.search(r"t2w\d +tag2", shown(pilot))
        await press(pilot, "escape", "r", "escape", "6")
        seen = ""
        for _ in range(7):
            seen += shown(pilot)
            await press(pilot, "v")
        assert all(text in seen for text in ("precision at 1", "macro-F1", "Missed", "Extra"))
        await press(pilot, "7", "v")
        row = int(re.search(r"Row (\d+)", shown(pilot))[1])
        await press(pilot, "enter")
    assert (row - 1) % 7 == 0 and sentilab.train(path).result.journal["corrected"] == 1


async def test_ticking(tmp_path):
    path = write_table(tmp_path / "inbox.csv", text=TEXTS)
    async with running(Source(str(path)), labelling=LabellingOptions(("xx", "yy"), None, several=True)) as pilot:
        await until(pilot, "[ ] yy")

        async def tick_only(*names):
            for key, name in zip("as", ("xx", "yy"), strict=True):
                if (f"[x] {name}" in shown(pilot)) != (name in names):
                    await press(pilot, key)

        await tick_only("xx", "yy")
        await press(pilot, "t", *"zz", "enter")
        assert not any(sentilab.labeller(path).counts().values())
        await press(pilot, "enter")
        await tick_only()
        if "[x] zz" in shown(pilot):
            await press(pilot, "d")
        await press(pilot, "enter")
        assert "2 of 300 labelled" in shown(pilot) and sentilab.labeller(path).counts() == {"xx": 1, "yy": 1, "zz": 1}


@pytest.mark.parametrize(("key", "labels"), [("s", "2 labels"), ("o", "3 labels")])
async def test_it_asks_about_a_comma(key, labels):
    async with running(Source(str(Path(__file__).parents[1] / "backend/io/cases/comma-in-label.csv"))) as pilot:
        assert "one label or several?" in shown(pilot)
        await press(pilot, key)
        assert labels in shown(pilot)
