from tests.commands import wait_for
from tui.cli import reporter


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
