from dataclasses import replace

import pytest

from sentilab.backend.cells.curve import GATES_LESSON, SHORT_TEXTS, explanation, shortcuts, warnings
from sentilab.backend.cells.flow import curves_of
from sentilab.backend.cells.lesson import free_name, plan
from sentilab.backend.data.source import Source
from sentilab.backend.io.load import load
from sentilab.backend.io.memory import from_lists
from sentilab.backend.training import launch


def corpus_of(rows, words):
    return from_lists(["word " * words] * rows, ["a", "b"] * (rows // 2))


def finish(spec):
    started = launch.start([spec], free_name(spec))
    started.in_foreground()
    return started.runs[0]


def test_the_pair_differs_only_in_its_cell_and_has_no_shortcut():
    rnn, lstm = plan(load(Source("demo")), seed=7).specs
    assert (rnn.config.cell, rnn.seed, lstm.seed) == ("rnn", 7, 7)
    assert replace(rnn.config, cell="lstm") == lstm.config
    assert shortcuts(lstm.config) == ()


@pytest.mark.parametrize(
    ("rows", "words", "epochs", "short", "slow"),
    [
        (200, 10, 20, True, False),
        (24_000, 280, 3, False, False),
        (2000, 2000, 2, False, False),
        (200_000, 10, 1, True, False),
        (120_000, 700, 1, False, True),
    ],
)
def test_the_work_follows_the_data(rows, words, epochs, short, slow):
    corpus = corpus_of(min(rows, 2000), words)
    train = corpus.splits["train"]
    for _ in range(rows // 2000 - 1):  # the copies share their memory
        corpus.splits["train"] += train
    lesson = plan(corpus, 0)
    assert (lesson.specs[0].config.epochs, lesson.short_texts, lesson.slow) == (epochs, short, slow)


def test_a_run_is_reused_only_with_the_same_rows_and_seed(tmp_path):
    path = tmp_path / "reviews.csv"
    rows = "".join(f"a good film {n},pos\na bad film {n},neg\n" for n in range(20))
    path.write_text(f"text,label\n{rows}")
    corpus = load(Source(str(path)))
    lesson, reseeded = plan(corpus, 1), plan(corpus, 2)
    run = finish(lesson.specs[0])
    assert [*map(lesson.earlier_run, lesson.specs)] == [run, None]
    assert reseeded.earlier_run(reseeded.specs[0]) is None
    assert (run.name, free_name(reseeded.specs[0])) == ("lesson-rnn", "lesson-rnn-2")

    path.write_text(f"text,label\n{rows.replace('good', 'fine')}")
    edited = plan(load(Source(str(path))), 1)
    assert edited.specs[0].config == run.spec.config
    assert edited.earlier_run(edited.specs[0]) is None


def test_on_imdb_the_rnn_forgets_and_the_lstm_does_not(real_data):
    runs = [finish(spec) for spec in plan(load(Source(str(real_data / "imdb"))), 42, "cpu").specs]
    rnn, lstm = curves = curves_of(runs, 0)
    assert rnn.sizes[100] < 1e-4 and lstm.sizes[100] > 1e-3
    assert lstm.accuracy > max(0.83, rnn.accuracy + 0.1)
    assert GATES_LESSON in explanation(curves) and SHORT_TEXTS not in warnings(curves)
