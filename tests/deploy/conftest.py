import pytest

import sentilab
from tests.corpora import topics, write_table


@pytest.fixture
def table(tmp_path):
    texts, y = topics(1500, [0.5, 0.3, 0.2], seed=0, signal=0.15)
    return write_table(tmp_path / "tickets.csv", text=texts, label=[("bill", "bug", "<b>|spam")[n] for n in y])


@pytest.fixture
def model(table):
    return sentilab.train(table, name="tickets", folds=3)


@pytest.fixture
def texts():
    return [*topics(40, [0.5, 0.3, 0.2], seed=1, signal=0.15)[0], "", "ЖЖЖ"]
