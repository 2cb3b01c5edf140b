import csv

import pytest

from sentilab.backend.data.source import Source
from sentilab.tui.state.navigation import ShowRows
from sentilab.tui.state.preferences import last_source
from tests.tui.pilots import NASTY, NASTY_SHOWN, press, running, settle, shown, until, write

ROWS = [(f"{'Fine' if n % 4 else 'Dull'} film number {n}.", "good" if n % 4 else "bad") for n in range(40)]


def table(path, rows=ROWS, header=("text", "label")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return Source(str(path))


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_it_shows_splits_labels_lengths_columns_and_the_chosen_text(tmp_path, size):
    async with running(table(tmp_path / "a.csv"), size) as pilot:
        await press(pilot, "j")
        for part in ("▸ train", "30  75%", "median 20", "unbalanced", "text from", "Row 2 · good", "40 rows"):
            assert part in shown(pilot)
        assert shown(pilot).count("Fine film number 1.") == 2


async def test_a_file_that_does_not_open_can_be_given_its_format_and_is_remembered(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("".join(f"{text} ł@{label}\n" for text, label in ROWS).encode("cp1250"))
    async with running(Source(str(path))) as pilot:
        assert "cannot be opened" in shown(pilot)
        await press(pilot, "f", *"cp125")
        assert "no encoding 'cp125'" in shown(pilot)
        await press(pilot, "0", "tab", "@")
        assert "Windows-1250" in shown(pilot) and "column 2 (label)" in shown(pilot)
        await press(pilot, "enter")
        assert "40 rows" in shown(pilot) and "number 1. ł" in shown(pilot)
    assert last_source() == Source(str(path), encoding="cp1250", delimiter="@")
    path.unlink()
    assert last_source() == Source("imdb")


async def test_search_is_literal_and_combines_with_the_label(tmp_path):
    async with running(table(tmp_path / "a.csv")) as pilot:
        await press(pilot, "/")
        await write(pilot, "NUMBER 1")
        assert "11 of 40 rows" in shown(pilot) and pilot.app.screen.name == "data"
        await press(pilot, "escape", "l", "down", "enter")
        assert "train · bad" in shown(pilot) and "2 of 40 rows" in shown(pilot)
        await press(pilot, "x", "/")
        await write(pilot, ".*")
        assert "No row matches" in shown(pilot)


async def test_each_split_can_be_seen_and_health_reports_their_overlap(tmp_path):
    table(tmp_path / "train.csv")
    table(tmp_path / "test.csv", [*ROWS[:3], ("Unrated", "")])
    async with running(Source(str(tmp_path))) as pilot:
        await press(pilot, "s")
        assert "▸ test" in shown(pilot) and "3 rows" in shown(pilot)
        await press(pilot, "s")
        assert "Unrated" in shown(pilot)
        await press(pilot, "h")
        assert "3 test rows have a copy or near-copy in train" in shown(pilot)


async def test_markup_and_escape_codes_in_a_review_label_and_path_are_text(tmp_path):
    label, name = "[SPOILER] \x1b[1m[/b]", "[SPOILER]\x1b[1m.csv"
    source = table(tmp_path / name, [(NASTY, label), (NASTY, label), *ROWS])
    async with running(source, (200, 50)) as pilot:
        await press(pilot, "l", "escape", "h", "escape", "c", "escape")
        await pilot.press("o")
        pilot.app.screen.query_one("#path").value = f"{tmp_path}/"
        await until(pilot, "open this")
        await settle(pilot)
        await press(pilot, "down", "down", "down")  # past ../ and home/
        await until(pilot, NASTY_SHOWN)
        await press(pilot, "enter")
        for part in (NASTY_SHOWN, "Row 1 · [SPOILER] ␛[1m[/b]", "data [SPOILER]␛[1m.csv"):
            assert part in shown(pilot)
        assert "\x1b" not in shown(pilot)


async def test_an_unreachable_hub_is_said_and_the_demo_is_one_key_away(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    async with running(Source("imdb")) as pilot:
        assert "The hub cannot be reached" in shown(pilot) and pilot.app.corpus is None
        await press(pilot, "d")
        assert "demo (model-written)" in shown(pilot)


async def test_a_bad_path_shows_its_cause_and_keeps_the_open_data(tmp_path):
    async with running(Source(f"/[/b]/{NASTY}.csv"), (120, 40)) as pilot:
        assert "There is no file or folder '/[/b]/a [/b] [SPOILER]" in shown(pilot)
        await press(pilot, "d", "o", *"/no.csv", "enter")
        assert "There is no file or folder" in shown(pilot) and pilot.app.corpus.source.data == "demo"


async def test_the_picker_walks_folders_previews_and_opens(tmp_path, monkeypatch):
    (tmp_path / "reviews").mkdir()
    table(tmp_path / "reviews" / "demo")
    monkeypatch.chdir(tmp_path)
    async with running() as pilot:
        await press(pilot, "o", *"rev", "down", "enter", "down", "down")
        assert "label (label)" in shown(pilot) and "Dull film number 0." in shown(pilot)
        await press(pilot, "enter")
        assert pilot.app.corpus.labels == ("bad", "good")


async def test_ambiguous_columns_are_asked_about_and_can_be_changed(tmp_path):
    rows = [(text, text.upper(), label, "xy"[n % 2]) for n, (text, label) in enumerate(ROWS)]
    async with running(table(tmp_path / "a.csv", rows, ("first", "second", "mood", "shop"))) as pilot:
        assert "Which columns" in shown(pilot) and "text?" in shown(pilot)
        await press(pilot, "down", "a", "down", "down", "l", "enter")
        assert pilot.app.corpus.labels == ("x", "y") and "first + sec" in shown(pilot)
        await press(pilot, "c", "down", "down", "l", "enter")
        assert pilot.app.corpus.labels == ("bad", "good")


async def test_a_column_that_cannot_be_the_label_is_asked_about_again(tmp_path):
    rows = [(n, text, label, "xy"[n % 2]) for n, (text, label) in enumerate(ROWS)]
    async with running(table(tmp_path / "a.csv", rows, ("id", "text", "mood", "shop"))) as pilot:
        await press(pilot, "l", "enter")
        assert "Which columns" in shown(pilot) and "40 different values" in shown(pilot)
        assert "--label" not in shown(pilot)
        await press(pilot, "down", "down", "l", "enter")
        assert pilot.app.corpus.labels == ("bad", "good")


async def test_the_first_row_can_be_taken_as_data(tmp_path):
    async with running(table(tmp_path / "a.csv", ROWS, ("Refund please", "billing"))) as pilot:
        assert pilot.app.corpus.labels == ("bad", "good")
        await press(pilot, "c", "h")
        assert "take the first row as column names" in shown(pilot)
        await press(pilot, "enter")
        assert pilot.app.corpus.labels == ("bad", "billing", "good") and "41 rows" in shown(pilot)


async def test_empty_columns_leave_room_for_the_text_in_a_preview(tmp_path, monkeypatch):
    table(tmp_path / "a.csv", [(*row, "", "", "", "") for row in ROWS], ("text", "label", "", "", "", ""))
    monkeypatch.chdir(tmp_path)
    async with running() as pilot:
        await press(pilot, "o", *"a.csv")
        assert "Dull film number 0." in shown(pilot)


async def test_another_screen_can_ask_for_rows(tmp_path):
    async with running(table(tmp_path / "a.csv")) as pilot:
        await press(pilot, "3")
        pilot.app.navigate(ShowRows("hold [/b]", "train", [5, 12, 31]))
        await settle(pilot)
        assert "train · hold [/b]" in shown(pilot) and "Row 6 · good" in shown(pilot)
        await press(pilot, "/", *"dull")
        assert "1 of 40 rows" in shown(pilot) and "Row 13 · bad" in shown(pilot)
