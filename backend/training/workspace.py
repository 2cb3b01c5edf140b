"""A corpus and the text work done on it, which runs in one process share."""

import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from backend.data import arrays
from backend.data.corpus import Corpus, Split
from backend.data.splits import Partition, partition
from backend.errors import UserError
from backend.models.base import Monitor, Rows, Task
from backend.progress import Progress
from backend.runs import origin
from backend.runs.run import Run, Spec
from backend.text.tokenizer import tokenize
from backend.text.tokens import Tokens

MOST_SCORES = 500_000_000  # rows times labels


@dataclass
class Prepared:
    """One partition under one tokenizer."""

    parts: Partition
    tokenizer: str
    shared: dict[Any, Any] = field(default_factory=dict)
    _tokens: dict[str, Tokens] = field(default_factory=dict)

    def task(self, seed: int, device: str, monitor: Monitor) -> Task:
        parts, count = self.parts, len(self.parts.train)
        if parts.learnable < 2:
            raise UserError("The training rows have only one label. Give examples of at least two.")
        if count * parts.learnable > MOST_SCORES:
            raise UserError(
                f"{count:,} rows times {parts.learnable:,} labels is over the limit of {MOST_SCORES:,}. "
                "Merge labels, or train on a sample."
            )
        validation = parts.validation.take(parts.validation.labels < parts.learnable)
        both = self.tokens("train and validation", parts.train + validation, monitor.progress)
        if not both.offsets[count]:
            raise UserError("Every training text is empty. Choose the text column with --text.")
        return Task(
            parts.learnable,
            Rows(both.between(0, count), parts.train.labels),
            Rows(both.between(count, len(both)), validation.labels),
            unlabelled=lambda: self.tokens("unlabelled", self._unlabelled(), monitor.progress),
            seed=seed,
            device=device,
            monitor=monitor,
            shared=self.shared,
        )

    def tokens(self, name: str, split: Split, progress: Progress) -> Tokens:
        if name not in self._tokens:
            self._tokens[name] = tokenize(split.texts, self.tokenizer, progress)
        return self._tokens[name]

    def _unlabelled(self) -> Split:
        """Without any text that is also held out."""
        held = self.parts.test + self.parts.validation
        codes, _ = arrays.factorize((held + self.parts.unlabelled).texts)
        return self.parts.unlabelled.take(~np.isin(codes[len(held) :], codes[: len(held)]))


class Workspace:
    def __init__(self, corpus: Corpus | None = None) -> None:
        self._corpus = corpus
        self._prepared: dict[tuple[str, float, int], Prepared] = {}
        self._lock = threading.Lock()

    def corpus(self, run: Run, progress: Progress) -> Corpus:
        with self._lock:
            self._corpus = self._corpus or origin.open_data(run, progress)
            return self._corpus

    def prepared(self, corpus: Corpus, spec: Spec) -> Prepared:
        config = spec.config
        key = (config.tokenizer, config.validation, spec.seed)
        with self._lock:
            if key not in self._prepared:  # one at a time: runs that can share it follow each other
                self._prepared = {key: Prepared(partition(corpus, config.validation, spec.seed), config.tokenizer)}
            return self._prepared[key]
