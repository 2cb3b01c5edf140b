"""Which rows a run was trained and tested on. It keeps their hashes; the texts are read again from its source."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sentilab.backend.data import leakage
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.data.identity import match_rows, text_hashes
from sentilab.backend.data.splits import Partition, partition
from sentilab.backend.errors import UserError
from sentilab.backend.io.labels import answer_hashes
from sentilab.backend.models import storage
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import origin, saved
from sentilab.backend.runs.run import ROWS, Run


@dataclass(frozen=True)
class RowRecord:
    test_hashes: np.ndarray  # of the test rows' texts, in their order, from which their ids follow
    test_overlaps: np.ndarray  # for each test row: whether it has a near-copy or its group among the trained ones
    trained_signatures: np.ndarray  # of the training and validation rows

    @classmethod
    def of(cls, corpus: Corpus, parts: Partition) -> "RowRecord":
        trained = corpus.signatures(parts.train + parts.validation)
        return cls(text_hashes(parts.test.texts), leakage.overlapping(corpus.signatures(parts.test), trained), trained)

    @classmethod
    def empty(cls) -> "RowRecord":
        from sentilab.backend.data.signatures import TAILS

        return cls(np.zeros(0, np.uint64), np.zeros(0, np.bool_), np.zeros((0, TAILS.stop), np.uint64))

    def save(self, run: Run) -> None:
        storage.write(run.folder / ROWS, vars(self), {})


@dataclass(frozen=True)
class ScoredRows:
    """The rows behind some scores, as far as they are still in the data."""

    corpus: Corpus
    rows: Split
    indices: np.ndarray  # for each score, that of its row in `rows`, or -1
    relabelled: int = 0  # how many have had their label changed since

    def text(self, score: int) -> str | None:
        return None if self.indices[score] < 0 else self.rows.texts[int(self.indices[score])].as_py()

    def identities(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions of some scores' rows, and the hashes of their texts; -1 and 0 for those that are gone."""
        is_there, rows = self.indices[scores] >= 0, self.rows.take(self.indices[scores].clip(min=0))
        return np.where(is_there, rows.positions, -1), text_hashes(rows.texts) * is_there

    def place(self, score: int) -> str:
        """Where the user finds a row that is still there."""
        [file], [row] = self.corpus.places(self.rows.positions[self.indices[[score]]])
        return f"row {row:,} of {file}" if len(self.corpus.files) > 1 else f"row {row:,}"


def record(run: Run, progress: Progress = silent, corpus: Corpus | None = None) -> RowRecord:
    """A run of format 1 has none, so it needs its data as it was: `corpus` if that is it, or else its source."""
    if _has_record(run):
        with run.reading(ROWS):
            return RowRecord(**saved.read(run, ROWS)[0])
    original = (corpus and _as_trained_on(run, corpus)) or _as_trained_on(run, origin.open_data(run, progress))
    if original is None:
        raise origin.changed(run)
    return RowRecord.of(original, partition(original, 0.0, run.spec.seed, run.spec.split_method))


def known_record(run: Run, progress: Progress, corpus: Corpus | None = None) -> RowRecord | None:
    """None for a run of format 1 whose data is gone or has changed, or would have to come from the hub."""
    if _has_record(run):
        return record(run)
    if not (corpus or is_at_hand(run)):
        return None
    try:
        return record(run, progress, corpus)
    except UserError:
        return None


def is_at_hand(run: Run) -> bool:
    """Whether its data can be read without the hub."""
    data = run.spec.source.data
    return run.spec.config.is_trainable and (data == "demo" or Path(data).exists() or origin.keeps_data(run))


def some_test_texts(run: Run, most: int, progress: Progress) -> list[str]:
    """Evenly spread. There are none if its data is not at hand."""
    try:
        tested = test_rows(run, progress) if is_at_hand(run) else None
    except UserError:
        return []
    count = len(tested.indices) if tested else 0
    return [*filter(None, map(tested.text, range(0, count, 1 + count // most)))] if tested else []


def test_rows(run: Run, progress: Progress = silent, keep_columns: bool = False) -> ScoredRows:
    """The rows behind the run's saved scores, wherever they now stand in its source."""
    scores, corpus = saved.load_scores(run), origin.open_data(run, progress, keep_columns)
    rows = corpus.splits.get("test") or sum(corpus.splits.values(), Split.empty())
    labels, new_labels = answer_hashes(scores.labels, scores.truth), answer_hashes(corpus.labels, corpus.y(rows))
    indices = match_rows(record(run, progress, corpus).test_hashes, labels, text_hashes(rows.texts), new_labels)
    if indices.max() < 0:
        raise origin.changed(run)
    return ScoredRows(corpus, rows, indices, int(((labels != new_labels[indices]) & (indices >= 0)).sum()))


def _has_record(run: Run) -> bool:
    return ROWS in run.finished().checksums


def _as_trained_on(run: Run, corpus: Corpus) -> Corpus | None:
    """The run's own data, if the corpus is that, perhaps with rows added at its end."""
    known, train = origin.origin(run), corpus.splits["train"]
    count = sum(run.finished().rows.values()) - sum(len(corpus.splits.get(s, ())) for s in ("validation", "test"))
    candidates = [corpus]
    if 0 < count < len(train):
        candidates.append(replace(corpus, splits=corpus.splits | {"train": train.take(range(count))}))
    return next((one for one in candidates if known and one.fingerprint() == known.fingerprint), None)
