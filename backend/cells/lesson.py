"""The RNN and LSTM that show why gates matter: the classic recipes, made small enough to wait for."""

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sentilab.backend.cells.curve import LONG_TEXT
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import store
from sentilab.backend.runs.origin import origin
from sentilab.backend.runs.run import Run, Spec

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus

MODELS = {"classic-rnn": "lesson-rnn", "classic-lstm": "lesson-lstm"}  # with the names of their runs
SMALL = {
    "tokenizer": "default", "validation": 0.1, "vocabulary": 10_000, "hidden": 32, "head": 0,
    "init": "small", "rate": 0.01, "schedule": "one-cycle",  # so the LSTM learns a long memory with any seed tried
}  # fmt: skip
UPDATES = 1100  # enough for two labels
MOST_EPOCHS = 20
SAMPLE = 2000  # texts whose length is measured

# Work is counted in time steps of a whole batch.
STEPS_A_MINUTE = 400_000  # for both runs, on two cores
STEPS_AN_UPDATE = 20  # what the optimiser costs
SLOW_MINUTES = 3


@dataclass(frozen=True)
class Lesson:
    specs: list[Spec]  # the RNN's, then the LSTM's
    fingerprint: str  # of the data
    minutes: float  # a rough estimate for two cores
    short_texts: bool

    @property
    def slow(self) -> bool:
        """Whether even one epoch is a long wait."""
        return self.minutes > SLOW_MINUTES

    def earlier_run(self, spec: Spec) -> Run | None:
        """A run of this spec on the same rows that is done, or else one that can still finish."""
        usable = [run for run in store.all_runs() if run.state().status not in ("damaged", "failed")]
        same = [run for run in usable if self._repeats(run, spec)]
        return min(same, key=lambda run: run.result() is None, default=None)

    def _repeats(self, run: Run, spec: Spec) -> bool:
        if (run.spec.config, run.spec.source, run.spec.seed) != (spec.config, spec.source, spec.seed):
            return False
        read = origin(run)
        return read is None or read.fingerprint == self.fingerprint


def plan(corpus: "Corpus", seed: int, device: str = "auto", progress: Progress = silent) -> Lesson:
    """Both runs get the same settings: enough epochs to learn, as far as a minute allows, and at least one."""
    import numpy as np

    from sentilab.backend.io.load import check_learnable
    from sentilab.backend.text.tokenizer import tokenize

    check_learnable(corpus)
    train = corpus.splits["train"]
    sample = train.take(np.random.default_rng(0).permutation(len(train))[:SAMPLE])
    lengths = tokenize(sample.texts, progress=progress).lengths
    batch = min(max(len(train) // 100, 16), 64)
    updates = math.ceil(len(train) / batch)
    epoch_minutes = updates * (float(lengths.mean()) + STEPS_AN_UPDATE) / STEPS_A_MINUTE
    needed = math.ceil(UPDATES * math.log2(max(len(corpus.labels), 2)) / updates)
    epochs = max(1, min(needed, round(1 / epoch_minutes), MOST_EPOCHS))
    changes = {**SMALL, "batch": batch, "epochs": epochs, "patience": epochs}  # never stop early, but keep the best
    source = corpus.source.absolute()
    specs = [Spec(model, PRESETS[model].config.changed(changes), source, seed, device) for model in MODELS]
    return Lesson(specs, corpus.fingerprint(), epochs * epoch_minutes, bool(np.quantile(lengths, 0.75) < LONG_TEXT))


def free_name(spec: Spec) -> str:
    """lesson-rnn, or lesson-rnn-2 if that is taken."""
    first = MODELS[spec.model]
    names = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not (store.runs_folder() / name).exists())
