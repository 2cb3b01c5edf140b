import csv
import random
import subprocess
import sys

import pytest
from textual import events

from sentilab.backend.analysis import vocabulary
from sentilab.backend.data.source import Source
from sentilab.tui.widgets.chart import Chart
from tests.tui.pilots import NASTY, NASTY_SHOWN, press, running, settle, shown, until, write

SIZES = [(80, 24), (200, 50)]
TRAIN = [(f"It was NOT  good, take{n}", "bad") if n % 2 else (f"A good film, take{n}", "good") for n in range(20)]
TEST = [("A zany film", "good"), ("It didn't work at all", "bad"), ("", "bad")]


def folder(path, train=TRAIN, test=TEST):
    path.mkdir(exist_ok=True)
    for name, rows in (("train", train), ("test", test)):
        with (path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
    return Source(str(path))


def words(pilot):
    """The screen, without regard to how far apart things stand."""
    return " ".join(shown(pilot).split())


def underlined(pilot):
    strips = pilot.app.screen._compositor.render_strips()
    return {part.text for strip in strips for part in strip if part.style and part.style.underline}


@pytest.mark.parametrize("size", SIZES)
async def test_it_shows_the_figures_the_plots_and_both_ends_of_the_vocabulary(tmp_path, size):
    async with running(folder(tmp_path), size) as pilot:
        await press(pilot, "2")
        for part in ("size 29", "tokens 110", "seen only once 20", "unknown in test 62.50%", "1 good 20", "20 of 20"):
            assert part in words(pilot)
        zipf, coverage = (chart.series[0].points for chart in pilot.app.screen.query(Chart))
        assert (zipf[0], zipf[-1], coverage[-1]) == ((1, 20), (27, 1), (27, 100))
        await press(pilot, "r")
        assert "▌ 27 take" in words(pilot) and "Texts with “take" in shown(pilot) and "1 of 20" in shown(pilot)


async def test_a_token_is_searched_for_read_in_full_and_its_rows_opened_in_data(tmp_path):
    async with running(folder(tmp_path)) as pilot:
        await press(pilot, "2", "/")
        await write(pilot, "TAKE1")
        assert "11 of 27" in shown(pilot) and "Texts with “take1”" in shown(pilot)
        await write(pilot, ".*")
        assert "No token matches" in shown(pilot) and "Texts with" not in shown(pilot)
        await press(pilot, "backspace", "backspace", "3", "enter", "enter", "enter")
        assert "Train row 14 · bad" in shown(pilot) and "take13" in underlined(pilot)
        await press(pilot, "escape", "d")
        assert pilot.app.screen.name == "data" and "Row 14 · bad" in shown(pilot)


@pytest.mark.parametrize("size", SIZES)
async def test_an_ngram_lists_the_texts_that_hold_it_and_is_marked_as_written(tmp_path, size):
    async with running(folder(tmp_path), size) as pilot:
        await press(pilot, "2", "right", "g", "g")
        assert "Most telling of bad" in shown(pilot) and "pairs" in shown(pilot)
        while "Texts with “not good”" not in shown(pilot):
            rows = pilot.app.focused
            assert rows.cursor < rows.count - 1
            await press(pilot, "j")
        assert "10 of 20" in shown(pilot) and "NOT  good" in underlined(pilot)
        await press(pilot, "l")
        assert "Most telling of good" in shown(pilot) and "NOT" not in shown(pilot)


@pytest.mark.parametrize("size", SIZES)
async def test_one_of_many_labels_is_found_by_name(tmp_path, size):
    rows = [(f"please help with topic{n} now {k}", f"intent_{n:02}") for n in range(77) for k in range(3)]
    async with running(folder(tmp_path, rows, rows[:2]), size) as pilot:
        await press(pilot, "2", "n", "L")
        assert "Most telling of intent_76" in shown(pilot) and pilot.app.focused.size.height > size[1] // 4
        await press(pilot, "/")
        await write(pilot, "_41")
        assert "1 of 77" in shown(pilot) and "topic41" in shown(pilot) and "3 of 231" in shown(pilot)


@pytest.mark.parametrize("size", SIZES)
async def test_the_pipeline_shows_each_stage_of_a_test_text(tmp_path, size):
    async with running(folder(tmp_path), size) as pilot:
        await press(pilot, "2", "p")
        for part in ("Test row 1 · good", "1=<unk>", "3 tokens, 1 unknown", "row 3 0 ", "batch size 3 2 2 1 1"):
            assert part in words(pilot)
        assert "zany" in underlined(pilot)
        await press(pilot, "end")
        assert "LSTM [5, 3, 128] step, text, unit 82,944 4×128×(32+128+2)" in words(pilot)


async def test_typed_text_follows_the_tokenizer_and_the_model(tmp_path):
    async with running(folder(tmp_path), (200, 50)) as pilot:
        await press(pilot, "2", "p", "e")
        pilot.app.post_message(events.Paste("didn't\n" + "good " * 38))
        await write(pilot, "!")
        assert "Your text" in shown(pilot) and "40 tokens, 2 unknown" in shown(pilot)
        await press(pilot, "escape", "z", "down", "enter")
        assert "tokenizer classic-words" in shown(pilot) and "didn t good" in words(pilot)
        await press(pilot, "m", "home", "enter")
        for part in ("Layers of lstm", "typed, 1/2 32 ", "2/2 8 ", "Token ids [32, 4] step, chunk", "pool [3, "):
            assert part in words(pilot)
        await press(pilot, "r")
        assert "Test row" in shown(pilot)


async def test_a_text_is_traced_from_a_list(tmp_path):
    async with running(folder(tmp_path)) as pilot:
        await press(pilot, "2", "enter", "j", "j", "p")
        assert "Train row 3 · good" in shown(pilot) and "a good film , take2" in words(pilot)


async def test_a_row_of_any_split_is_traced_from_the_data_screen(tmp_path):
    async with running(folder(tmp_path)) as pilot:
        await press(pilot, "s", "j", "p")
        assert "Test row 2 · bad" in shown(pilot) and "5 tokens, 4 unknown" in shown(pilot)
        await press(pilot, "1", "j", "p")
        assert "Test row 3 · bad" in shown(pilot) and "No tokens" in shown(pilot)


async def test_markup_and_escape_codes_are_text(tmp_path):
    rows = [(NASTY, "[/b]\x1b[1m")] * 3 + [("other words", "[SPOILER]")] * 3
    async with running(folder(tmp_path, rows, rows), (200, 50)) as pilot:
        for keys in (["2"], ["n", "/", "b", "enter"], ["z", "end", "enter"], ["p"]):
            await press(pilot, *keys)
            assert NASTY_SHOWN in shown(pilot) and "[/b]␛[1m" in shown(pilot) and "\x1b" not in shown(pilot)


async def test_it_says_when_there_is_no_data_or_no_token_and_follows_new_data(tmp_path):
    async with running() as pilot:
        await press(pilot, "2", "right", "p", "z", "d")
        assert "No data is open" in shown(pilot)
        pilot.app.open_source(folder(tmp_path / "empty", [("", "a"), (" ", "b")] * 3, [("", "a")]))
        await settle(pilot)
        await press(pilot, "n", "p", "r", "t", "d")
        assert "The training texts have no tokens" in shown(pilot)
        pilot.app.open_source(folder(tmp_path / "tiny", [("好吃 好吃", "a"), ("慢", "b")], [("不好", "b")]))
        await settle(pilot)
        assert "Texts with “好”" in shown(pilot)
        await press(pilot, "n")
        assert "None stands out" in shown(pilot)
        await press(pilot, "p")
        assert "2 tokens, 1 unknown" in shown(pilot)


async def test_a_cancelled_count_keeps_the_tokenizer_that_is_on_show(tmp_path, monkeypatch, release):
    async with running(folder(tmp_path)) as pilot:
        await press(pilot, "2")
        monkeypatch.setattr(vocabulary, "study", lambda *arguments: release.wait())
        await pilot.press("z", "down", "enter")
        await until(pilot, "esc cancels")
        assert "default → classic-words" in shown(pilot)
        await press(pilot, "escape")
        release.set()
        assert "tokenizer default" in shown(pilot) and "classic-words" not in shown(pilot)


async def test_random_keys_sizes_and_data_never_break_it(tmp_path):
    chance, keys = random.Random(1), [*"tnprlLgezm/aj", "end", "tab", "enter", "escape", "escape", "left", "right"]
    async with running(Source("demo")) as pilot:
        await pilot.press("2")
        for turn in range(5):
            await pilot.press(*chance.choices(keys, k=20))
            await pilot.resize_terminal(chance.randint(20, 200), chance.randint(6, 50))
            pilot.app.open_source(Source("demo") if turn % 2 else folder(tmp_path))
        await pilot.resize_terminal(80, 24)
        await press(pilot, "escape", "escape", "escape", "t")
        assert "texts 20" in words(pilot) and not any(n.severity == "error" for n in pilot.app._notifications)


def test_numba_is_imported_on_a_thread_and_torch_only_for_the_pipeline():
    script = """
import asyncio, sys, threading
from sentilab.backend.data.source import Source
from tests.tui.pilots import press, running

on_main = {}
class Spy:
    def find_spec(self, name, *rest):
        on_main.setdefault(name, threading.current_thread() is threading.main_thread())
sys.meta_path.insert(0, Spy())

async def main():
    async with running(Source("demo")) as pilot:
        await press(pilot, "2", "n")
        assert on_main["numba"] is False and "torch" not in sys.modules
        await press(pilot, "p")
        assert on_main["torch"] is False
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
