"""A corpus and the work done on it, which runs in one process share."""

import threading
from typing import Any

from sentilab.backend.data.corpus import Corpus
from sentilab.backend.data.splits import Partition, partition
from sentilab.backend.progress import Progress
from sentilab.backend.runs import origin
from sentilab.backend.runs.run import Run, Spec


class Workspace:
    def __init__(self, corpus: Corpus | None = None) -> None:
        self._corpus = corpus
        self._partitions: dict[tuple[object, ...], tuple[Partition, dict[Any, Any]]] = {}
        self._lock = threading.Lock()

    def corpus(self, run: Run, progress: Progress) -> Corpus:
        with self._lock:
            self._corpus = self._corpus or origin.open_data(run, progress)
            return self._corpus

    def partition(self, corpus: Corpus, spec: Spec) -> tuple[Partition, dict[Any, Any]]:
        """With the estimator's cache for those rows."""
        key = (spec.config.validation, spec.seed, spec.split_method)
        with self._lock:
            if key not in self._partitions:  # one at a time: runs that can share it follow each other
                self._partitions = {key: (partition(corpus, *key), {})}
            return self._partitions[key]
