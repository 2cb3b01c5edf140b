"""Two runs' saved scores on the test rows that they share."""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.io.labels import label_key
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import saved
from sentilab.backend.runs.origin import origin
from sentilab.backend.runs.rows import known_record
from sentilab.backend.runs.run import Run
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.wording import counted


class Incomparable(UserError):
    """Two runs have no test rows and labels in common."""


@dataclass(frozen=True)
class SharedRows:
    scores: tuple[Scores, Scores]  # on the same rows, against the same labels
    indices: np.ndarray  # of those rows, among the first run's scores
    notes: list[str]


def shared_rows(first: Run, second: Run, progress: Progress = silent) -> SharedRows:
    """Where a label was corrected between the two, both are judged by that of the newer run."""
    ours, theirs = saved.load_scores(first), saved.load_scores(second)
    mine, others = _matching_rows(first, second, progress)
    names = f"'{first.name}' and '{second.name}'"
    if not len(mine):
        raise Incomparable(f"{names} were tested on different data. Score both on one set: eval RUN DATA --against RUN")
    notes = []
    if not len(mine) == len(ours) == len(theirs):
        notes.append(f"They share {len(mine):,} test rows, of {len(ours):,} and {len(theirs):,}.")
    ours, theirs = ours.take(mine), theirs.take(others)

    if changed := int((_true_labels(ours) != _true_labels(theirs)).sum()):
        columns = {known.label_column for run in (first, second) if (known := origin(run))} - {None}
        if len(columns) > 1 or changed > len(mine) / 2:
            raise Incomparable(f"{names} were tested against different labels, so their scores do not compare.")
        newer = first if first.spec.created >= second.spec.created else second
        ours, theirs = (ours, _judged_as(theirs, ours)) if newer is first else (_judged_as(ours, theirs), theirs)
        notes.append(f"The label of {counted(changed, 'row')} changed. Both are judged by {newer.name}'s labels.")
    return SharedRows((ours, theirs), mine, notes)


def _matching_rows(first: Run, second: Run, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    one, other = origin(first), origin(second)
    same_data = one and other and (one.fingerprint, one.groups) == (other.fingerprint, other.groups)
    if same_data and first.spec.split_method == second.spec.split_method:
        everything = np.arange(first.finished().rows["test"])
        return everything, everything
    ours, theirs = known_record(first, progress), known_record(second, progress)
    if ours is None or theirs is None:
        return np.arange(0), np.arange(0)
    _, mine, others = np.intersect1d(ours.test_ids, theirs.test_ids, return_indices=True)
    return np.sort(mine), others[np.argsort(mine)]


def _true_labels(scores: Scores) -> np.ndarray:
    return np.array([*map(label_key, scores.labels)], object)[scores.truth]


def _judged_as(scores: Scores, judge: Scores) -> Scores:
    """With the other's true labels."""
    labels = {label_key(label): label for label in scores.labels}
    labels |= {key: label for label in judge.labels if (key := label_key(label)) not in labels}
    codes = {key: code for code, key in enumerate(labels)}
    truth = np.array([codes[label_key(label)] for label in judge.labels], np.int32)[judge.truth]
    return replace(scores, labels=list(labels.values()), truth=truth)
