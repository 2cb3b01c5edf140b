from dataclasses import replace

import numpy as np
import pytest
import torch

from sentilab.backend.cells import trained
from sentilab.backend.cells.curve import (
    GATES_LESSON,
    SHORT_TEXTS,
    GradientCurve,
    caveats,
    explanation,
    figures,
    shortcuts,
    warnings,
)
from sentilab.backend.cells.flow import curves_of
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs.run import Spec
from sentilab.backend.runs.saved import load_model
from sentilab.backend.text.tokenizer import tokenize
from sentilab.backend.training import launch


def train(model, **changes):
    started = launch.start([Spec(model, PRESETS[model].config.changed(changes), Source("demo"), device="cpu")])
    started.in_foreground()
    return started.runs[0]


@pytest.mark.parametrize("seed", [0, 42])
def test_untrained_gradients_vanish_unless_the_forget_gate_is_open(seed):
    state = torch.get_rng_state()
    rnn, lstm, opened = curves_of([], seed)
    assert rnn.sizes[50] < lstm.sizes[50] < 1e-8
    assert opened.sizes[50] > 0.01
    assert (rnn.reach < 15, lstm.reach < 15, opened.reach) == (True, True, 100)
    assert curves_of([], seed) == [rnn, lstm, opened]
    assert torch.equal(torch.get_rng_state(), state)


def test_a_trained_curve_counts_back_from_the_end_of_short_texts():
    run = train("classic-rnn", epochs=1, hidden=16)
    (curve,) = curves_of([run], 0)
    assert (curve.name, curve.accuracy) == (run.name, run.result().test_accuracy)
    assert 20 < len(curve.sizes) < 100
    assert curve.sizes[0] > 10 * curve.sizes[10] > 100 * curve.sizes[20] > 0


def test_pooling_gives_every_distance_a_gradient():
    (curve,) = curves_of([train("rnn")], 0)
    assert min(curve.sizes) > 0.01
    assert "flat because of pooling" in warnings([curve])[0]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ()),
        ({"readout": "max"}, ("pooled",)),
        ({"piece": 8}, ("pooled",)),
        ({"bidirectional": True, "hints": 1}, ("two-way", "hints")),
    ],
)
def test_whatever_spares_the_cell_from_remembering_is_named(changes, expected):
    assert shortcuts(PRESETS["classic-rnn"].config.changed(changes)) == expected


def test_a_run_that_hardly_beats_the_commonest_label_is_guessing():
    run = train("classic-rnn", epochs=1, hidden=8)
    for baseline, accuracy, expected in [(0.5, 0.52, ("guessing",)), (0.5, 0.6, ()), (0.96, 0.98, ())]:
        result = replace(run.result(), majority_baseline=baseline, test_accuracy=accuracy)
        assert caveats(run.spec.config, result) == expected


def test_the_lesson_is_drawn_only_from_curves_that_show_it():
    steep, flat = [0.5**back for back in range(101)], [1.0] * 101
    rnn, lstm = GradientCurve("a", steep, 0.6, "rnn"), GradientCurve("b", flat, 0.9, "lstm")
    assert GATES_LESSON in explanation([rnn, lstm]) and not warnings([rnn, lstm])
    short = replace(lstm, sizes=flat[:20])
    for other in (replace(lstm, caveats=("pooled",)), replace(lstm, sizes=steep), short):
        assert GATES_LESSON not in explanation([rnn, other])
    assert (warnings([short]), warnings([rnn, short])) == ([SHORT_TEXTS], [f"b: {SHORT_TEXTS}"])


@pytest.mark.parametrize("changes", [{"readout": "last", "piece": 0}, {"piece": 4, "bidirectional": True, "layers": 2}])
def test_each_tokens_gradient_equals_a_finite_difference_of_the_models_scores(changes):
    classifier = load_model(train("lstm", epochs=1, embedding=2, hidden=8, **changes))
    model, texts = (
        classifier.model,
        tokenize(["the film was not good at all", "a dull story"], classifier.model.tokenizer),
    )
    sizes = trained._gradient_sizes(model, texts, lambda stage, done: None)

    def slope(word, column, text, by=1e-3):
        leads = []
        for nudge in (by, -2 * by, by):
            model.network.embedding.weight.data[word, column] += nudge
            leads.append(np.ptp(model.logits(texts)[text]))
        return (leads[0] - leads[1]) / (2 * by)

    owners = np.repeat([0, 1], texts.lengths)
    expected = [np.hypot(slope(w, 0, t), slope(w, 1, t)) for w, t in zip(model.encode(texts), owners, strict=True)]
    assert sizes[:-1] == pytest.approx(expected, rel=0.05, abs=1e-3)


def test_a_run_without_time_is_refused():
    with pytest.raises(UserError, match="no steps in time"):
        curves_of([train("nb")], 0)


def test_figures_stop_where_the_texts_do():
    assert figures(
        [GradientCurve.of("short", [4.0] * 10 + [1.0] * 5, 0.5), GradientCurve.of("steep", [1.0, 0.1] + [0.002] * 99)]
    ) == [
        ["", "10 back", "50 back", "100 back", "above 1%", "accuracy"],
        ["short", "0.25", "no text", "no text", "14+ steps", "50.0%"],
        ["steep", "2e-03", "2e-03", "2e-03", "1 step", "-"],
    ]
