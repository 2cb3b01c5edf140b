"""The event log: a run's owner appends to it, and any number of viewers follow it."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.runs.run import Run
from sentilab.backend.wording import on_processes

MOST_POINTS = 512  # per curve; more than any terminal has dots across
READ_AT_ONCE = 1 << 18  # bytes


class EventWriter:
    def __init__(self, run: Run) -> None:
        self._file = (run.folder / "events.jsonl").open("ab", buffering=0)
        if self._file.tell():
            self._file.write(b"\n")  # ends a line that a crash may have torn

    def write(self, event: str, **fields: Any) -> None:
        self._file.write(json.dumps({"event": event, "time": round(time.time(), 3), **fields}).encode() + b"\n")

    def close(self) -> None:
        self._file.close()


class Curve:
    """Points in bounded space: when it is full, neighbours merge into their mean."""

    def __init__(self) -> None:
        self._bins: list[list[float]] = []  # count, sum of x, sum of y
        self._per_bin = 1
        self._end = -1.0

    def add(self, x: float, y: float) -> None:
        if x <= self._end:
            return  # said again after a resume
        self._end = x
        if not self._bins or self._bins[-1][0] >= self._per_bin:
            if len(self._bins) == MOST_POINTS:
                pairs = zip(self._bins[::2], self._bins[1::2], strict=True)
                self._bins = [[a + b for a, b in zip(left, right, strict=True)] for left, right in pairs]
                self._per_bin *= 2
            self._bins.append([0, 0.0, 0.0])
        last = self._bins[-1]
        last[:] = last[0] + 1, last[1] + x, last[2] + y

    def rewind(self, x: float) -> None:
        """Forget what lies beyond x."""
        self._bins = [b for b in self._bins if b[1] / b[0] <= x]
        self._per_bin, self._end = self._per_bin if self._bins else 1, min(self._end, x)

    def points(self) -> list[tuple[float, float]]:
        return [(x / count, y / count) for count, x, y in self._bins]


@dataclass
class Stage:
    name: str
    started: float
    seconds: float = 0.0


@dataclass
class Follower:
    """A run's log so far. `poll` reads only what is new."""

    run: Run
    stages: list[Stage] = field(default_factory=list)
    done: float | None = None  # share of the last stage
    rate: float | None = None  # texts a second
    seconds_left: float | None = None
    memory: int | None = None  # bytes in use on the device
    device: str | None = None
    device_note: str = ""  # why that is no GPU
    metric: str = "accuracy"  # what the curves of that name show
    epochs: float | None = None  # where the curves will end
    curves: dict[tuple[str, str], Curve] = field(default_factory=dict)  # by ("loss" | "accuracy", split)
    leaderboard: tuple[Candidate, ...] = ()
    _position: int = 0

    @property
    def stage(self) -> str:
        return self.stages[-1].name if self.stages else "Starting"

    def poll(self) -> bool:
        """Whether there was anything new."""
        start = self._position
        try:
            with (self.run.folder / "events.jsonl").open("rb") as log:
                log.seek(start)
                while (lines := log.readlines(READ_AT_ONCE)) and lines[0].endswith(b"\n"):
                    for line in lines if lines[-1].endswith(b"\n") else lines[:-1]:
                        self._position += len(line)
                        self._read(line)
                    log.seek(self._position)
        except OSError:
            pass  # not written yet, or deleted meanwhile
        return self._position > start

    def _read(self, line: bytes) -> None:
        try:
            event = json.loads(line)
            self._apply(event["event"], event)
        except (ValueError, KeyError, TypeError):
            pass  # a torn line

    def _apply(self, kind: str, event: dict[str, Any]) -> None:
        if kind == "point":
            for metric in ("loss", "accuracy"):
                self.curves.setdefault((metric, event["split"]), Curve()).add(event["epoch"], event[metric])
        elif kind == "curves":  # training starts, or goes back to its checkpoint
            self.epochs = event["end"]
            for curve in self.curves.values():
                curve.rewind(event["start"] or -1)
        elif kind == "start":
            self.stages.clear()
        elif kind == "leaderboard":
            self.leaderboard = tuple(Candidate(**candidate) for candidate in event["candidates"])
        elif kind == "metric":
            self.metric = event["name"]
        elif kind == "device":
            self.device = on_processes(event["device"], event.get("processes", 1))
            self.device_note = event.get("note", "")
        elif kind == "progress":
            if self.stages:
                self.stages[-1].seconds = event["time"] - self.stages[-1].started
            if not self.stages or event["stage"] != self.stage:
                self.stages.append(Stage(event["stage"], event["time"]))
            self.done, self.rate, self.seconds_left = event["done"], event.get("rate"), event.get("left")
            self.memory = event.get("memory", self.memory)
