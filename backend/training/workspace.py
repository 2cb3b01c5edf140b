"""A corpus and the text work done on it, which runs in one process share."""

import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sentilab.backend.data import arrays, leakage
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.data.splits import Partition, partition
from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Monitor, Rows, Task
from sentilab.backend.progress import Progress
from sentilab.backend.runs import origin
from sentilab.backend.runs.run import Run, Spec
from sentilab.backend.text.tokenizer import tokenize
from sentilab.backend.text.tokens import Tokens

MOST_SCORES = 500_000_000  # rows times labels


@dataclass
class Prepared:
    """One partition under one tokenizer."""

    corpus: Corpus
    parts: Partition
    tokenizer: str
    shared: dict[Any, Any] = field(default_factory=dict)
    _tokens: dict[str, Tokens] = field(default_factory=dict)

    @property
    def validation(self) -> Split:
        """The validation rows whose label can be learnt."""
        return self.parts.validation.take(self.parts.validation.labels < self.parts.learnable)

    def task(self, spec: Spec, device: str, monitor: Monitor) -> Task:
        parts, count = self.parts, len(self.parts.train)
        if parts.learnable < 2:
            raise UserError("The training rows have only one label. Give examples of at least two.")
        if count * parts.learnable > MOST_SCORES:
            raise UserError(
                f"{count:,} rows times {parts.learnable:,} labels is over the limit of {MOST_SCORES:,}. "
                "Merge labels, or train on a sample."
            )
        validation = self.validation
        both = self.tokens("train and validation", parts.train + validation, monitor.progress)
        if not both.offsets[count]:
            raise UserError("Every training text is empty. Choose the text column with --text.")
        return Task(
            parts.learnable,
            Rows(both.between(0, count), parts.train.labels),
            Rows(both.between(count, len(both)), validation.labels),
            unlabelled=lambda: tokenize(self._unlabelled(spec).texts, self.tokenizer, monitor.progress),
            seed=spec.seed,
            clusters=parts.clusters if spec.split_method == "content" else None,
            device=device,
            monitor=monitor,
            shared=self.shared,
        )

    def tokens(self, name: str, split: Split, progress: Progress) -> Tokens:
        if name not in self._tokens:
            self._tokens[name] = tokenize(split.texts, self.tokenizer, progress)
        return self._tokens[name]

    def _unlabelled(self, spec: Spec) -> Split:
        """Without those that overlap held-out rows. A blank label may mean "none", so it counts only if asked."""
        corpus, held = self.corpus, self.parts.test + self.parts.validation
        rows = corpus.splits.get("unlabelled", Split.empty())
        if not getattr(spec.config, "blank_labels", False):
            rows = rows.take(~np.isin(rows.positions, corpus.blank_labels))
        if spec.split_method == "content":
            return rows.take(~leakage.overlapping(corpus.signatures(rows), corpus.signatures(held)))
        codes, _ = arrays.factorize((held + rows).texts)
        return rows.take(~np.isin(codes[len(held) :], codes[: len(held)]))


class Workspace:
    def __init__(self, corpus: Corpus | None = None) -> None:
        self._corpus = corpus
        self._prepared: dict[tuple[object, ...], Prepared] = {}
        self._lock = threading.Lock()

    def corpus(self, run: Run, progress: Progress) -> Corpus:
        with self._lock:
            self._corpus = self._corpus or origin.open_data(run, progress)
            return self._corpus

    def prepared(self, corpus: Corpus, spec: Spec) -> Prepared:
        config = spec.config
        key = (config.tokenizer, config.validation, spec.seed, spec.split_method)
        with self._lock:
            if key not in self._prepared:  # one at a time: runs that can share it follow each other
                parts = partition(corpus, config.validation, spec.seed, spec.split_method)
                self._prepared = {key: Prepared(corpus, parts, config.tokenizer)}
            return self._prepared[key]
