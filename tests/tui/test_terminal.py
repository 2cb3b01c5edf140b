"""The app as a real process on a pseudo-terminal."""

import os
import re
import signal
import subprocess
import sys
import termios

import pytest

from bench.terminals import SENTILAB, Terminal
from sentilab.backend import devices
from sentilab.backend.runs import store
from sentilab.backend.runs.run import LIVE
from sentilab.backend.training.queue import Turn
from tests.commands import wait_for

DEMO = (*SENTILAB, "open", "demo")
LEAVE_THE_ALTERNATE_SCREEN = b"\x1b[?1049l"
# Importing any of these waits until a file exists.
HOLD_IMPORTS = """
import os, sys, time
from importlib.machinery import PathFinder, SourceFileLoader
from sentilab.tui.cli import main

HEAVY = {"numpy", "pyarrow", "numba", "torch", "sklearn", "datasets", "plotext", "sentilab.tui.screens.train.screen"}

class Held(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in HEAVY and (spec := super().find_spec(name, path, target)):
            spec.loader = WaitingLoader(name, spec.origin)
            return spec

class WaitingLoader(SourceFileLoader):  # a finder may not wait: it holds the lock on all imports
    def exec_module(self, module):
        while not os.path.exists(sys.argv[1]):
            time.sleep(0.01)
        super().exec_module(module)

sys.meta_path.insert(0, Held)
main([])
"""
NAME_THE_TERMINAL = """
import os
from sentilab.tui.cli import main

print(os.ttyname(0), flush=True)
main(["open", "demo"])
"""
STUCK = """
import time
from concurrent.futures import ThreadPoolExecutor
import sentilab.backend.io.load
from sentilab.tui.cli import main

sentilab.backend.io.load.load = lambda *_, **__: ThreadPoolExecutor().submit(time.sleep, 600).result()
main(["open", "demo"])
"""


@pytest.fixture
def busy_cpu():
    """The test holds the CPU's queue, so no run on it can begin, let alone end, before `leave`."""
    turn = Turn("other", [devices.cpu()])
    turn.take(lambda _: None)
    yield turn
    turn.leave()


def exit_status(terminal):
    """Once all its output is read."""
    wait_for(lambda: terminal.read(0.05) == 0 and terminal.process.poll() is not None, 30)
    terminal.read(0.05)
    return terminal.process.returncode


def test_without_a_terminal_it_points_to_the_commands():
    ended = subprocess.run([sys.executable, *SENTILAB], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert ended.returncode == 2 and "needs a terminal" in ended.stderr and "--help" in ended.stderr


def test_the_first_frame_needs_no_heavy_library_and_then_imdb_is_tried(tmp_path):
    with Terminal("-c", HOLD_IMPORTS, str(tmp_path / "release"), HF_HOME=str(tmp_path)) as terminal:
        terminal.expect("Classify")
        (tmp_path / "release").touch()
        terminal.expect("The hub cannot be reached")


def test_at_rest_it_sends_nothing_even_with_a_text_cursor():
    with Terminal(*DEMO) as terminal:
        terminal.expect("median")
        terminal.expect("search", "/")
        assert any(terminal.read(1.5) == 0 for _ in range(10))


def test_a_burst_of_keys_acts_as_if_typed_slowly():
    with Terminal(*DEMO) as terminal:
        terminal.expect("median")
        terminal.expect("No row matches", "/quite 123\r")
        terminal.expect("first one", "3mjjjj\rjjj\rfirst one\rt")
        terminal.expect("first one · ", since=0)
    assert [(run.name, run.spec.model) for run in store.all_runs()] == [("first one", "lstm")]
    store.all_runs()[0].request("stop")


def test_quitting_does_not_wait_for_stuck_work():
    with Terminal("-c", STUCK) as terminal:
        terminal.expect("esc cancels")
        terminal.expect("", "q")
        assert exit_status(terminal) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_and_restores_the_terminal(number):
    with Terminal(*DEMO) as terminal:
        terminal.expect("median")
        terminal.process.send_signal(number)
        assert exit_status(terminal) == 128 + number
        assert LEAVE_THE_ALTERNATE_SCREEN in terminal.output


def test_a_signal_ends_it_while_the_terminal_is_stalled():
    with Terminal("-c", NAME_THE_TERMINAL) as terminal:
        terminal.expect("median")
        device = os.open(terminal.text().split()[0], os.O_RDWR | os.O_NOCTTY)
        termios.tcflow(device, termios.TCOOFF)  # every write now blocks
        os.close(device)
        terminal.expect("", "j" * 300)
        terminal.process.terminate()
        assert exit_status(terminal) == 128 + signal.SIGTERM
        assert LEAVE_THE_ALTERNATE_SCREEN not in terminal.output


@pytest.mark.parametrize("controlling", [True, False])
def test_a_closed_terminal_ends_it_and_its_run_finishes(controlling, busy_cpu):
    with Terminal(*DEMO, controlling=controlling) as terminal:
        terminal.expect("median")
        terminal.expect("New run", "3")
        terminal.expect("auto-1", "t")
        terminal.hang_up()
        assert terminal.process.wait(30) == 128 + signal.SIGHUP
    (run,) = store.all_runs()
    assert run.state().status == "queued"
    busy_cpu.leave()
    wait_for(lambda: run.state().status not in LIVE)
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
