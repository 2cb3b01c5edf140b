"""One run's folder. This module is light: listing and steering runs imports no numerical library."""

import json
import os
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from backend.data.source import Source
from backend.errors import UserError, describe
from backend.files import write_json
from backend.models.presets import FAMILIES
from backend.models.settings import SEED, Config
from backend.runs import locks

FORMAT = 1
LIVE = ("queued", "running", "paused")
RESUMABLE = ("stopped", "interrupted", "failed")
Request = Literal["go", "pause", "stop"]


@dataclass(frozen=True)
class Spec:
    """What was asked for."""

    model: str
    config: Config
    source: Source
    seed: int = SEED
    device: str = "auto"
    created: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise UserError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {self.seed}.")

    def settings(self) -> dict[str, Any]:
        """All that decides the result, by name."""
        return {"model": self.model, "data": self.source.data, "seed": self.seed, **asdict(self.config)}

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "family": self.config.family, **asdict(self)}


@dataclass(frozen=True)
class State:
    status: str  # one of LIVE or RESUMABLE, "done" or "damaged"
    message: str = ""  # why it failed, was interrupted or is damaged


@dataclass(frozen=True)
class Result:
    """What came of a finished run. A score is None where its split is empty."""

    labels: list[str]
    device: str
    rows: dict[str, int]  # per split
    train_seconds: float  # from the raw training text to the calibrated model
    total_seconds: float  # with reading, scoring and saving
    validation_accuracy: float | None
    test_accuracy: float | None
    macro_f1: float | None
    ece: float | None
    majority_baseline: float | None
    notes: list[str]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def spec(self) -> Spec:
        with self.reading("run.json"):
            stored = self._json("run.json")
            if stored["format"] > FORMAT:
                raise UserError(
                    f"Run '{self.name}' has format {stored['format']}, and this sentilab reads up to {FORMAT}. "
                    "Upgrade sentilab."
                )
            source = Source(**{**stored["source"], "text": tuple(stored["source"]["text"])})
            family = FAMILIES[stored["family"]]  # no setting may take today's default: a new one needs a migration
            config = family(**{name: stored["config"][name] for name in family.settings()})
            return Spec(stored["model"], config, source, stored["seed"], stored["device"], stored["created"])

    def result(self) -> Result | None:
        if not (self.folder / "result.json").exists():
            return None
        with self.reading("result.json"):
            return Result(**self._json("result.json"))

    def state(self) -> State:
        owned = locks.is_held(self.folder / "lock")  # first: an owner writes its last state before it lets go
        try:
            _ = self.spec
            if self.result():
                return State("done")
            with self.reading("state.json"):
                state = State(**self._json("state.json"))
        except UserError as error:
            return State("damaged", str(error))
        return State("interrupted") if state.status in LIVE and not owned else state

    def finished(self) -> Result:
        """The result or, as an error, why there is none."""
        state = self.state()
        if state.status == "done" and (result := self.result()):
            return result
        if state.status in LIVE:
            raise UserError(f"Run '{self.name}' is still {state.status}. Wait for it to finish.")
        if state.status == "damaged":
            raise UserError(state.message)
        if state.status == "failed":
            raise UserError(f"Run '{self.name}' failed. {state.message}")
        remedy = state.message or f"Finish it with: sentilab resume {shlex.quote(self.name)}"
        raise UserError(f"Run '{self.name}' was {state.status}. {remedy}")

    def set_state(self, status: str, message: str = "") -> None:
        write_json(self.folder / "state.json", asdict(State(status, message)))

    def request(self, wish: Request) -> None:
        """Ask the run's owner, in whichever process, to pause, go on or stop. Empty files need no free space."""
        if wish == "go":
            (self.folder / "pause").unlink(missing_ok=True)
        else:
            (self.folder / wish).touch()

    def requested(self) -> Request:
        if (self.folder / "stop").exists():
            return "stop"
        return "pause" if (self.folder / "pause").exists() else "go"

    def claim(self) -> int:
        """Become the run's one owner, until the returned descriptor is closed."""
        descriptor = locks.acquire(self.folder / "lock")
        if descriptor is None:
            raise UserError(f"Run '{self.name}' is in training. Stop it first, or let it finish.")
        return descriptor

    @contextmanager
    def claimed(self) -> Iterator[None]:
        descriptor = self.claim()
        try:
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def reading(self, file: str) -> Iterator[None]:
        """Blame any failure inside on one of the run's files."""
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"Run '{self.name}' is damaged: {file} cannot be read ({describe(error)}).") from error

    def _json(self, file: str) -> Any:
        return json.loads((self.folder / file).read_bytes())
