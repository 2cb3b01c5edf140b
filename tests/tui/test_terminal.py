"""The app as a real process on a pseudo-terminal."""

import json
import re
import signal
import subprocess
import sys
import time

import pytest

from backend.runs import store
from backend.runs.run import LIVE
from bench.terminals import SENTILAB, Terminal

DEMO = (*SENTILAB, "open", "demo")
LEAVE_THE_ALTERNATE_SCREEN = b"\x1b[?1049l"
NOTE_IMPORTS = """
import json, sys
from textual.app import App
from tui.cli import main

def display(app, screen, update, original=App._display):
    if update is not None and not app._batch_count and not noted:
        noted.append(open(note, "w").write(json.dumps(list(sys.modules))))
    original(app, screen, update)

noted, note, App._display = [], sys.argv[1], display
main([])
"""
STUCK = """
import time
from concurrent.futures import ThreadPoolExecutor
import backend.data.load
from tui.cli import main

backend.data.load.load = lambda *_: ThreadPoolExecutor().submit(time.sleep, 600).result()
main(["open", "demo"])
"""


def test_without_a_terminal_it_points_to_the_commands():
    ended = subprocess.run([sys.executable, *SENTILAB], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert ended.returncode == 2 and "needs a terminal" in ended.stderr and "predict" in ended.stderr


def test_the_first_frame_needs_no_heavy_library_and_then_imdb_is_tried(tmp_path):
    with Terminal("-c", NOTE_IMPORTS, str(tmp_path / "modules"), HF_HOME=str(tmp_path)) as terminal:
        terminal.expect("The hub cannot be reached")
    modules = set(json.loads((tmp_path / "modules").read_text()))
    assert "tui.screens.data" in modules and "tui.screens.train" not in modules
    assert not modules & {"numpy", "pyarrow", "numba", "torch", "sklearn", "datasets", "plotext"}


def test_at_rest_it_sends_nothing_even_with_a_text_cursor():
    with Terminal(*DEMO) as terminal:
        terminal.expect("median")
        terminal.expect("search", "/")
        assert any(terminal.read(1.5) == 0 for _ in range(10))


def test_a_burst_of_keys_acts_as_if_typed_slowly():
    with Terminal(*DEMO) as terminal:
        terminal.expect("median")
        terminal.expect("No row matches", "/quite 123\r")
        terminal.expect("first one", "3mj\rjjj\rfirst one\rt")
        terminal.expect("first one · ", since=0)
    assert [(run.name, run.spec.model) for run in store.all_runs()] == [("first one", "lstm")]
    store.all_runs()[0].request("stop")


def test_quitting_does_not_wait_for_stuck_work():
    with Terminal("-c", STUCK) as terminal:
        terminal.expect("esc cancels")
        terminal.expect("", "q")
        terminal.read(0.5)
        assert terminal.process.wait(30) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_and_restores_the_terminal(number):
    with Terminal(*DEMO) as terminal:
        terminal.expect("median")
        terminal.process.send_signal(number)
        terminal.read(1.5)
        assert terminal.process.wait(30) == 128 + number
        assert LEAVE_THE_ALTERNATE_SCREEN in terminal.output


def test_a_signal_ends_it_while_the_terminal_is_stalled():
    with Terminal(*DEMO) as terminal:
        terminal.expect("median")
        terminal.expect("", "j" * 300)
        time.sleep(2)  # nobody reads, so the output backs up
        terminal.process.terminate()
        assert terminal.process.wait(30) == 128 + signal.SIGTERM


@pytest.mark.parametrize("controlling", [True, False])
def test_a_closed_terminal_ends_it_and_its_run_finishes(controlling):
    with Terminal(*DEMO, controlling=controlling) as terminal:
        terminal.expect("median")
        terminal.expect("New run", "3")
        terminal.expect("ngram-1", "t")
        terminal.hang_up()
        assert terminal.process.wait(30) == 128 + signal.SIGHUP
    (run,) = store.all_runs()
    while run.state().status in LIVE:
        time.sleep(0.1)
    assert run.state().status == "done"


@pytest.mark.parametrize(
    ("environment", "forbidden"),
    [
        ({"NO_COLOR": "1"}, rb"[\[;](3[0-8]|4[0-8]|9\d|10\d)(;[\d;]*)?m"),
        ({"TERM": "xterm", "COLORTERM": ""}, rb"[\[;][34]8;[25];"),
        ({"COLORTERM": ""}, rb"[\[;][34]8;2;"),
        ({"PYTHONIOENCODING": "ascii"}, rb"[\x80-\xff]|\\u25"),
    ],
    ids=["no colour", "16 colours", "256 colours", "not UTF-8"],
)
def test_it_keeps_to_what_the_terminal_has(environment, forbidden):
    with Terminal(*DEMO, **environment) as terminal:
        terminal.expect("median")
        terminal.expect("This screen", "?")
        assert not re.search(forbidden, terminal.output)
