"""Runs a from-scratch cell and torch's module on the same weights and inputs, and compares all that they compute."""

import inspect
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from sentilab.backend.cells import reference
from sentilab.backend.cells.batching import check_batching
from sentilab.backend.cells.case import Case
from sentilab.backend.cells.catalog import KINDS, WEIGHTS, signature
from sentilab.backend.cells.planted import planted
from sentilab.backend.cells.report import CheckReport, TimeStep
from sentilab.backend.cells.scratch import SCRATCH, Cell, Values
from sentilab.backend.cells.tensors import SeededRandom, compare, corner, gradients, leaf
from sentilab.backend.models.recurrent.recurrence import CELLS
from sentilab.backend.progress import Progress, silent


def check(case: Case, progress: Progress = silent) -> CheckReport:
    """Check our own cell, and the batching that training uses."""
    progress(f"Checking the {case.cell.upper()} cell", None)
    report = check_cell(case, planted(case))
    _, body = inspect.getsource(SCRATCH[case.cell]).split("\n", 1)
    return replace(report, batching=check_batching(case, progress), source=f"def {signature(case.cell)}:\n{body}")


@torch.enable_grad()  # if a user's file turned gradients off, both sides' would be zero, and equal
def check_cell(case: Case, cell: Cell) -> CheckReport:
    """The two sides start from copies of the same tensors, and neither sees what the other computes."""
    kind, rng = KINDS[case.cell], SeededRandom(case)
    module = rng.module(partial(CELLS[case.cell], case.inputs, case.hidden))
    counting = torch.arange(1, case.steps + 1)[:, None].expand(-1, case.inputs)
    x = rng.place(counting) if case.uses_teaching_input else rng.inputs(case.steps)
    start = [rng.place(torch.zeros(1, case.hidden)) for _ in kind.states]

    given = dict(zip(kind.arguments, map(leaf, [x, *start, *module.parameters()]), strict=True))
    our_steps = _unroll(cell, kind.states, given)
    ours = [torch.stack([values["h"] for values in our_steps]), *(our_steps[-1][name][None] for name in kind.states)]

    their_steps = reference.trace(case.cell, module, x, start)
    their_x, *their_start = map(leaf, [x, *start])
    outputs, finals = reference.run(module, their_x, their_start)
    theirs = [outputs, *finals]

    probes = [rng.normal(*tensor.shape) for tensor in theirs]
    our_gradients = gradients(ours, probes, list(given.values()))
    their_gradients = gradients(theirs, probes, [their_x, *their_start, *module.parameters()])

    def step(t: int) -> TimeStep:
        values = [
            compare(case, name, f"step {t + 1}, {name} ({quantity.role})", our_steps[t][name], their_steps[name][t])
            for name, quantity in kind.quantities.items()
            if name in our_steps[t]
        ]
        return TimeStep(corner(x[t])[0], values)

    results = ["outputs", *(f"final {name}" for name in kind.states)]
    inputs = ["x", *(f"{name}_0" for name in kind.states), *WEIGHTS]
    return CheckReport(
        case,
        [step(t) for t in range(case.steps)],
        [compare(case, name, f"the {name}", *pair) for name, *pair in zip(results, ours, theirs, strict=True)],
        [
            compare(case, f"∂{name}", f"the gradient of {name}", *pair)
            for name, *pair in zip(inputs, our_gradients, their_gradients, strict=True)
        ],
    )


def _unroll(cell: Cell, states: tuple[str, ...], given: dict[str, Tensor]) -> list[Values]:
    weights = {name: given[name] for name in WEIGHTS}
    state = {name: given[name][0] for name in states}
    steps = []
    for x in given["x"]:
        steps.append(cell(x=x, **state, **weights))
        state = {name: steps[-1][name] for name in states}
    return steps
