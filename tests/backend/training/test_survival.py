"""Real processes, killed, signalled and cut off from their terminals."""

import random
import resource
import signal
import time
from pathlib import Path

import psutil
import pytest

from bench.terminals import Terminal
from sentilab.backend.data.source import Source
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs import store
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import CHECKPOINT, Spec
from sentilab.backend.training import launch
from tests.commands import refusal, run, run_json, wait_for
from tests.processes import held, named, reached, started, status_becomes, weights

LSTM = ["--model", "lstm", "--epochs", "12", "--patience", "0", "--dropout", "0.1", "--device", "cpu"]
LONG = {
    "lstm": LSTM,
    "ngram": ["--epochs", "400"],
    "dotprod": ["--model", "dotprod", "--epochs", "60", "--patience", "0", "--device", "cpu"],
    "ensemble": ["--model", "ensemble", "--epochs", "30", "--device", "cpu"],
}


def test_killed_at_twenty_moments_it_ends_with_the_same_weights():
    run("train", "demo", *LSTM, "--name", "whole")
    chance, arguments = random.Random(0), ["train", "demo", *LSTM, "--name", "broken"]
    for share in sorted(chance.uniform(0.02, 0.85) for _ in range(20)):
        with started(*held(share + 0.05), *arguments):
            reached(named("broken"), share)
            time.sleep(chance.uniform(0, 0.01))
        assert named("broken").state().status == "interrupted"
        arguments = ["resume", "broken"]
    assert run_json(*arguments)["test_accuracy"] == named("whole").result().test_accuracy
    assert weights("broken") == weights("whole")
    log, whole = Follower(named("broken")), Follower(named("whole"))
    assert log.poll() and whole.poll()
    assert log.curves["loss", "validation"].points() == whole.curves["loss", "validation"].points()
    assert not [*named("broken").folder.glob(".*"), *named("broken").folder.glob("checkpoint*")]


@pytest.mark.parametrize(("model", "number"), [*zip(LONG, [signal.SIGINT, signal.SIGTERM] * 2, strict=True)])
def test_a_signal_checkpoints_first(model, number):
    run("train", "demo", *LONG[model], "--name", "whole")
    with started(*held(0.5, checkpoint_seconds=1e9), "train", "demo", *LONG[model], "--name", "broken") as process:
        reached(named("broken"), 0.2)
        process.send_signal(number)
        assert process.wait(60) == 130
    assert {r["run"]: r["status"] for r in run_json("runs")} == {"whole": "done", "broken": "interrupted"}
    assert (named("broken").folder / CHECKPOINT).exists()
    run("resume", "broken")
    assert weights("broken") == weights("whole")


def test_changed_data_is_refused(tmp_path):
    data = tmp_path / "data.tsv"
    data.write_bytes(original := (Path(launch.__file__).parents[1] / "io" / "demo.tsv").read_bytes())
    with started(*held(0.5), "train", data, *LONG["ngram"], "--name", "broken"):
        reached(named("broken"), 0.05)
    data.write_bytes(original.replace(b"boring", b"BORING", 1))
    assert "has changed" in refusal("resume", "broken")
    data.write_bytes(original)
    run("resume", "broken")


@pytest.mark.parametrize("fate", ["closed", "stalled"])
def test_the_run_finishes_without_its_terminal(fate):
    with Terminal(*held(0.1, checkpoint_seconds=15), "train", "demo", *LSTM, "--name", "far") as terminal:
        terminal.expect("far: Training")
        if fate == "closed":
            terminal.hang_up()
        else:
            terminal.expect("", "\x13")  # Ctrl+S: every write now blocks
            wait_for(lambda: terminal.read(0.5) == 0)
        assert named("far").state().status == "running"
        (store.home() / "release").touch()
        status_becomes(named("far"), "done")
        if fate == "stalled":
            assert terminal.process.poll() is None
            terminal.hang_up()
        terminal.process.wait(30)


def test_a_full_disk_interrupts():
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))}
    run("train", "demo", "--name", "whole")
    assert "no room" in refusal("train", "demo", "--name", "full", **limited)
    assert named("full").state().status == "interrupted"
    run("resume", "full")
    assert weights("full") == weights("whole")


def test_runs_queue_pause_stop_and_leave_no_process(request):
    endless = PRESETS["lstm"].config.changed(
        {"epochs": 1000, "patience": 0, "hidden": 512, "layers": 2}
    )  # outlasts the timeout
    [first] = launch.start([Spec("lstm", endless, Source("demo"), device="cpu")]).in_background()
    request.addfinalizer(lambda: first.request("stop"))
    reached(first, 0)
    [second] = launch.start([Spec("nb", PRESETS["nb"].config, Source("demo"))]).in_background()
    log = Follower(second)
    wait_for(lambda: log.poll() and log.stage == f"Queued for cpu, behind {first.name}")
    assert f"waits for run '{first.name}'" in run("runs").stdout
    assert "nothing to resume" in refusal("resume", first.name)
    assert (first.state().status, second.state().status) == ("running", "queued")
    first.request("pause")
    status_becomes(first, "paused")
    status_becomes(second, "done")
    first.request("go")
    status_becomes(first, "running")
    first.request("stop")
    status_becomes(first, "stopped")
    assert (first.folder / CHECKPOINT).exists()
    wait_for(
        lambda: (
            not any(str(store.home()) in " ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
        )
    )
