import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.cells import reference
from sentilab.backend.cells.case import Case
from sentilab.backend.cells.catalog import KINDS, MISTAKES, WEIGHTS
from sentilab.backend.cells.check import check, check_cell
from sentilab.backend.cells.scratch import SCRATCH
from sentilab.backend.errors import UserError
from sentilab.backend.models.recurrent import recurrence
from sentilab.backend.progress import Cancelled
from tests.gpus import GPU

cases = st.builds(
    Case,
    cell=st.sampled_from(list(KINDS)),
    inputs=st.integers(1, 40),
    hidden=st.integers(1, 12),
    steps=st.integers(2, 12),
    seed=st.integers(0, 2**32 - 1),
    dtype=st.sampled_from(["float32", "float64"]),
)
PLANTED = [(cell, name) for name, mistake in MISTAKES.items() for cell in mistake.cells]
DEVICES = ["cpu", pytest.param(GPU, marks=pytest.mark.gpu)]


@given(cases)
def test_the_cells_equal_torchs(case):
    report = check(case)
    assert report.passed, report.verdict()
    assert list(report.groups()) == ["steps", "results", "gradients", "batching"]
    assert [[value.name for value in step.values] for step in report.steps] == [
        list(KINDS[case.cell].quantities)
    ] * case.steps


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("cell", KINDS)
def test_a_model_sized_case_passes_on_each_device(cell, device):
    report = check(Case(cell, inputs=32, hidden=128, steps=30, device=device))
    assert report.passed, report.verdict()


def test_the_default_is_the_teaching_case():
    report = check(Case())
    assert [step.x for step in report.steps] == [[1, 1], [2, 2], [3, 3]]
    assert {result.name: result.shape for result in report.results} == {
        "outputs": (3, 4),
        "final h": (1, 4),
        "final c": (1, 4),
    }


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("cell", "mistake"), PLANTED)
def test_each_planted_mistake_fails_where_it_first_matters(cell, mistake, device):
    first = next(iter(KINDS[cell].quantities))
    expected = {
        "swapped-gates": f"step 1, {first} ",
        "dropped-bias": f"step 1, {first} ",
        "stale-state": f"step 2, {first} ",
        "old-cell-state": "step 1, h ",
        "detached-state": "the gradient of ",
        "read-padding": "a 1-layer one-way batch's last states",
    }
    assert check(Case(cell, mistake=mistake, device=device)).first_failure.where.startswith(expected[mistake])


@given(cases, st.sampled_from(PLANTED))
def test_mistakes_are_caught_at_any_size(case, planted):
    assert not check(case.changed({"cell": planted[0], "mistake": planted[1]})).passed


@pytest.mark.parametrize("cell", KINDS)
def test_torchs_side_owes_nothing_to_ours(cell):
    right = check_cell(Case(cell), SCRATCH[cell])
    wrong = check_cell(Case(cell), lambda **given: {name: v + 1 for name, v in SCRATCH[cell](**given).items()})
    assert [c.torch for c in wrong.comparisons] == [c.torch for c in right.comparisons]
    assert not any(value.passed for value in wrong.steps[0].values)


@pytest.mark.parametrize("cell", KINDS)
def test_our_side_owes_nothing_to_torchs(cell, monkeypatch):
    right = check_cell(Case(cell), SCRATCH[cell])
    run = reference.run
    monkeypatch.setattr(reference, "run", lambda module, x, states: run(module, -x, states))
    wrong = check_cell(Case(cell), SCRATCH[cell])
    assert [c.ours for c in wrong.comparisons] == [c.ours for c in right.comparisons]
    assert not any(result.passed for result in wrong.results)


@pytest.mark.parametrize("cell", KINDS)
def test_the_equations_on_show_are_the_ones_computed(cell):
    kind, generator = KINDS[cell], torch.Generator().manual_seed(0)
    rows = kind.gates or ["h"]
    shapes = {
        "w_ih": (3 * len(rows), 3),
        "w_hh": (3 * len(rows), 3),
        "b_ih": (3 * len(rows),),
        "b_hh": (3 * len(rows),),
    }
    given = {name: torch.randn(shapes.get(name, (3,)), generator=generator) for name in kind.arguments}
    scope = {**given, "σ": torch.sigmoid, "tanh": torch.tanh}
    for name in WEIGHTS:
        scope |= dict(zip((name[:3].replace("w", "W") + row for row in rows), given[name].split(3), strict=True))
    for name, value in SCRATCH[cell](**given).items():
        code = kind.equation(name).replace("'", "_new").replace(" x +", " @ x +").replace(" h +", " @ h +")
        exec(code, scope)
        torch.testing.assert_close(scope[code.split()[0]], value)


def test_the_batching_check_tests_the_class_that_trains(monkeypatch):
    monkeypatch.setattr(recurrence, "_reverse", lambda x, lengths: x.flip(0))
    failed = {comparison.where for comparison in check(Case()).comparisons if not comparison.passed}
    assert {"a 1-layer two-way batch's outputs", "a 2-layer two-way batch's ∂weights"} <= failed
    assert all("two-way" in name for name in failed)


def test_a_check_depends_on_its_seed_alone_and_leaves_the_global_generator_be():
    first = check(Case(steps=5))
    torch.rand(1)
    state = torch.get_rng_state()
    assert check(Case(steps=5)) == first
    assert check(Case(steps=5, seed=1)).steps != first.steps
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("case", "changes", "message"),
    [
        (Case(), {"hidden": 513}, "hidden must be a whole number from 1 to 512"),
        (Case(), {"steps": "many"}, "steps must be a whole number from 2 to 200"),
        (Case(), {"cell": "rnn", "mistake": "swapped-gates"}, "Choose lstm or gru"),
        (Case(device="mps"), {"dtype": "float64"}, "no float64"),
    ],
)
def test_impossible_cases_are_refused(case, changes, message):
    with pytest.raises(UserError, match=message):
        case.changed(changes)


def test_a_check_can_be_cancelled():
    def cancel(stage, done):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        check(Case(), cancel)
