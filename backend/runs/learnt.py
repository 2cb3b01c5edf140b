"""Which texts a run learnt from. It keeps no copy of them, so they are read again from its source."""

from dataclasses import replace

import numpy as np

from backend.data.arrays import first_occurrences
from backend.data.corpus import Corpus, Split
from backend.data.splits import partition
from backend.errors import UserError
from backend.progress import Progress
from backend.runs import origin
from backend.runs.run import Run


def as_trained_on(run: Run, corpus: Corpus) -> Corpus | None:
    """The run's own data, if the corpus is that, perhaps with rows added at its end."""
    known, train = origin.origin(run), corpus.splits["train"]
    count = sum(run.finished().rows.values()) - sum(len(corpus.splits.get(s, ())) for s in ("validation", "test"))
    start = Split(train.texts[: max(count, 0)], train.labels[: max(count, 0)])
    candidates = [corpus, replace(corpus, splits=corpus.splits | {"train": start})][: 1 + (0 < count < len(train))]
    return next((one for one in candidates if known and one.fingerprint() == known.fingerprint), None)


def learnt_rows(run: Run, rows: Split, corpus: Corpus, progress: Progress) -> np.ndarray | None:
    """A mask of the corpus's `rows` whose text the run learnt, or None if its data is gone.

    The run's own test texts never count, even where a given split shares them with its training rows.
    """
    try:
        own = as_trained_on(run, corpus) or as_trained_on(run, origin.open_data(run, progress))
    except UserError:
        return None
    if own is None:
        return None
    parts = partition(own, 0.0, run.spec.seed)
    learnt = parts.train + parts.validation
    firsts = first_occurrences((parts.test + learnt + rows).texts)[-len(rows) :] - len(parts.test)
    return (firsts >= 0) & (firsts < len(learnt))
