import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.files import atomic
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs import store
from sentilab.backend.runs.events import MOST_POINTS, EventWriter, Follower
from sentilab.backend.runs.run import FORMAT, Spec

shared_home = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])


def made(name=None, model="ngram"):
    run, owner = store.create(Spec(model, PRESETS[model].config, Source("demo", text=("a", "b"))), name)
    owner.release()
    return run


@shared_home
@given(st.text(min_size=1) | st.sampled_from(["..", "../x", "/tmp/x", "a/b", ".hidden", "a\n", "~", "x" * 300]))
def test_no_name_escapes_the_runs_folder(name):
    try:
        run = made(name)
    except UserError as error:
        assert "cannot name a run" in str(error)
    else:
        assert run.folder.resolve().parent == store.runs_folder().resolve()
        assert store.find(name) in store.all_runs()
        store.delete(run)
    assert not [*store.runs_folder().glob("*")]


@pytest.mark.parametrize("name", ["plain", "my run 2.1+x", "好" * 60])
def test_usual_names_are_taken(name):
    assert made(name) == store.find(name)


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
