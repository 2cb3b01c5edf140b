import re
import signal

import numpy as np
import pytest

import sentilab
from bench.terminals import SENTILAB, Terminal
from sentilab.backend.data.source import Source
from sentilab.backend.runs import store
from sentilab.tui.state.labelling import LabellingOptions
from tests.corpora import sentences, topics, write_table
from tests.tui.pilots import NASTY, NASTY_SHOWN, press, running, settle, shown, until, write

TEXTS, Y = topics(200, [0.5, 0.5], seed=0, signal=0.5)


@pytest.fixture
def inbox(tmp_path):
    return write_table(tmp_path / "inbox.csv", text=TEXTS)


@pytest.fixture
def noisy(tmp_path):
    """Row 1 has a wrong label, and row 201 is a copy of row 2 with another."""
    labels = np.array(["a", "b"])[[1 - Y[0], *Y[1:], 1 - Y[1]]]
    return write_table(tmp_path / "noisy.csv", text=[*TEXTS, TEXTS[1]], label=labels)


def labelling(path, *labels, encoder=None, **options):
    return running(Source(str(path)), labelling=LabellingOptions(labels, encoder), **options)


def row_shown(pilot):
    return int(re.search(r"Row (\d+)", shown(pilot))[1])


def counts(path):
    return sentilab.labeller(path).counts()


async def test_from_texts_alone_to_a_trained_model(inbox, encoder):
    async with labelling(inbox, encoder=encoder) as pilot:
        await until(pilot, "names the labels")
        await press(pilot, "m")
        await write(pilot, "first, second")
        await press(pilot, "enter")
        for _ in range(50):
            await press(pilot, "as"[Y[row_shown(pilot) - 1]])
        assert "50 of 200 labelled" in shown(pilot) and "random rows" in " ".join(shown(pilot).split())
        await press(pilot, "1")
        assert re.search(r"train +50", shown(pilot))
        await press(pilot, "3", "t")
        await until(pilot, "Test accuracy")
    model = sentilab.load(store.all_runs()[0].name)
    assert model.result.journal["labelled"] == 50
    assert np.mean(np.array(model.predict(TEXTS)) == np.array(["first", "second"])[Y]) > 0.9


def test_a_kill_between_keys_loses_nothing(inbox):
    expected = {}
    for _ in range(2):
        with Terminal(*SENTILAB, "label", str(inbox), "--labels", "one,two", "--encoder", "none") as terminal:
            terminal.expect("Row ")
            for key in "asa":
                terminal.read(0.5)
                expected[int(re.findall(r"Row (\d+)", terminal.text())[-1])] = {"a": "one", "s": "two"}[key]
                terminal.expect("Row ", key)
            terminal.process.send_signal(signal.SIGKILL)
    labeller = sentilab.labeller(inbox)
    assert len(expected) == 6 and labeller.counts() == {"one": 4, "two": 2}
    assert {item.row for item in labeller.search("")}.isdisjoint(expected)


async def test_skip_undo_drop_and_keys_in_a_burst(inbox):
    async with labelling(inbox, "one", "two") as pilot:
        await until(pilot, "suggested")
        first = row_shown(pilot)
        await press(pilot, "space")
        assert row_shown(pilot) != first
        await press(pilot, "u")
        assert row_shown(pilot) == first and counts(inbox) == {"one": 0, "two": 0}
        await write(pilot, "aasxs")
        assert counts(inbox) == {"one": 2, "two": 2} and len(sentilab.labeller(inbox).search("")) == 195


async def test_typing_ahead_among_many_labels(tmp_path):
    path, names = (
        write_table(tmp_path / "a.csv", text=[f"{NASTY} {t}" for t in sentences(30)]),
        [f"topic_{n}_kind" for n in range(77)],
    )
    async with labelling(path, *names) as pilot:
        await until(pilot, "more")
        assert NASTY_SHOWN in shown(pilot)
        await pilot.press(*"tkind 42", "enter", *"t[/b] q1", "enter", *"tzz", "escape")
        await settle(pilot)
        assert {name: count for name, count in counts(path).items() if count} == {"topic_42_kind": 1, "[/b] q1": 1}
        assert "zz" not in counts(path)


async def test_renaming_and_merging(noisy):
    async with labelling(noisy, "c") as pilot:
        await until(pilot, "Every row has a label")
        await press(pilot, "m", "r", *"good", "enter", "down", "m", "enter", "escape")
        assert counts(noisy) == {"good": 201, "c": 0}


async def test_bulk(inbox):
    matching = sum("t1w1" in text for text in TEXTS)
    async with labelling(inbox, "one", "two") as pilot:
        await until(pilot, "suggested")
        await press(pilot, "slash", *"T1W1", "enter", "space")
        assert f"{matching - 1} of {matching} ticked" in shown(pilot) and not any(counts(inbox).values())
        await press(pilot, "enter", *"two", "enter", "n", "down", "down", "c", "enter", *"one", "enter")
        assert counts(inbox)["one"] == 3 and counts(inbox)["two"] >= matching - 2
        await press(pilot, "u", "u")
        assert not any(counts(inbox).values())


async def test_the_queues(noisy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with labelling(noisy) as pilot:
        await until(pilot, "Every row has a label")
        await press(pilot, "v", "v")
        assert row_shown(pilot) == 2 and "copy, row 201" in shown(pilot)
        await press(pilot, "c", "x", "V")
        while row_shown(pilot) != 1:
            await press(pilot, "space")
        assert "against its label" in shown(pilot) and f"t{Y[0]}w" in shown(pilot).partition("because of ")[2]
        await press(pilot, "enter", "e", "enter")
    exported = sentilab.train(tmp_path / "noisy-labelled.csv", journal=False)
    assert sum(exported.result.rows.values()) == 200
    assert counts(noisy) == {"a": (Y == 0).sum(), "b": (Y == 1).sum()}


async def test_a_finding_opens_its_rows(noisy):
    async with running(Source(str(noisy))) as pilot:
        await press(pilot, "h", "f", "down", "enter")
        await until(pilot, "1 of 2")
        assert "Health" in shown(pilot) and row_shown(pilot) == 2


async def test_a_mistake_opens_with_its_data(tmp_path):
    texts, y = topics(300, [0.5, 0.5], seed=1, signal=0.1)
    path = write_table(tmp_path / "hard.csv", text=texts, label=y)
    sentilab.train(path)
    async with running(Source("demo")) as pilot:
        await press(pilot, "6", "v", "v", "v", "enter", "down")
        row = int(re.search(r"row (\d+)", shown(pilot))[1])
        await press(pilot, "f")
        await until(pilot, f"Row {row} ")
        await press(pilot, "enter")
    assert sentilab.train(path).result.relabelling.corrected == 1


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_every_screen_takes_unlabelled_data(inbox, size):
    async with running(Source(str(inbox)), size=size) as pilot:
        assert "labels the texts" in shown(pilot)
        await press(pilot, "s", "l", "escape", "h", "escape", "c", "enter", "p", "n", "t", "4", "p", "5", "6", "3", "t")
        assert "has a label" in shown(pilot)
        await press(pilot, "7", "n", "escape", "v")
        assert "has a label" in shown(pilot) and not store.all_runs()
