import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sentilab
from backend.data.source import Source
from backend.errors import UserError
from backend.files import atomic
from backend.models.presets import FAMILIES, PRESETS
from backend.runs import saved, store
from backend.runs.events import MOST_POINTS, EventWriter, Follower
from backend.runs.run import FORMAT, Spec

STORED = Path(__file__).with_name("stored")
shared_home = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])


def made(name=None, model="ngram"):
    run, owner = store.create(Spec(model, PRESETS[model].config, Source("demo", text=("a", "b"))), name)
    os.close(owner)
    return run


@shared_home
@given(st.text() | st.sampled_from(["..", "../x", "/tmp/x", "a/b", ".hidden", "a\n", "~", "x" * 300, "好" * 60]))
def test_no_name_escapes_the_runs_folder(name):
    with suppress(UserError):
        run = made(name)
        assert run.folder.resolve().parent == store.runs_folder().resolve()
        assert store.find(run.name) in store.all_runs()
        store.delete(run)
    assert not [*store.runs_folder().glob("*")]


@pytest.mark.parametrize("model", PRESETS)
def test_a_spec_comes_back_as_it_was(model):
    spec = store.find(made(model=model).name).spec
    assert (spec.config, spec.source) == (PRESETS[model].config, Source("demo", text=("a", "b")))


def test_a_name_in_use_is_never_overwritten():
    first, second = made("one"), made()
    before = (first.folder / "run.json").read_bytes()
    for attempt in (lambda: made("one"), lambda: store.rename(second, "one")):
        with pytest.raises(UserError, match="exists already"):
            attempt()
    assert (first.folder / "run.json").read_bytes() == before
    assert [second.name, made().name] == ["ngram-1", "ngram-2"]


def test_runs_are_private():
    assert not (made().folder.stat().st_mode | store.runs_folder().stat().st_mode) & 0o077


def test_one_owner_at_a_time():
    run = made()
    assert run.state().status == "interrupted"
    with run.claimed():
        assert run.state().status == "queued"
        for attempt in (run.claim, lambda: store.delete(run), lambda: store.rename(run, "other")):
            with pytest.raises(UserError, match="in training"):
                attempt()


@shared_home
@given(st.sampled_from(sorted(path.name for path in (STORED / "1" / "ngram").glob("*"))), st.floats(0, 0.99))
def test_a_file_cut_short_gets_a_message_or_does_no_harm(file, share):
    folder = shutil.copytree(STORED / "1" / "ngram", store.runs_folder() / "cut", dirs_exist_ok=True)
    os.truncate(folder / file, int((folder / file).stat().st_size * share))
    [run] = store.all_runs()
    Follower(run).poll()
    assert run.state().status in ("done", "damaged")
    try:
        assert sentilab.load("cut").predict(["good"]) == ["pos"]
        assert len(saved.load_scores(run))
    except UserError as error:
        assert f"damaged: {file}" in str(error)


def test_a_newer_format_is_refused_and_hides_no_other_run():
    newer, _ = made(), made()
    (newer.folder / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    assert sorted(run.state().status for run in store.all_runs()) == ["damaged", "interrupted"]
    with pytest.raises(UserError, match="Upgrade sentilab"):
        sentilab.load(newer.name)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(path) as file:
        file.write(b"new")
        raise OSError("full")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]


def test_a_torn_line_is_harmless_and_a_resumed_curve_goes_back():
    run = made()
    follower, log = Follower(run), EventWriter(run)
    for epoch in (1, 2, 3):
        log.write("point", split="train", epoch=epoch, loss=1, accuracy=0)
    log.close()
    with (run.folder / "events.jsonl").open("a") as file:
        file.write('{"event": "poi')
    assert follower.poll()
    assert not follower.poll()
    log = EventWriter(run)
    log.write("curves", start=2, end=3)
    log.write("point", split="train", epoch=3, loss=5, accuracy=0)
    log.close()
    follower.poll()
    assert follower.curves["loss", "train"].points() == [(1, 1), (2, 1), (3, 5)]


def test_a_long_log_gives_a_short_whole_curve():
    log = EventWriter(run := made())
    for step in range(20_000):
        log.write("point", split="train", epoch=step, loss=2 * step, accuracy=0)
    log.close()
    (follower := Follower(run)).poll()
    x, y = np.transpose(follower.curves["loss", "train"].points())
    assert len(x) <= MOST_POINTS
    assert x[0] < 100 and x[-1] > 19_900
    np.testing.assert_allclose(y, 2 * x)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_stored_runs_open_whole(version, family):
    """Never remake these folders: they stand for the runs that users have."""
    expected = json.loads((STORED / str(version) / "expected.json").read_text())
    model = sentilab.load(STORED / str(version) / family)
    np.testing.assert_allclose(model.predict_proba(expected["texts"]), expected[family], atol=1e-4)
    run = store.find(model.folder)
    assert saved.load_scores(run).accuracy == model.result.test_accuracy
    assert (follower := Follower(run)).poll() and follower.stage == "Saving"
