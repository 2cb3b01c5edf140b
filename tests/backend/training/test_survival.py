"""Real processes, killed, signalled and cut off from their terminals."""

import os
import pty
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from backend.data.source import Source
from backend.models.presets import PRESETS
from backend.runs import saved, store
from backend.runs.events import Follower
from backend.runs.run import Run, Spec
from backend.training import launch
from tests.commands import SENTILAB, refusal, run, run_json, wait_for

LSTM = ["--model", "lstm", "--epochs", "12", "--patience", "0", "--dropout", "0.1", "--device", "cpu"]
LONG = {
    "lstm": LSTM,
    "ngram": ["--epochs", "400"],
    "dotprod": ["--model", "dotprod", "--epochs", "60", "--patience", "0", "--device", "cpu"],
    "ensemble": ["--model", "ensemble", "--epochs", "30", "--device", "cpu"],
}
# The real command, but with a checkpoint after every step, so that kills also land inside writes.
EAGER = [
    sys.executable,
    "-c",
    "from backend.training import recorder; recorder.CHECKPOINT_SECONDS = recorder.REPORT_SECONDS = 0\n"
    "from tui.cli import main; main()",
]


def named(name):
    return Run(store.runs_folder() / name)


def weights(name):
    return {key: array.tobytes() for key, array in saved.read(named(name), saved.MODEL)[0].items()}


def reached(run, share):
    """Wait until this attempt has trained so much."""
    log = Follower(run)
    log.poll()
    wait_for(lambda: log.poll() and log.stage.startswith("Training") and (log.done or 0) >= share)


def start(*arguments, command=EAGER):
    return subprocess.Popen([*command, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def status_becomes(run, status):
    wait_for(lambda: run.state().status == status)


def test_killed_at_twenty_moments_it_ends_with_the_same_weights():
    run("train", "demo", *LSTM, "--name", "whole")
    chance, arguments = random.Random(0), ["train", "demo", *LSTM, "--name", "broken"]
    for share in sorted(chance.uniform(0.02, 0.85) for _ in range(20)):
        process = start(*arguments)
        reached(named("broken"), share)
        time.sleep(chance.uniform(0, 0.01))
        process.kill()
        process.wait()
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
    never_by_time = [*EAGER[:2], EAGER[2].replace("recorder.CHECKPOINT_SECONDS = ", "")]
    process = start("train", "demo", *LONG[model], "--name", "broken", command=never_by_time)
    reached(named("broken"), 0.2)
    process.send_signal(number)
    assert process.wait() == 130
    assert {r["run"]: r["status"] for r in run_json("runs")} == {"whole": "done", "broken": "interrupted"}
    assert (named("broken").folder / saved.CHECKPOINT).exists()
    run("resume", "broken")
    assert weights("broken") == weights("whole")


def test_changed_data_is_refused(tmp_path):
    data = tmp_path / "data.tsv"
    data.write_bytes(original := (Path(launch.__file__).parents[1] / "data" / "demo.tsv").read_bytes())
    process = start("train", data, *LONG["ngram"], "--name", "broken")
    reached(named("broken"), 0.05)
    process.kill()
    process.wait()
    data.write_bytes(original.replace(b"boring", b"BORING", 1))
    assert "has changed" in refusal("resume", "broken")
    data.write_bytes(original)
    run("resume", "broken")


@pytest.mark.parametrize("fate", ["closed", "stalled"])
def test_the_run_finishes_without_its_terminal(fate):
    terminal, device = pty.openpty()
    name = os.ttyname(device)
    process = subprocess.Popen(
        [*SENTILAB, "train", "demo", *LSTM, "--name", "far"],
        stdin=device, stdout=device, stderr=device, start_new_session=True,
        preexec_fn=lambda: os.close(os.open(name, os.O_RDWR)),  # makes it the controlling terminal
    )  # fmt: skip
    os.close(device)
    wait_for((named("far").folder / "events.jsonl").exists)
    if fate == "closed":
        os.close(terminal)
    else:
        os.write(terminal, b"\x13")  # Ctrl+S: every write now blocks
    assert named("far").state().status != "done"
    status_becomes(named("far"), "done")
    if fate == "stalled":
        os.close(terminal)
    process.wait(30)


def test_a_full_disk_interrupts():
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))}
    run("train", "demo", "--name", "whole")
    assert "no room" in refusal("train", "demo", "--name", "full", **limited)
    assert named("full").state().status == "interrupted"
    run("resume", "full")
    assert weights("full") == weights("whole")


def test_runs_queue_pause_stop_and_leave_no_process():
    first = launch.start(
        Spec("lstm", PRESETS["lstm"].config.changed({"epochs": 1000, "patience": 0}), Source("demo"), device="cpu")
    )
    reached(first, 0)
    second = launch.start(Spec("nb", PRESETS["nb"].config, Source("demo")))
    log = Follower(second)
    wait_for(lambda: log.poll() and log.stage == "Queued for cpu")
    assert "nothing to resume" in refusal("resume", first.name)
    assert (first.state().status, second.state().status) == ("running", "queued")
    first.request("pause")
    status_becomes(first, "paused")
    status_becomes(second, "done")
    first.request("go")
    status_becomes(first, "running")
    first.request("stop")
    status_becomes(first, "stopped")
    assert (first.folder / saved.CHECKPOINT).exists()
    wait_for(
        lambda: (
            not any(str(store.home()) in " ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
        )
    )
