"""A finished run against labelled rows: its own test split, or any other data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from backend.analysis.metrics import Scores
from backend.compiled import announcing_compilation
from backend.data import arrays, export
from backend.data.corpus import Corpus, Split
from backend.data.errors import counted, listed
from backend.data.labels import label_key
from backend.data.load import load
from backend.data.names import is_positional
from backend.data.source import Source
from backend.data.splits import partition
from backend.errors import UserError
from backend.progress import Progress, silent
from backend.runs import origin, saved
from backend.runs.learnt import learnt_rows
from backend.runs.run import Run

USUAL_OVERLAP = 0.05  # Published test sets share a few texts with their training rows, and must stay comparable.


@dataclass(frozen=True)
class Evaluation:
    scores: list[Scores]  # for each run, on the same rows
    rows: Split
    which: str  # the rows, in words
    notes: list[str]  # what bears on the honesty of the scores


def test_rows(run: Run, progress: Progress = silent) -> Split:
    """The rows behind the run's saved scores, read again from its source."""
    corpus = origin.open_data(run, progress)
    origin.confirm(run, corpus)
    return partition(corpus, 0.0, run.spec.seed).test


def same_test_rows(first: Run, second: Run) -> bool:
    """Whether two runs' saved scores can be compared row by row."""
    one, other = origin.origin(first), origin.origin(second)
    return bool(one and other and one.fingerprint == other.fingerprint)


def evaluate(
    runs: Sequence[Run], source: Source, renames: dict[str, str] | None = None, progress: Progress = silent
) -> Evaluation:
    """Score runs on other data, without the rows that any of them learnt. `renames` maps its labels to theirs."""
    for run in runs:
        run.finished()
    corpus = _open(source, runs[0].spec.source, progress)
    fingerprint = corpus.fingerprint()
    strangers = [run for run in runs if not (known := origin.origin(run)) or known.fingerprint != fingerprint]
    if len(strangers) < len(runs):
        parts = partition(corpus, 0.0, 0)
        rows, names, which = parts.test, parts.labels, "the test split"
    elif "test" in corpus.splits:
        rows, names, which = corpus.splits["test"], corpus.labels, "the test split"
    else:
        labelled = (split for name, split in corpus.splits.items() if name != "unlabelled")
        rows, names, which = sum(labelled, Split.empty()), corpus.labels, "all labelled rows"
    if not len(rows):
        raise UserError(f"{corpus.name} has no rows to score. Give data that the run was not trained on.")

    learnt, notes = _learnt(strangers, rows, corpus, progress)
    count = counted(int(learnt.sum()), "row")
    if learnt.all():
        which = "the training rows"
        notes.append("Every row was used in training, so these scores say nothing about new texts.")
    elif learnt.mean() > USUAL_OVERLAP:
        rows, which = rows.take(~learnt), "the unseen rows"
        notes.append(f"Left out {count} whose text was used in training.")
    elif learnt.any():
        notes.append(f"These scores include {count} whose text was used in training.")
    scores = [_scores(run, rows, names, corpus.name, renames or {}, progress) for run in runs]
    return Evaluation(scores, rows, f"{which} of {corpus.name}", notes)


def _open(source: Source, trained_on: Source, progress: Progress) -> Corpus:
    """By the columns that were named for training, if the data has them and the user names no others."""
    same = source.absolute().data == trained_on.data
    source = replace(source, header=trained_on.header) if same and source.header is None else source
    guided = replace(source, text=source.text or trained_on.text, label=source.label or trained_on.label)
    by_position = any(name.isdigit() or is_positional(name) for name in trained_on.columns)
    if guided != source and (same or not by_position):
        with suppress(UserError):
            return load(guided, progress, single_label_ok=True, unlabelled=False)
    return load(source, progress, single_label_ok=True, unlabelled=False)


def _learnt(runs: Sequence[Run], rows: Split, corpus: Corpus, progress: Progress) -> tuple[np.ndarray, list[str]]:
    """A mask of the rows that any of the runs learnt, and a note on each run for which that cannot be told."""
    learnt, notes = np.zeros(len(rows), np.bool_), []
    for run in runs:
        if (found := learnt_rows(run, rows, corpus, progress)) is not None:
            learnt |= found
        elif corpus.source.absolute().data == run.spec.source.data and "test" not in corpus.splits:
            raise UserError(
                f"Run '{run.name}' was trained on {corpus.name} with other rows or columns, so the rows that it "
                "learnt cannot be told from the rest. Put the new rows in a file of their own."
            )
        else:
            notes.append(
                f"The data that '{run.name}' was trained on ({run.spec.source.name}) is gone or has changed. "
                "If these rows include some of it, the scores are too high."
            )
    return learnt, notes


def _scores(
    run: Run, rows: Split, names: tuple[str, ...], data: str, renames: dict[str, str], progress: Progress
) -> Scores:
    classifier = saved.load_model(run)
    labels, codes = _match(classifier.labels, names, renames)
    truth = codes[rows.labels]
    if not renames and _named_otherwise(truth, len(classifier.labels)):
        strange = [labels[code] for code in np.flatnonzero(np.bincount(truth)) if code >= len(classifier.labels)]
        raise UserError(
            f"The labels of {data} include {listed(strange)}, but run '{run.name}' answers "
            f"{listed(classifier.labels)}. Say which is which, as in: --map '{strange[0]}={classifier.labels[0]}'"
        )
    with announcing_compilation(progress):
        answers = classifier.predict(rows.texts, progress)
    return Scores(labels, truth, answers.probabilities.astype(np.float32), answers.lengths)


def export_mistakes(scores: Scores, rows: Split, path: str | Path) -> int:
    """Write them, the most confident first, and return their number. `row` counts the scored rows from 1."""
    wrong = scores.mistakes()
    columns = {
        "row": arrays.from_numpy(wrong + 1),
        "text": rows.take(wrong).texts,
        "label": arrays.strings([scores.labels[code] for code in scores.truth[wrong]]),
        "predicted": arrays.strings([scores.labels[code] for code in scores.predicted[wrong]]),
        "confidence": arrays.from_numpy(scores.confidence[wrong]),
    }
    with export.writer(path) as out:
        out.write(pa.table(list(columns.values()), names=list(columns)))
    return len(wrong)


def _named_otherwise(truth: np.ndarray, learnt: int) -> bool:
    """Many rows with strange labels, beside learnt ones that never occur: likely the same classes."""
    counts = np.bincount(truth, minlength=learnt)
    return bool(counts[learnt:].sum() > 0.1 * len(truth) and not counts[:learnt].all())


def _match(learnt: list[str], names: tuple[str, ...], renames: dict[str, str]) -> tuple[list[str], np.ndarray]:
    """All labels, the learnt ones first, and the position there of each of `names`."""
    positions = {label_key(label): position for position, label in enumerate(learnt)}
    for old, new in renames.items():
        if label_key(old) not in map(label_key, names):
            raise UserError(f"--map: the data has no label '{old}'. It has {listed(list(names))}.")
        if label_key(new) not in positions:
            raise UserError(f"--map: the run has no label '{new}'. It has {listed(learnt)}.")
    renamed = {label_key(old): label_key(new) for old, new in renames.items()}
    labels, codes = list(learnt), []
    for name in names:
        key = renamed.get(label_key(name), label_key(name))
        if key not in positions:
            positions[key] = len(labels)
            labels.append(name)
        codes.append(positions[key])
    return labels, np.array(codes, np.int32)
