"""Gradient size against steps back in time, for untrained cells."""

from functools import partial
from typing import cast

from sentilab.backend.cells.case import Case
from sentilab.backend.cells.curve import STEPS_BACK, GradientCurve
from sentilab.backend.cells.tensors import SeededRandom, gradients
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.recurrence import CELLS
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.progress import Progress, silent

TEXTS, STEPS = 32, 2 * STEPS_BACK  # the first half only lets the state settle
FORGET_BIAS = 3.0
UNTRAINED_CELLS = [("RNN", "rnn", 0.0), ("LSTM", "lstm", 0.0), ("LSTM, f open", "lstm", FORGET_BIAS)]


def untrained_curves(seed: int, progress: Progress = silent) -> list[GradientCurve]:
    """At the classic recipes' sizes, on random inputs: the last output's gradient for each input."""
    classic = cast(RecurrentConfig, PRESETS["classic-lstm"].config)
    curves = []
    for done, (name, cell, forget_bias) in enumerate(UNTRAINED_CELLS):
        progress("Measuring gradients", done / len(UNTRAINED_CELLS))
        rng = SeededRandom(Case(cell, classic.embedding, classic.hidden, seed=seed, dtype="float64"))
        x, probe = rng.normal(STEPS, TEXTS, classic.embedding), rng.normal(TEXTS, classic.hidden)
        module = rng.module(partial(CELLS[cell], classic.embedding, classic.hidden)).requires_grad_(False)
        if forget_bias:
            module.get_parameter("bias_hh_l0").chunk(4)[1].add_(forget_bias)
        (gradient,) = gradients([module(x.requires_grad_())[0][-1]], [probe], [x])
        curves.append(
            GradientCurve.of(name, gradient.norm(dim=2).flip(0)[: STEPS_BACK + 1].median(dim=1).values.tolist())
        )
    return curves
