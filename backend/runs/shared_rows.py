"""Two runs' saved scores on the test rows that they share."""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.data.identity import match_rows
from sentilab.backend.errors import UserError
from sentilab.backend.evaluation.overlap import USUAL_OVERLAP
from sentilab.backend.io.labels import answer_hashes, label_key
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import saved
from sentilab.backend.runs.origin import label_column, origin
from sentilab.backend.runs.rows import RowRecord, record
from sentilab.backend.runs.run import Run
from sentilab.backend.targets.base import NONE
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
    names, notes = f"'{first.name}' and '{second.name}'", []
    if type(ours) is not type(theirs):
        raise Incomparable(f"Only one of {names} gives several labels for a text, so their scores do not compare.")
    mine, others, overlaps = _matching_rows(first, second, ours, theirs, progress)
    if not len(mine):
        raise Incomparable(f"{names} were tested on different data. Score both on one set: eval RUN DATA --against RUN")
    if not len(mine) == len(ours) == len(theirs):
        notes.append(f"They share {counted(len(mine), 'test row')}, of {len(ours):,} and {len(theirs):,}.")
    if overlaps.all():
        raise Incomparable(
            f"Every test row that {names} share overlaps the training rows of one, so none can judge them."
        )
    if overlaps.mean() > USUAL_OVERLAP:
        mine, others = mine[~overlaps], others[~overlaps]
        notes.append(
            f"The comparison leaves out {counted(int(overlaps.sum()), 'row')} that one of them was trained on."
        )
    ours, theirs = ours.take(mine), theirs.take(others)

    if changed := int((_true_labels(ours) != _true_labels(theirs)).sum()):
        columns = {label_column(run) for run in (first, second)} - {None}
        if len(columns) > 1 or changed > len(mine) / 2:
            raise Incomparable(f"{names} were tested against different labels, so their scores do not compare.")
        newer = first if first.spec.created >= second.spec.created else second
        ours, theirs = (ours, _judged_as(theirs, ours)) if newer is first else (_judged_as(ours, theirs), theirs)
        notes.append(f"The label of {counted(changed, 'row')} changed. Both are judged by {newer.name}'s labels.")
    return SharedRows((ours, theirs), mine, notes)


def _matching_rows(
    first: Run, second: Run, ours: Scores, theirs: Scores, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their indices among each run's scores, and whether either run was trained on a copy of each."""
    one, other = origin(first), origin(second)
    both_in_format_1 = first.spec.split_method == second.spec.split_method == "position"
    if both_in_format_1 and one and other and one.fingerprint == other.fingerprint:  # which needs no data
        return np.arange(len(ours)), np.arange(len(ours)), np.zeros(len(ours), np.bool_)
    mine, others = _record(first, progress), _record(second, progress)
    indices = match_rows(mine.test_hashes, _true_labels(ours), others.test_hashes, _true_labels(theirs))
    found = np.flatnonzero(indices >= 0)
    return found, indices[found], mine.test_overlaps[found] | others.test_overlaps[indices[found]]


def _record(run: Run, progress: Progress) -> RowRecord:
    try:
        return record(run, progress)
    except UserError as error:
        raise Incomparable(f"The test rows of '{run.name}' cannot be found. {error}") from None


def _true_labels(scores: Scores) -> np.ndarray:
    return answer_hashes(scores.labels, scores.truth)


def _judged_as(scores: Scores, judge: Scores) -> Scores:
    """With the other's true labels."""
    labels = {label_key(label): label for label in scores.labels}
    labels |= {key: label for label in judge.labels if (key := label_key(label)) not in labels}
    codes = {key: code for code, key in enumerate(labels)}
    truth = np.array([*(codes[label_key(label)] for label in judge.labels), NONE], np.int32)[judge.truth]
    return replace(scores, labels=list(labels.values()), truth=truth, true_probabilities=judge.true_probabilities)
