import inspect
import re
from pathlib import Path

import psutil
import pytest
import torch

from sentilab.backend.cells import scratch, user_process
from sentilab.backend.cells.case import Case
from sentilab.backend.cells.catalog import KINDS
from sentilab.backend.cells.user_cell import check_cells
from sentilab.backend.cells.user_process import check_file
from sentilab.backend.errors import UserError
from sentilab.backend.progress import Cancelled

ALL = [Case(cell) for cell in KINDS]
RIGHT = "torch.tanh(w_ih @ x + b_ih + w_hh @ h + b_hh)"


@pytest.fixture
def write(tmp_path):
    def write(*body, top="import torch", arguments="x, h, w_ih, w_hh, b_ih, b_hh"):
        """An RNN cell whose body starts on line 3."""
        path = tmp_path / "mine.py"
        path.write_text("\n    ".join([f"{top}\ndef rnn_cell({arguments}):", *body]) + "\n")
        return path

    return write


def test_our_own_cells_are_a_valid_file_with_gates():
    reports = check_cells(Path(inspect.getfile(scratch)), ALL)
    assert [(report.case.cell, report.passed, len(report.steps[0].values)) for report in reports] == [
        ("rnn", True, 1),
        ("lstm", True, 6),
        ("gru", True, 4),
    ]


def test_the_manuals_example_passes(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/cells.md").read_text()
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    (report,) = check_cells(tmp_path / "mine.py", ALL)
    assert report.passed
    assert [value.name for value in report.steps[0].values] == ["c", "h"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (["return torch.tanh(x @ w_ih)"], r"(?s)line 3: RuntimeError.*x @ w_ih.*given x \[2\], h \[4\], w_ih \[4, 2\]"),
        (["y = 1", "return nothing"], r"line 4: NameError.*\n +return nothing"),
        (["y = 1", "return (h"], r"line 4: SyntaxError: '\(' was never closed"),
        (["raise SystemExit(0)"], r"line 3: It exits the program"),
        (["y = 1", "h += 1", "return h"], r"line 4: This changes h in place"),
        (["b_ih.unsqueeze_(0)", "return h"], r"line 3: This changes b_ih in place"),
        (["w_hh[0] = 0", "return h"], r"line 3: This changes w_hh in place"),
        ([f"return {RIGHT}[None]"], r"line 2, rnn_cell: It returned h with shape \[1, 4\], not \[4\]"),
        ([f"h = {RIGHT}"], r"line 2, rnn_cell: It returned nothing. End it with: return h"),
        (["return h, h"], r"It returned 2 values"),
        (["return {'hidden': h}"], r"They must include h"),
        (["return h.detach().numpy()"], r"It returned h as ndarray"),
        (["import numpy", "return numpy.tanh(h)"], r"line 4: This hands a tensor to numpy"),
        (["return h.double()"], r"Keep to torch.float32"),
        ([f"y = {RIGHT}", "y *= 1", "return y"], r"line 2, rnn_cell: RuntimeError.*inplace"),
    ],
)
def test_a_broken_cell_gets_its_line_and_cause(write, body, message):
    with pytest.raises(UserError, match=message):
        check_cells(write(*body), ALL)


def test_a_wrong_signature_or_a_missing_function_gets_the_right_one(write):
    with pytest.raises(UserError, match=r"line 2, rnn_cell: Its arguments must be: rnn_cell\(x, h, w_ih"):
        check_cells(write("return h", arguments="x, h"), ALL)
    with pytest.raises(UserError, match=r"no cell to check. Define lstm_cell\(x, h, c, w_ih"):
        check_cells(write("return h"), [Case("lstm")])


