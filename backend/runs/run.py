"""One run's folder. This module is light: listing and steering runs imports no numerical library."""

import json
import math
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from sentilab.backend.data import UNBALANCED
from sentilab.backend.data.source import Source
from sentilab.backend.errors import Damaged, UserError, describe
from sentilab.backend.evaluation.overlap import Overlap
from sentilab.backend.evaluation.relabelling import Relabelling
from sentilab.backend.files import FORMAT, write_json
from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.models.registry import FAMILIES, NGRAM, PRESETS, family_of
from sentilab.backend.models.settings import SEED, SWEEP_SETTINGS, Config, checked_seed
from sentilab.backend.runs import checksums
from sentilab.backend.runs.checksums import Checksum
from sentilab.backend.runs.migrations import migrated
from sentilab.backend.runs.ownership import Ownership, is_owned

MODEL, SCORES, ROWS, CHECKPOINT = (f"{name}.safetensors" for name in ("model", "scores", "rows", "checkpoint"))
HELD_OUT, ORIGIN, THRESHOLD, TRACEBACK = "held-out.safetensors", "data.json", "threshold.json", "traceback.txt"
LIVE = ("queued", "running", "paused")
RESUMABLE = ("stopped", "interrupted", "failed")
Instruction = Literal["go", "pause", "stop"]


@dataclass(frozen=True)
class Spec:
    """What was asked for."""

    model: str
    config: Config
    source: Source
    seed: int = SEED
    device: str = "auto"
    created: float = field(default_factory=time.time)
    split_method: Literal["content", "position"] = "content"  # see `sentilab.backend.data.splits`

    def __post_init__(self) -> None:
        checked_seed(self.seed)

    def settings(self) -> dict[str, Any]:
        """All that decides the result, by name."""
        reading = {name: value for name, value in asdict(self.source).items() if value not in (None, ())}
        chosen = {name: value for name, value in self.config.as_dict().items() if value or name not in SWEEP_SETTINGS}
        return {"model": self.model, **reading, "seed": self.seed, **chosen}

    def changes(self) -> dict[str, Any]:
        """The settings that differ from the model's defaults."""
        defaults = {"seed": SEED, **(PRESETS[self.model].config if self.model in PRESETS else self.config).as_dict()}
        return {name: value for name, value in self.settings().items() if value != defaults.get(name, value)}

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "family": family_of(self.config).name,
            **asdict(self),
            "config": self.config.as_dict(),
        }


