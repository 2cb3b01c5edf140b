"""Scores on other data never pass off learnt rows as new ones."""

import pytest

import sentilab
from backend.data.source import Source
from backend.errors import UserError
from backend.runs import store
from backend.runs.evaluate import evaluate
from tests.tui.conftest import write_rows


def rows(start, stop):
    return [(f"{('lovely', 'horrid')[n % 2]} number {n}", ("good", "bad")[n % 2]) for n in range(start, stop)]


def trained(path, **options):
    return store.find(sentilab.train(path, **options).name)


def scored(path, *runs):
    return evaluate(runs, Source(str(path)))


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "data.csv", rows(0, 50))


@pytest.fixture
def run(data):
    return trained(data)


def test_learnt_rows_are_left_out_in_any_order(run, tmp_path):
    found = scored(write_rows(tmp_path / "more.csv", rows(0, 54)[::-1]), run)
    assert (len(found.rows), len(found.scores[0])) == (14, 14)
    assert found.notes == ["Left out 40 rows whose text was used in training."]


def test_the_training_file_may_grow_but_not_change(run, data, tmp_path):
    assert len(scored(write_rows(data, rows(0, 54)), run).rows) == 14
    with pytest.raises(UserError, match="file of their own"):
        scored(write_rows(data, rows(2, 54)), run)
    assert "has changed" in scored(write_rows(tmp_path / "new.csv", rows(60, 70)), run).notes[0]


def test_a_test_set_with_a_few_learnt_rows_stays_whole(run, tmp_path):
    found = scored(write_rows(tmp_path / "test.csv", rows(44, 250)), run)
    assert len(found.rows) == 206 and "These scores include" in found.notes[0]


def test_a_given_test_split_stays_whole_and_training_rows_are_called_so(data, tmp_path):
    run = trained(data, test=(test := write_rows(tmp_path / "test.csv", rows(50, 60))))
    assert (len(scored(test, run).rows), scored(test, run).notes) == (10, [])
    assert scored(data, run).which == "the training rows of data.csv"


def test_two_runs_are_scored_on_rows_that_neither_learnt(run, tmp_path):
    other = trained(wider := write_rows(tmp_path / "wider.csv", rows(0, 200)[::-1]))
    found = scored(wider, run, other)
    assert len(found.scores[0]) == len(found.scores[1]) < 40


def test_the_columns_named_for_training_are_used_again(tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text("a,b,c,d\n" + "".join(f"{text},{text[::-1]},{y},{y[0]}\n" for text, y in rows(0, 50)))
    run = trained(path, text="a", label="c")
    assert scored(path, run).which == "the test split of wide.csv"
    assert len(scored(write_rows(tmp_path / "plain.csv", rows(60, 70)), run).rows) == 10
