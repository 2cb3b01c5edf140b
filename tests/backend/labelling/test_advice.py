import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import sentilab
from sentilab.backend.labelling import advisor
from tests.commands import refusal, run, run_json
from tests.corpora import sentences, topics, write_table

NAMES = ["t0w0", "t1w0", "t2w0"]


@pytest.fixture
def pool(tmp_path):
    texts, y = topics(1500, [0.8, 0.15, 0.05], seed=0)
    return write_table(tmp_path / "pool.csv", text=texts), y


def answer(labeller, y, count):
    rows = []
    while len(rows) < count:
        for item in labeller.next(20):
            rows.append(item.row - 1)
            labeller.assign(item.row, NAMES[y[item.row - 1]])
    return rows


def test_it_asks_for_the_rare_label_and_scores_on_random_rows(pool):
    path, y = pool
    labeller = sentilab.labeller(path, NAMES, encoder=None)
    assert labeller.curve() is None
    rows = answer(labeller, y, 120)
    assert len(set(rows)) == len(rows) and np.mean(y[rows] > 0) > 1.5 * np.mean(y > 0)
    curve = labeller.curve()
    assert 30 <= curve.rows < 45 and curve.points[-1][0] == 120 and curve.points[-1][1] > 0.85


def test_names_give_the_first_suggestions_and_none_is_stored(pool):
    path, y = pool
    labeller = sentilab.labeller(path, NAMES, encoder=None)
    items = [item for item in labeller.next(200) if NAMES[y[item.row - 1]] in item.text]
    assert np.mean([item.suggestions[0] == NAMES[y[item.row - 1]] for item in items]) > 0.9
    assert labeller.counts() == dict.fromkeys(NAMES, 0)


def test_every_row_comes_once_even_beyond_the_pool(tmp_path, monkeypatch):
    monkeypatch.setattr(advisor, "POOL_ROWS", 20)
    labeller = sentilab.labeller(
        write_table(tmp_path / "a.csv", id=range(90), text=[*sentences(88), "", "!"]), ["a", "b"], encoder=None
    )
    [skipped], rows = labeller.next(), []
    labeller.skip(skipped.row)
    while items := labeller.next(7):
        for item in items:
            rows.append(item.row)
            labeller.assign(item.row, "ab"[item.row % 2])
    assert sorted(rows) == list(range(1, 91)) and rows[-1] == skipped.row


@pytest.mark.parametrize("with_encoder", [False, True])
def test_search_and_nearest(tmp_path, encoder, with_encoder):
    texts = [
        f"{word} film, take {n}" if word == "good" else f"the plot was {word} {n + 30}"
        for word in ("good", "dull")
        for n in range(30)
    ]
    labeller = sentilab.labeller(
        write_table(tmp_path / "a.csv", text=texts), ["a", "b"], encoder=encoder if with_encoder else None
    )
    assert all("good" in item.text and item.row != 1 for item in labeller.nearest(1, 10))
    labeller.assign([item.row for item in labeller.search("DULL")], "b")
    assert labeller.counts() == {"a": 0, "b": 30} and not labeller.search("dull")


def test_without_the_hub_it_goes_on_with_ngrams(pool, caplog):
    assert len(sentilab.labeller(pool[0], NAMES).next(3)) == 3
    assert "n-grams" in caplog.text


def test_bad_answers(pool):
    labeller = sentilab.labeller(pool[0], NAMES, encoder=None)
    for row, label, cause in [
        (0, "t0w0", "no row 0"),
        (1501, "t0w0", "no row"),
        ("1", "t0w0", "no row"),
        (1, "x", "no label 'x'"),
    ]:
        with pytest.raises(sentilab.UserError, match=cause):
            labeller.assign(row, label)
    assert not any(labeller.counts().values())


def test_audit(tmp_path):
    texts, y = topics(600, [1 / 3] * 3, seed=0, signal=0.5)
    is_wrong = np.arange(600) % 20 == 0
    splits = np.where(np.arange(600) < 500, "train", "test")
    path = write_table(tmp_path / "noisy.csv", text=texts, label=(y + is_wrong) % 3, split=splits)
    rows = run_json("audit", path, "--top", 0)
    assert sorted(row["row"] for row in rows) == list(range(1, 601))
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert average_precision_score([is_wrong[row["row"] - 1] for row in rows], [row["score"] for row in rows]) > 0.95
    first = rows[0]
    assert first["suggested"] == str(y[first["row"] - 1]) and first["words"][0].startswith(f"t{first['suggested']}")

    sentilab.labeller(path).assign(first["row"], first["label"])
    assert f"row {first['row']} " not in run("audit", path).stdout
    assert "calibrated" in refusal("audit", path, "--model", "classic-nb")


def test_copies_do_not_vouch_for_each_other(tmp_path):
    texts, y = topics(300, [0.5, 0.5], seed=0, signal=0.5)
    path = write_table(
        tmp_path / "a.csv", text=[*texts, *[texts[0]] * 9, "alone"], label=[1 - y[0], *y[1:], *[1 - y[0]] * 9, 7]
    )
    assert {row["text"] for row in run_json("audit", path, "--top", 11)} >= {texts[0]}