@dataclass(frozen=True)
class State:
    status: str  # one of LIVE or RESUMABLE, "done" or "damaged"
    message: str = ""  # why it waits, failed, was interrupted or is damaged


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
    training_rows: int  # that the saved model learnt from: with the validation rows, if it was refitted
    imbalance: float | None = None  # training rows of the largest label over those of the smallest; unknown in format 1
    overlap_rows: int | None = None  # test rows with a copy or their group among those; unknown in format 1
    accuracy_without_overlap: float | None = None
    several_labels: bool = False  # for a text. Then the accuracies are of whole sets, and these three are given:
    micro_f1: float | None = None
    precision_at_1: float | None = None
    validation_micro_f1: float | None = None
    journal: dict[str, int] = field(default_factory=dict)  # the `Tally` of the decisions that it used
    relabelling: Relabelling | None = None
    leaderboard: list[Candidate] = field(default_factory=list)  # of `auto`
    processes: int = 1  # that trained it, each on a device
    checksums: dict[str, Checksum] = field(default_factory=dict, repr=False)  # by file; none in format 1

    def __post_init__(self) -> None:
        """It may come from a file that was edited."""
        figures = (self.validation_accuracy, self.test_accuracy, self.macro_f1, self.ece, self.majority_baseline)
        for number in (self.train_seconds, self.total_seconds, *self.rows.values(), *filter(None, figures)):
            if not isinstance(number, int | float) or not math.isfinite(number):
                raise Damaged(f"{number!r} is not a number")

    @property
    def overlap(self) -> Overlap | None:
        if self.overlap_rows is None:
            return None
        return Overlap(self.overlap_rows, self.rows["test"], self.accuracy_without_overlap)

    @property
    def metric(self) -> str:
        """The name of `test_score` and `validation_score`, the figures to judge it by."""
        return "micro-F1" if self.several_labels else "accuracy"

    @property
    def test_score(self) -> float | None:
        return self.micro_f1 if self.several_labels else self.test_accuracy

    @property
    def validation_score(self) -> float | None:
        return self.validation_micro_f1 if self.several_labels else self.validation_accuracy

    @property
    def warnings(self) -> list[str]:
        """Why the test accuracy may be too high."""
        causes = [
            self.overlap if self.overlap and self.overlap.is_large else None,
            self.relabelling if self.relabelling and self.relabelling.has_raised_the_score else None,
        ]
        return [cause.sentence() for cause in causes if cause]

    def advice(self, config: Config) -> list[str]:
        """On how to read the scores, and to better them."""
        if (self.imbalance or 0) < UNBALANCED or config.class_weights:
            return []
        return [f"The labels are unbalanced, {self.imbalance:.1f} to 1. Judge by macro-F1, and try --class-weights."]

    def suggestion(self, config: Config) -> str | None:
        """A pretrained encoder adds most where the rows are few and the n-grams are often wrong."""
        rows, accuracy = self.training_rows, self.validation_score or 0
        would_gain = rows < 300 or (rows < 2000 and accuracy < 0.97) or (rows < 20_000 and accuracy < 0.9)
        if family_of(config) != NGRAM or config.grid or not would_gain:
            return None
        return f"With {rows:,} rows, the model 'auto' is likely to do much better: it adds a pretrained encoder."

    @property
    def sweep_winner(self) -> str | None:
        """Its model, and its values of the grid."""
        return next((one.model for one in self.leaderboard if one.chosen and one.interval), None)

    def figures(self) -> dict[str, Any]:
        """For a command's JSON."""
        figures = {name: value for name, value in asdict(self).items() if name not in ("checksums", "leaderboard")}
        winners = [candidate.model for candidate in self.leaderboard if candidate.chosen]
        if candidates := [candidate for candidate in self.leaderboard if candidate.interval and candidate.gap]:
            figures["candidates"] = [
                {
                    "settings": one.settings,
                    "mean": one.accuracy,
                    "interval": one.interval,
                    "rows": one.rows,
                    "chosen": one.chosen,
                }
                | {"difference": (one.gap or [0])[0], "difference_interval": (one.gap or [])[1:]}
                for one in candidates
            ]
        return figures | ({"winner": winners[0], "leaderboard": [*map(asdict, self.leaderboard)]} if winners else {})


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def spec(self) -> Spec:
        with self.reading("run.json"):
            stored = self.json("run.json")
            source = Source.stored(stored["source"])
            config = FAMILIES[stored["family"]].config_type.stored(stored["config"])
            rest = {name: stored[name] for name in ("seed", "device", "created", "split_method")}
            return Spec(stored["model"], config, source, **rest)

    def result(self) -> Result | None:
        if not (self.folder / "result.json").exists():
            return None
        with self.reading("result.json"):
            stored = self.json("result.json")
            leaderboard = [Candidate(**entry) for entry in stored.get("leaderboard", ())]
            relabelling = Relabelling(**stored["relabelling"]) if stored.get("relabelling") else None
            return Result(**{**stored, "leaderboard": leaderboard, "relabelling": relabelling})

    def state(self) -> State:
        owned = is_owned(self.folder)  # first: an owner writes its last state before it lets go
        try:
            _ = self.spec
            if (self.folder / ORIGIN).exists():
                with self.reading(ORIGIN):
                    self.json(ORIGIN)
            if result := self.result():
                for file in result.checksums or (MODEL, SCORES):
                    self._verify(file, result)
                return State("done")
            with self.reading("state.json"):
                state = State(**self.json("state.json"))
        except UserError as error:
            return State("damaged", str(error))
        return State("interrupted", self._crash()) if state.status in LIVE and not owned else state

    def _crash(self) -> str:
        """A message, if the last attempt's process left a traceback as it died."""
        with suppress(OSError):
            trace = (self.folder / TRACEBACK).stat()
            if trace.st_size and trace.st_mtime >= (self.folder / "state.json").stat().st_mtime:
                return f"Its process crashed. The details are in {self.folder / TRACEBACK}"
        return ""

    def _verify(self, file: str, result: Result) -> None:
        """Raises UserError if one of a finished run's files is not as it was written."""
        with self.reading(file):
            if file in result.checksums:
                checksums.verify(self.folder / file, result.checksums[file])
            else:
                checksums.verify_length(self.folder / file)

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

    def has_interim_model(self) -> bool:
        """Whether it is unfinished, but has saved its best model so far, as `auto` does."""
        return not (self.folder / "result.json").exists() and (self.folder / MODEL).exists()

    def set_state(self, status: str, message: str = "") -> None:
        write_json(self.folder / "state.json", asdict(State(status, message)))

    def request(self, instruction: Instruction) -> None:
        """Ask the run's owner, in whichever process, to pause, go on or stop. Empty files need no free space."""
        if instruction == "go":
            (self.folder / "pause").unlink(missing_ok=True)
        else:
            (self.folder / instruction).touch()

    def requested(self) -> Instruction:
        if (self.folder / "stop").exists():
            return "stop"
        return "pause" if (self.folder / "pause").exists() else "go"

    def claim(self) -> Ownership:
        """Become the run's one owner, until that is released."""
        return Ownership.claim(self.folder)

    @contextmanager
    def claimed(self) -> Iterator[Ownership]:
        ownership = self.claim()
        try:
            yield ownership
        finally:
            ownership.release()

    @contextmanager
    def reading(self, file: str, remedy: str = "Restore it from a copy, or train again.") -> Iterator[None]:
        """Blame any failure inside on one of the run's files."""
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            raise UserError(
                f"Run '{self.name}' is damaged: {file} cannot be read ({describe(error)}). {remedy}"
            ) from error

    def json(self, file: str) -> Any:
        """One of its JSON files, in today's format."""
        return self.migrated(file, json.loads((self.folder / file).read_bytes()))

    def migrated(self, file: str, content: dict[str, Any]) -> dict[str, Any]:
        run = json.loads((self.folder / "run.json").read_bytes())
        if run["format"] > FORMAT:
            raise UserError(
                f"Run '{self.name}' has format {run['format']}, and this sentilab reads up to {FORMAT}. "
                "Upgrade sentilab."
            )
        return migrated(file, content, run)

    def migrate(self) -> None:
        """Rewrite an unfinished run in today's format, as its owner and before it goes on."""
        if self.json("run.json")["format"] < FORMAT:
            if (self.folder / ORIGIN).exists():
                write_json(self.folder / ORIGIN, self.json(ORIGIN))
            write_json(self.folder / "run.json", self.spec.to_json())