@pytest.mark.parametrize(
    ("line", "where", "hint"),
    [
        ("x = (-x).sqrt()", "step 1, h (hidden state)", "gives the first NaN or infinity"),
        ("h = h.detach()", "the gradient of x", "cuts a value off from its gradient"),
        ("b_hh = b_hh.data", "the gradient of b_hh", "cuts a value off from its gradient"),
        ("x = torch.tensor(x.tolist())", "the gradient of x", "cuts a value off from its gradient"),
    ],
)
def test_a_failure_points_at_the_suspect_line(write, line, where, hint):
    (report,) = check_cells(write("size = h.shape[0]", line, f"return {RIGHT}"), ALL)
    assert report.first_failure.where == where
    assert report.hints == [f"mine.py, line 4 {hint}: {line}"]


@pytest.mark.parametrize(
    ("returned", "hints"),
    [
        ("right['c'], right['h']", ["Your c equals torch's h. Check their order."]),
        ("right | {'f': right['f'].logit()}", ["Your f would be right after a sigmoid."]),
        ("right | {'g': right['g'].atanh()}", ["Your g would be right after a tanh."]),
        ("right | {'g': right['g'] / 2}", []),
    ],
)
def test_wrong_numbers_are_diagnosed(tmp_path, returned, hints):
    (path := tmp_path / "mine.py").write_text(
        f"from sentilab.backend.cells import scratch\ndef lstm_cell(*given):\n"
        f"    right = scratch.lstm_cell(*given)\n    return {returned}"
    )
    (report,) = check_cells(path, ALL)
    assert (report.passed, report.hints) == (False, hints)


def test_a_cell_without_any_gradient_fails_and_a_harmless_detach_passes(write):
    assert not check_cells(write(f"return {RIGHT}.detach()"), ALL)[0].passed
    (report,) = check_cells(write("h.detach()", f"return {RIGHT}"), ALL)
    assert (report.passed, report.hints) == (True, [])


def test_turning_gradients_off_does_not_pass_the_gradient_check(write):
    with torch.no_grad():
        assert not check_cells(write(f"return {RIGHT}.detach()"), ALL)[0].passed


def test_a_file_is_read_afresh_and_cannot_disturb_this_process(write, capfd):
    state = torch.get_rng_state()
    top = "import torch; torch.manual_seed(1); torch.set_default_dtype(torch.float64); print('héllo')"
    first = check_file(write(f"return +{RIGHT}", top=top), ALL)
    second = check_file(write(f"return -{RIGHT}", top=top), ALL)
    assert (first.reports[0].passed, second.reports[0].passed, first.printed) == (True, False, "héllo")
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_default_dtype() == torch.float32
    assert capfd.readouterr() == ("", "")


def test_an_endless_loop_is_named_with_what_was_printed(write, monkeypatch):
    monkeypatch.setattr(user_process, "MOST_SECONDS", 1)
    with pytest.raises(UserError, match=r"(?s)line 4: It was still running after 1 s.*It printed:\nhere"):
        check_file(write("print('here')", "while True: abs(1)"), ALL)


def test_a_process_that_dies_is_reported(write):
    with pytest.raises(UserError, match="ended its process with status 3"):
        check_file(write("os._exit(3)", top="import os"), ALL)


def test_cancelling_ends_the_process(write):
    before = set(psutil.Process().children())

    def cancel(stage, done):
        assert set(psutil.Process().children()) - before
        raise Cancelled

    with pytest.raises(Cancelled):
        check_file(write("while True: pass"), ALL, cancel)
    assert set(psutil.Process().children()) <= before


def test_what_cannot_be_checked_is_refused_at_once(write, tmp_path):
    (tmp_path / "cells.ipynb").write_text("{}")
    for file, case, message in [
        (tmp_path / "missing.py", Case(), "There is no file"),
        (tmp_path, Case(), "There is no file"),
        (tmp_path / "cells.ipynb", Case(), "not a Python file"),
        (write("return h"), Case(mistake="dropped-bias"), "a mistake or a file"),
    ]:
        with pytest.raises(UserError, match=message):
            check_file(file, [case])
