from rich.cells import cell_len

from bench.terminals import Terminal
from sentilab.tui.cli import reporter
from tests.commands import wait_for

ON_A_TERMINAL = r"""
import os, sys, time
from sentilab.tui.cli.reporter import Reporter

with Reporter() as progress:
    progress("a [/b] [SPOILER] {x} :smile: \x1b[31m", 0.5, "[bold]detail")
    progress("Wide", None, "好" * 200)
    progress.say("said")
    progress("Waiting", 0.25)
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.01)
    progress("Unseen", 0.75)
    progress.say("unheard")
    progress("Unseen too", None)
os._exit(7)
"""


def test_quick_work_leaves_no_line_in_a_log(capsys, monkeypatch):
    monkeypatch.setattr(reporter, "SECONDS_TO_FIRST_LINE", 600)
    with reporter.Reporter() as progress:
        progress("Reading", 0.5)
    assert not capsys.readouterr().err


def test_slow_work_logs_its_stage_even_if_it_reports_only_once(capsys, monkeypatch):
    monkeypatch.setattr(reporter, "SECONDS_TO_FIRST_LINE", 0.001)
    with reporter.Reporter() as progress:
        progress("Reading", 0.5)
        wait_for(lambda: capsys.readouterr().err == "Reading  50%\n")


def test_a_bar_shows_text_as_it_is_on_one_line_and_leaves_the_cursor_visible(tmp_path):
    with Terminal("-c", ON_A_TERMINAL, str(tmp_path / "release")) as terminal:
        terminal.expect("25%")
        wait_for(lambda: terminal.read(0.05) == 0 and b"\x1b[?25h" in terminal.output.rpartition(b"\x1b[?25l")[2])
    lines = terminal.text().replace("\n", "").split("\r")
    assert any(
        line.startswith("a [/b] [SPOILER] {x} :smile: ␛[31m ━") and "50%  [bold]detail" in line for line in lines
    )
    assert any(line.startswith("Wide 好") for line in lines) and "said" in lines
    assert max(map(cell_len, lines)) <= 120


def test_work_goes_on_when_the_terminal_has_closed(tmp_path):
    with Terminal("-c", ON_A_TERMINAL, str(tmp_path / "release"), controlling=False) as terminal:
        terminal.expect("25%")
        terminal.hang_up()
        (tmp_path / "release").touch()
        assert terminal.process.wait(30) == 7
