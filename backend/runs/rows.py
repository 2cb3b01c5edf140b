"""Which rows a run learnt from and was tested on. It keeps their hashes; the texts are read again from its source."""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.data import leakage
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.data.identity import find_ids
from sentilab.backend.data.splits import Partition, partition
from sentilab.backend.errors import UserError
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import origin, saved
from sentilab.backend.runs.run import ROWS, Run


@dataclass(frozen=True)
class RowRecord:
    test_ids: np.ndarray
    test_overlaps: np.ndarray  # for each test row: whether it has a copy or its group among the learnt rows
    learnt: np.ndarray  # the signatures of the training and validation rows

    @classmethod
    def of(cls, corpus: Corpus, parts: Partition) -> "RowRecord":
        learnt = corpus.signatures(parts.train + parts.validation)
        return cls(corpus.ids(parts.test), leakage.overlapping(corpus.signatures(parts.test), learnt), learnt)


@dataclass(frozen=True)
class ScoredRows:
    """The rows behind some scores, as far as they are still in the data."""

    corpus: Corpus
    rows: Split
    indices: np.ndarray  # for each score, that of its row in `rows`, or -1

    def text(self, score: int) -> str | None:
        return None if self.indices[score] < 0 else self.rows.texts[int(self.indices[score])].as_py()

    def place(self, score: int) -> str:
        """Where the user finds a row that is still there."""
        [file], [row] = self.corpus.places(self.rows.positions[self.indices[[score]]])
        return f"row {row:,} of {file}" if len(self.corpus.files) > 1 else f"row {row:,}"


def save_record(run: Run, record: RowRecord) -> None:
    saved.write(run, ROWS, vars(record), {})


def has_record(run: Run) -> bool:
    return ROWS in run.finished().checksums


def record(run: Run, progress: Progress = silent, corpus: Corpus | None = None) -> RowRecord:
    """A run of format 1 has none, so it needs its data as it was: `corpus` if that is it, or else its source."""
    if has_record(run):
        with run.reading(ROWS):
            return RowRecord(**saved.read_verified(run, ROWS)[0])
    own = (corpus and _as_trained_on(run, corpus)) or _as_trained_on(run, origin.open_data(run, progress))
    if own is None:
        raise origin.changed(run)
    return RowRecord.of(own, partition(own, 0.0, run.spec.seed, run.spec.split_method))


def test_rows(run: Run, progress: Progress = silent, keep_columns: bool = False) -> ScoredRows:
    """The rows behind the run's saved scores, wherever they now stand in its source."""
    corpus = origin.open_data(run, progress, keep_columns)
    rows = sum((corpus.splits[name] for name in sorted(corpus.splits, key=lambda name: name != "test")), Split.empty())
    indices = find_ids(record(run, progress, corpus).test_ids, corpus.ids(rows))
    if len(indices) and indices.max() < 0:
        raise origin.changed(run)
    return ScoredRows(corpus, rows, indices)


def known_record(run: Run, progress: Progress, corpus: Corpus | None = None) -> RowRecord | None:
    """None for a run of format 1 whose data is gone or has changed."""
    try:
        return record(run, progress, corpus)
    except UserError:
        if has_record(run):
            raise
        return None


def _as_trained_on(run: Run, corpus: Corpus) -> Corpus | None:
    """The run's own data, if the corpus is that, perhaps with rows added at its end."""
    known, train = origin.origin(run), corpus.splits["train"]
    count = sum(run.finished().rows.values()) - sum(len(corpus.splits.get(s, ())) for s in ("validation", "test"))
    candidates = [corpus]
    if 0 < count < len(train):
        candidates.append(replace(corpus, splits=corpus.splits | {"train": train.take(range(count))}))
    return next((one for one in candidates if known and one.fingerprint() == known.fingerprint), None)
