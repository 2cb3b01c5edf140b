import os
import random
import threading

import pytest
from textual import events

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.progress import Cancelled
from sentilab.tui.frame.help import actions, help_text
from sentilab.tui.state.navigation import SCREENS
from sentilab.tui.widgets.dialogs import Confirm, Prompt
from tests.tui.pilots import NASTY, NASTY_SHOWN, press, running, settle, shown, until, write


async def test_number_keys_and_clicks_switch_screens_which_are_made_on_demand():
    async with running() as pilot:
        assert list(pilot.app._screen_stacks) == ["data"]
        for number, name in enumerate(SCREENS, 1):
            await press(pilot, "escape", str(number))
            assert pilot.app.screen.name == name and "device auto" in shown(pilot)
            assert name == "classify" or not pilot.app.screen.typing
        await pilot.click("TabBar", (3, 0))
        await until(pilot, lambda: pilot.app.screen.name == "data")


@pytest.mark.parametrize("key", "13")
async def test_help_and_palette_hold_every_action(key):
    async with running(Source("demo")) as pilot:
        await press(pilot, key)
        screen = pilot.app.screen
        palette = {command.help for command in pilot.app.get_system_commands(screen)}
        for binding in [*type(screen).BINDINGS, *type(pilot.app).BINDINGS]:
            assert binding.tooltip in help_text(screen).plain
            assert binding.tooltip in palette or binding.action == "command_palette"
        assert all(len(action.binding.tooltip) <= 60 for action in actions(screen))
        await press(pilot, "?")
        assert "This screen" in shown(pilot)
        await press(pilot, "escape")
        assert pilot.app.screen is screen


async def test_the_palette_runs_an_action():
    async with running() as pilot:
        await press(pilot, "ctrl+p")
        await write(pilot, "demo")
        await until(pilot, "Open the demo")
        await press(pilot, "enter")
        await until(pilot, "data demo")


async def test_the_palette_says_when_an_action_has_no_use():
    async with running() as pilot:
        await press(pilot, "3", "ctrl+p")
        await write(pilot, "pause")
        await until(pilot, "Pause the run")
        await press(pilot, "enter")
        await until(pilot, "nothing to act on")


async def test_the_footer_shows_keys_that_work_while_typing(runs):
    async with running() as pilot:
        await press(pilot, "5")
        assert "f1 Help  ^q Quit" in shown(pilot)
        await press(pilot, "f1")
        assert "This screen" in shown(pilot)
        await press(pilot, "escape", "escape")
        assert "? Help  q Quit" in shown(pilot)


async def test_a_pasted_text_keeps_all_its_lines_in_a_one_line_box():
    async with running(Source("demo")) as pilot:
        await press(pilot, "2", "/")
        pilot.app.post_message(events.Paste("not\r\n\nbad\n"))
        await until(pilot, lambda: pilot.app.focused.value)
        assert pilot.app.focused.value == "not bad"


async def test_a_late_answer_never_replaces_a_newer_one(release):
    answers, ended = [], threading.Event()

    def slow(progress):
        release.wait()
        ended.set()
        return "old"

    async with running() as pilot:
        pilot.app.screen.work("Thinking", slow, answers.append)
        await until(pilot, "Thinking")
        pilot.app.screen.work("Thinking", lambda progress: "new", answers.append)
        await settle(pilot)
        release.set()
        await until(pilot, ended.is_set)
        await settle(pilot)
        assert answers == ["new"]


async def test_work_shows_its_progress_on_every_screen_and_escape_cancels_it(release):
    errors, raised = [], threading.Event()

    def endless(progress):
        try:
            while not release.wait(0.01):
                progress("Counting", 0.4)
        except Cancelled:
            raised.set()

    async with running() as pilot:
        pilot.app.screen.work("Starting", endless, print, errors.append)
        await until(pilot, "40%")
        await pilot.press("3")
        await until(pilot, "Counting")
        await press(pilot, "escape")
        await until(pilot, raised.is_set)
        await until(pilot, lambda: "Counting" not in shown(pilot))
        assert [type(error) for error in errors] == [Cancelled]


async def test_failing_work_shows_its_cause_as_text():
    def fail(progress):
        raise ValueError(NASTY)

    async with running(size=(120, 40)) as pilot:
        pilot.app.screen.work("Failing", fail, print)
        await until(pilot, f"ValueError: {NASTY_SHOWN}")
        assert pilot.app.is_running


async def test_dialogs_answer_by_key_and_enter_alone_confirms_nothing():
    def check(text):
        if text != "ok":
            raise UserError(NASTY)

    answers = []
    async with running() as pilot:
        for key in ("y", "enter", "escape"):
            await pilot.app.push_screen(Confirm(NASTY, NASTY), answers.append)
            await press(pilot, key)
        await pilot.app.push_screen(Prompt("Name", "", check=check), answers.append)
        await press(pilot, "o", "enter")
        assert NASTY_SHOWN in shown(pilot)
        await press(pilot, "k", "enter")
    assert answers == ["y", None, None, "ok"]


async def test_the_theme_is_remembered(monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    async with running() as pilot:
        await press(pilot, "f2")
    async with running() as pilot:
        assert pilot.app.theme == "light"


async def test_ascii_can_be_asked_for_and_switched():
    async with running(Source("demo"), ascii_only=True) as pilot:
        assert shown(pilot).isascii() and "####" in shown(pilot)
        await press(pilot, "f3")
        assert "╭" in shown(pilot) and "####" not in shown(pilot)
        await press(pilot, "f3")
        assert shown(pilot).isascii()


async def test_random_keys_on_the_data_and_train_screens_do_no_harm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def abandon(launch):
        for _, lock in launch.owned:
            os.close(lock)
        return launch.runs

    monkeypatch.setattr("sentilab.backend.training.launch.Launch.in_background", abandon)
    keys = [*"13113jklhxsvwmd/?ot", "enter", "enter", "escape", "escape", "tab", "down", "end", "right", "backspace"]
    chance = random.Random(0)
    async with running(Source("demo")) as pilot:
        for _ in range(25):
            for key in chance.choices(keys, k=6):
                pilot.app.simulate_key(
                    key if len(key) > 1 or key.isalnum() else {"/": "slash", "?": "question_mark"}[key]
                )
            await pilot.resize_terminal(*chance.choice([(80, 24), (80, 24), (120, 40), (40, 12)]))
        await press(pilot, "escape", "escape", "escape", "1")
        assert pilot.app.screen.name == "data" and pilot.app.corpus


async def test_no_size_is_too_small():
    async with running(Source("demo")) as pilot:
        for key in "31":
            await press(pilot, key)
            for size in [(200, 50), (30, 8), (2, 2), (80, 24)]:
                await pilot.resize_terminal(*size)
                await settle(pilot)
            assert "? Help" in shown(pilot)
