"""The other processes of a team, and starting them on this host. As a module's arguments: STORE RANK SIZE."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from sentilab.backend.cpus import tune_libraries, usable_cpus
from sentilab.backend.errors import ProcessLost
from sentilab.backend.progress import Progress

if TYPE_CHECKING:
    from torch.distributed import Store

    from sentilab.backend.models.neural.team import Team

INTERFACE, LOOPBACK = "GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo"


def help_until_dismissed(store: "Store", rank: int, size: int) -> NoReturn:
    """A helper ends with its leader. It outlasts a signal, so that the leader can finish its step and checkpoint."""
    from sentilab.backend.models.neural.team import Member

    member = Member(store, rank, size)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    try:
        import_module("sentilab.backend.models.encoder.tunable")  # while the leader reads the data
        import_module("sentence_transformers")
        member.serve()
    except ProcessLost:
        os._exit(1)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


@contextmanager
def local_team(devices: list[str], progress: Progress) -> Iterator["Team"]:
    """This process on the first device, and a new one on each of the others. They meet in a private file."""
    import torch.distributed

    from sentilab.backend.models.neural.team import Team

    with ExitStack() as stack:
        path, size = f"{stack.enter_context(tempfile.TemporaryDirectory())}/store", len(devices)
        stack.enter_context(_on_loopback())
        helpers = [stack.enter_context(_started(path, rank, size)) for rank in range(1, size)]
        store = torch.distributed.FileStore(path)
        while store.add("arrived", 0) < len(helpers):
            if any(helper.poll() is not None for helper in helpers):
                raise ProcessLost
            progress("Starting its processes", None)
            time.sleep(0.1)
        team = Team(store, size)
        stack.callback(team.close)
        for helper in helpers:
            threading.Thread(target=_abort_after, args=[helper, team], daemon=True).start()
        team.seat(devices)
        yield team


@contextmanager
def _started(store: str, rank: int, size: int) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, store, str(rank), str(size)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "OMP_NUM_THREADS": str(max(1, usable_cpus() // size))},
        process_group=0,  # Ctrl+C is for the leader
    ) as helper:
        try:
            yield helper
        finally:
            helper.kill()


@contextmanager
def _on_loopback() -> Iterator[None]:
    """By default, gloo listens on the host's outside address."""
    is_chosen = INTERFACE in os.environ
    os.environ.setdefault(INTERFACE, LOOPBACK)
    try:
        yield
    finally:
        if not is_chosen:
            del os.environ[INTERFACE]


def _abort_after(helper: subprocess.Popen[bytes], team: "Team") -> None:
    """NCCL would wait for a dead process until its timeout."""
    helper.wait()
    team.abort()


def _end_with_the_leader() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    tune_libraries()
    threading.Thread(target=_end_with_the_leader, daemon=True).start()
    from torch.distributed import FileStore

    meeting = FileStore(sys.argv[1])
    meeting.add("arrived", 1)
    help_until_dismissed(meeting, *map(int, sys.argv[2:]))
