"""A thread that watches the runs folder, so that a run from another terminal looks like one started here."""

import itertools
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sentilab.backend.errors import UserError
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.origin import label_column
from sentilab.backend.runs.run import MODEL, Run
from sentilab.backend.runs.store import runs_folder
from sentilab.tui.state.run_info import LogSnapshot, RunInfo

SECONDS_BETWEEN = 0.5
SCANS_PER_LOG_READ = 2  # each read redraws the charts, which is most of the traffic over SSH
SETTLED = 2.0  # seconds after which a folder's time of change can be trusted, on the coarsest file system


class Watcher(threading.Thread):
    """Reports all runs, and the logs of the live ones and the followed one, whenever they change."""

    def __init__(
        self, on_runs: Callable[[tuple[RunInfo, ...]], object], on_logs: Callable[[dict[Run, LogSnapshot]], object]
    ) -> None:
        super().__init__(name="Watching runs", daemon=True)
        self._on_runs, self._on_logs = on_runs, on_logs
        self._folder = runs_folder()
        self._wake, self._closed = threading.Event(), False
        self._settled: dict[Path, tuple[float, RunInfo]] = {}  # by folder, with its time of change
        self._runs: tuple[RunInfo, ...] | None = None
        self._followers: dict[tuple[Run, float], Follower] = {}  # a deleted run's name can come back
        self._logs: dict[Run, LogSnapshot] = {}
        self._followed: Run | None = None
        self.scans_requested = self.scans_done = 0  # equal when every `rescan` has been answered

    def rescan(self) -> None:
        """Scan now, after a change made here."""
        self.scans_requested += 1
        self._wake.set()

    def follow(self, run: Run | None) -> None:
        """Read this run's log too, even if it is not live."""
        self._followed = run
        self.rescan()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def run(self) -> None:
        for turn in itertools.takewhile(lambda _: not self._closed, itertools.count()):
            self._wake.clear()
            requested = self.scans_requested
            runs = self._scan()
            if changed := runs != self._runs:
                self._runs = runs
                self._on_runs(runs)
            if changed or requested != self.scans_done or turn % SCANS_PER_LOG_READ == 0:
                self._read_logs([info for info in runs if info.live or info.run == self._followed])
            self.scans_done = requested
            self._wake.wait(SECONDS_BETWEEN)

    def _scan(self) -> tuple[RunInfo, ...]:
        """A run at rest costs one `stat`: each change of state replaces a file in its folder."""
        found, settled = [], {}
        with suppress(OSError):
            for folder in self._folder.glob("[!.]*/"):
                with suppress(OSError, UserError):  # deleted meanwhile
                    changed = folder.stat().st_ctime
                    known = self._settled.get(folder)
                    info = known[1] if known and known[0] == changed else _inspect(Run(folder))
                    if not info.live and abs(time.time() - changed) > SETTLED:
                        settled[folder] = changed, info
                    found.append(info)
        self._settled = settled
        return tuple(sorted(found, key=lambda info: info.created, reverse=True))

    def _read_logs(self, wanted: list[RunInfo]) -> None:
        keys = [(info.run, info.created) for info in wanted]
        known, self._followers = self._followers, {key: self._followers.get(key) or Follower(key[0]) for key in keys}
        logs = {
            key[0]: LogSnapshot.of(follower) if follower.poll() or key not in known else self._logs[key[0]]
            for key, follower in self._followers.items()
        }
        if logs != self._logs:
            self._logs = logs
            self._on_logs(logs)


def _inspect(run: Run) -> RunInfo:
    state = run.state()
    if state.status == "damaged":
        return RunInfo(run, state, None)
    if state.status == "done":
        return RunInfo(run, state, run.result(), label_column(run))
    interim_model = (run.folder / MODEL).stat().st_mtime_ns if run.has_interim_model() else None
    return RunInfo(run, state, None, label_column(run), interim_model)
