import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from sentilab.tui.cli import main


def sentilab(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def test_all_three_cells_pass():
    result = sentilab("cells", "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["passed"]) == (0, True)
    assert [check["cell"] for check in answer["checks"]] == ["rnn", "lstm", "gru"]


def test_a_planted_mistake_exits_1_and_names_its_place():
    result = sentilab("cells", "--mistake", "swapped-gates")
    assert result.exit_code == 1
    assert "LSTM  FAIL  First differs at step 1, i (input gate)" in result.stdout
    assert "RNN" not in result.stdout


def test_the_trace_shows_equations_steps_and_shapes():
    output = sentilab("cells", "--cell", "lstm", "--trace").stdout
    for text in ("c' = f * c + i * g", "step 3, x = 3 3", "outputs  [3, 4]", "2-layer two-way batch"):
        assert text in output


def test_json_stays_json_when_a_file_prints_and_gives_nan(tmp_path):
    (tmp_path / "mine.py").write_text("def gru_cell(x, h, *weights):\n    print('\\x1b[2J')\n    return h / 0\n")
    result = sentilab("cells", tmp_path / "mine.py", "--json")
    (check,) = json.loads(result.stdout, parse_constant=pytest.fail)["checks"]
    assert (result.exit_code, check["first_failure"]["difference"]) == (1, None)
    assert check["hints"] == ["mine.py, line 3 gives the first NaN or infinity: return h / 0"]
    assert "␛[2J" in result.stderr


def test_gradient_flow_for_untrained_and_trained_weights():
    assert "LSTM, f open" in sentilab("cells", "--cell", "rnn", "--flow").stdout
    assert sentilab("train", "demo", "--model", "gru", "--epochs", 1, "--name", "mine").exit_code == 0
    (curve,) = json.loads(sentilab("cells", "--cell", "rnn", "--run", "mine", "--json").stdout)["flow"]
    assert (curve["name"], max(curve["sizes"])) == ("mine", 1)
    assert curve["caveats"][:2] == ["pooled", "hints"]
    said = " ".join(sentilab("cells", "--cell", "rnn", "--run", "mine").stdout.split())
    assert "mine: the curve is flat because of pooling" in said and "press 4 and then p" in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--hidden", 10**9], "from 1 to 512"),
        (["--cell", "rnn", "--mistake", "old-cell-state"], "Choose lstm"),
        (["--device", "cuda:99"], "There is no device"),
        (["--run", "nothing"], "There is no run"),
        (["missing.py"], "There is no file"),
    ],
)
def test_bad_input_exits_2(arguments, message):
    result = sentilab("cells", *arguments, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_neither_help_nor_the_screen_imports_torch():
    code = "import sys, sentilab.tui.cli.cells, sentilab.tui.screens.cells.screen\n"
    code += "sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
