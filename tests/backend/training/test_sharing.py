"""Machines and disks that several jobs share."""

import errno
import fcntl
import os
import random
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.devices import Device, cpu
from sentilab.backend.errors import UserError
from sentilab.backend.io.locate import DEMO
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs import ownership, store
from sentilab.backend.runs.run import Spec
from sentilab.backend.training import launch, queue
from sentilab.backend.training.queue import Turn
from tests.processes import held, named, reached, started, status_becomes

TRAIN = [*held(0.3, checkpoint_seconds=15), "train", "demo", "--epochs", 400, "--name", "far"]


def on(*keys):
    return [Device("cpu", "", frozenset(keys))]


def blocker(turn):
    """The run that it waits for, if any."""

    def waiting(run):
        raise TimeoutError(run)

    try:
        return turn.take(waiting)
    except TimeoutError as error:
        return str(error)


def test_runs_wait_only_for_earlier_ones_on_their_own_cores_or_cards():
    needs = {"a": on("0", "1"), "b": on("2", "3"), "c": on("1", "4"), "d": on("4"), "e": on("5")}
    turns = {name: Turn(name, devices) for name, devices in needs.items()}
    assert [*map(blocker, turns.values())] == [None, None, "a", "c", None]
    turns["a"].leave()
    assert (blocker(turns["c"]), blocker(turns["d"])) == (None, "c")
    for turn in turns.values():
        turn.leave()


def test_no_two_runs_have_a_core_at_once(monkeypatch):
    monkeypatch.setattr(queue, "SECONDS_BETWEEN_LOOKS", 0.001)
    cores = {key: threading.Lock() for key in "012"}

    def work(seed):
        keys = random.Random(seed).sample(sorted(cores), 2)
        (turn := Turn(str(seed), on(*keys))).take(lambda _: None)
        were_free = [cores[key].acquire(blocking=False) for key in keys]
        time.sleep(0.001)
        for key, was_free in zip(keys, were_free, strict=True):
            was_free and cores[key].release()
        turn.leave()
        return all(were_free)

    with ThreadPoolExecutor(8) as pool:
        assert all(list(pool.map(work, range(100))))


def test_a_suspended_run_lets_others_pass_and_then_queues_again(monkeypatch, home):
    monkeypatch.setattr(queue, "SUSPENDED_AFTER", 0.5)
    with started(*TRAIN) as process:
        reached(named("far"), 0.2)
        process.send_signal(signal.SIGSTOP)
        (turn := Turn("near", [cpu()])).take(lambda _: None)
        assert named("far").state().status == "running"
        process.send_signal(signal.SIGCONT)
        status_becomes(named("far"), "queued")
        assert "'near'" in named("far").state().message
        turn.leave()
        (home / "release").touch()
        assert process.wait(60) == 0


@pytest.fixture
def on_another_host(monkeypatch):
    """This process sees the files of others, but not their locks."""
    monkeypatch.setattr(socket, "gethostname", lambda: "login")
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)


def test_another_host_sees_a_live_run_and_cannot_take_it(on_another_host, monkeypatch):
    monkeypatch.setattr(ownership, "EXPIRY_SECONDS", 5)
    with started(*TRAIN):
        reached(run := named("far"), 0.2)
        time.sleep(6)
        assert run.state().status == "running"
        for attempt in (store.delete, launch.resume, lambda run: store.rename(run, "other")):
            with pytest.raises(UserError, match=f"on {os.uname().nodename}"):
                attempt(run)
    status_becomes(run, "interrupted")
    launch.resume(run).in_foreground()
    assert run.state().status == "done" and not [*run.folder.glob("owner.*")]


def test_an_owner_that_was_taken_for_dead_writes_nothing_more(on_another_host, monkeypatch, home):
    monkeypatch.setattr(ownership, "EXPIRY_SECONDS", 1)
    with started(*TRAIN) as process:
        reached(run := named("far"), 0.3)
        process.send_signal(signal.SIGSTOP)
        status_becomes(run, "interrupted")
        with run.claimed():
            run.set_state("stopped")
            (home / "release").touch()
            process.send_signal(signal.SIGCONT)
            assert process.wait(60) == 2
            assert run.state().status == "stopped"
            assert not [*run.folder.glob("*.safetensors")]


def test_of_hosts_that_claim_a_run_at_once_at_most_one_gets_it(on_another_host, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: f"node{threading.get_ident()}")
    run, first = store.create(Spec("nb", PRESETS["nb"].config, Source("demo")))
    first.release()
    together = threading.Barrier(4)

    def claim(_):
        together.wait()
        with suppress(UserError):
            return run.claim()

    with ThreadPoolExecutor(4) as pool:
        for _ in range(100):
            owners = [*filter(None, pool.map(claim, range(4)))]
            assert len(owners) <= 1
            for owner in owners:
                owner.release()
    run.claim().release()


def test_all_works_without_file_locks(monkeypatch, tmp_path):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    run = store.find(sentilab.train("demo").name)
    with run.claimed(), pytest.raises(UserError, match="in training"):
        store.delete(run)
    store.delete(run)
    first, second = Turn("first", on("0")), Turn("second", on("0"))
    assert (blocker(first), blocker(second)) == (None, "first")
    first.leave(), second.leave()
    (tmp_path / "data.tsv").write_bytes(DEMO.read_bytes())
    sentilab.labeller(tmp_path / "data.tsv", encoder=None).assign(1, "pos")
    assert [*(tmp_path / "home" / "journals").iterdir()]


@pytest.mark.parametrize("is_watched", [False, True])
def test_a_run_is_deleted_whole_where_open_files_linger_as_on_nfs(monkeypatch, is_watched):
    import psutil

    def unlink(name, dir_fd=None, really=os.unlink):
        opened = {os.stat(file.path).st_ino for file in psutil.Process().open_files() if os.path.exists(file.path)}  # noqa: PTH110, PTH116
        if os.stat(name, dir_fd=dir_fd).st_ino not in opened:
            really(name, dir_fd=dir_fd)

    run, other = (store.find(sentilab.train("demo").name) for _ in range(2))
    monkeypatch.setattr(os, "unlink", unlink)
    with closing((run.folder / "events.jsonl" if is_watched else DEMO).open()):
        store.delete(run)
    assert store.all_runs() == [other]
    assert len([*store.runs_folder().iterdir()]) == 1 + is_watched
    store.delete(other)
    assert not [*store.runs_folder().iterdir()]
