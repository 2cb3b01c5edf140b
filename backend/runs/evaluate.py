"""A finished run against labelled rows: its own test split, or any other data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.compiled import announcing_compilation
from sentilab.backend.data import leakage
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.data.identity import text_hashes
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.evaluation.overlap import USUAL_OVERLAP, Overlap
from sentilab.backend.evaluation.relabelling import Relabelling
from sentilab.backend.io.journal import all_journals
from sentilab.backend.io.labels import label_key
from sentilab.backend.io.load import load
from sentilab.backend.io.names import is_positional
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import origin, saved
from sentilab.backend.runs.relabelled import relabelling
from sentilab.backend.runs.rows import RowRecord, ScoredRows, known_record
from sentilab.backend.runs.run import Run
from sentilab.backend.targets.base import NONE, in_slots, without_repeats
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.wording import counted, listed


@dataclass(frozen=True)
class Evaluation:
    scores: list[Scores]  # for each run, on the same rows
    rows: ScoredRows
    which: str  # the rows, in words
    overlap: Overlap | None  # of the first run's scores; None if it cannot be told
    notes: list[str]  # what bears on the honesty of the scores
    relabelling: Relabelling | None  # of the first run's scores


def test_overlap(run: Run, progress: Progress = silent) -> Overlap | None:
    """Of its test split with its training rows. A run of format 1 needs its data for that, if it is at hand."""
    if stored := run.finished().overlap:
        return stored
    found = known_record(run, progress)
    return Overlap.of(found.test_overlaps, saved.load_scores(run).right) if found else None


def evaluate(
    runs: Sequence[Run],
    source: Source,
    renames: dict[str, str] | None = None,
    progress: Progress = silent,
    keep_columns: bool = False,
    device: str = "cpu",
) -> Evaluation:
    """Score runs on other data, without the rows that any of them learnt. `renames` maps its labels to theirs."""
    for run in runs:
        run.finished()
    corpus = _open(source, runs[0], progress, keep_columns)
    if "test" in corpus.splits:
        rows, which = corpus.splits["test"], "the test split"
    else:
        labelled = (split for name, split in corpus.splits.items() if name != "unlabelled")
        rows, which = sum(labelled, Split.empty()), "all labelled rows"

    with announcing_compilation(progress):
        records, notes = _records(runs, corpus, progress)
        hashes, signatures = text_hashes(rows.texts), corpus.signatures(rows)
    overlaps, seen = np.zeros((2, len(rows)), np.bool_)
    for record in records:
        found = leakage.overlapping(signatures, record.trained_signatures)
        overlaps |= found
        was_tested = np.isin(hashes, record.test_hashes)
        is_its_test_split = len(runs) == 1 and was_tested.mean() > 0.5  # which stays whole, unless runs compete on it
        seen |= found & ~was_tested if is_its_test_split else found

    if seen.all():
        which = "the training rows"
    elif seen.mean() > USUAL_OVERLAP:
        rows, overlaps = rows.take(~seen), overlaps[~seen]
        if all(np.array_equal(hashes[~seen], record.test_hashes) for record in records):
            which = "the test split"
        else:
            which = "the unseen rows"
            notes.append(f"Left out {counted(int(seen.sum()), 'row')} with a copy or group among the training rows.")
    classifiers = [saved.load_model(run, device) for run in runs]
    scores = [_scores(*pair, rows, corpus, renames or {}, progress) for pair in zip(runs, classifiers, strict=True)]
    are_test_rows = "test" in corpus.splits or len(rows) < len(hashes)
    relabelled = None if renames else relabelling(classifiers[0], corpus, rows, scores[0], are_test_rows)
    notes += [cause.sentence() for cause in (corpus.edits and corpus.edits.tally, relabelled) if cause]
    overlap = Overlap.of(overlaps, scores[0].right) if records else None
    return Evaluation(
        scores, ScoredRows(corpus, rows, np.arange(len(rows))), f"{which} of {corpus.name}", overlap, notes, relabelled
    )


def is_behind_the_journal(run: Run, progress: Progress = silent) -> bool:
    """Whether more has been decided about its data since it began. If that is gone, there is no telling."""
    source = run.spec.source
    since = [journal for journal in all_journals() if journal.path.stat().st_mtime >= run.spec.created - 2]
    if source.journal is False or not since:
        return False
    with suppress(UserError):
        edits = None if origin.keeps_data(run) else load(source, progress, unlabelled=False).edits
        used, present = (
            {e["id"] for e in entries if "skip" not in e}
            for entries in (origin.decisions(run), edits.entries if edits else ())
        )
        return used != present
    return False


def _open(source: Source, run: Run, progress: Progress, keep_columns: bool) -> Corpus:
    """By the columns and splits that were named for training, if the data has them and the user names no others."""
    trained_on = run.spec.source
    same = source.absolute().data == trained_on.data
    if same:
        test_split = None if trained_on.test else trained_on.test_split
        source = source.completed_by(
            replace(trained_on, test=None, text=(), label=None, group=None, journal=None, test_split=test_split)
        )
    named = source.completed_by(Source(source.data, text=trained_on.text, label=trained_on.label, tags=trained_on.tags))
    by_position = any(name.isdigit() or is_positional(name) for name in trained_on.columns)
    guesses = [replace(named, group=source.group or trained_on.group), named] if same or not by_position else []

    def read(guess: Source) -> Corpus:
        return load(guess, progress, single_label_ok=True, unlabelled=False, keep_columns=keep_columns)

    for guess in dict.fromkeys(guess for guess in guesses if guess != source):
        with suppress(UserError):
            return read(guess)
    return read(source)


def _records(runs: Sequence[Run], corpus: Corpus, progress: Progress) -> tuple[list[RowRecord], list[str]]:
    """What the runs learnt, and a note on each for which that cannot be told."""
    records, notes = [], []
    for run in runs:
        if corpus.group_column and not run.spec.source.group:
            notes.append(
                f"Run '{run.name}' was trained without --group, so only its texts are checked, not its groups."
            )
        if found := known_record(run, progress, corpus):
            records.append(found)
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
    return records, notes


def _scores(
    run: Run, classifier: Classifier, rows: Split, corpus: Corpus, renames: dict[str, str], progress: Progress
) -> Scores:
    """Labels that have been renamed or merged since the run count under their present names."""
    present = [*map(corpus.edits.present_name, classifier.labels)] if corpus.edits else classifier.labels
    labels, codes = _match(present, corpus.labels, renames)
    truth = np.append(codes, np.int32(NONE))[corpus.y(rows)]
    if not classifier.target.exclusive:
        truth = without_repeats(in_slots(truth))  # --map may merge labels
    elif corpus.sets is not None:
        raise UserError(f"A text of {corpus.name} can have several labels, but run '{run.name}' gives one.")
    if not renames and _named_otherwise(truth[truth != NONE], len(classifier.labels)):
        strange = [labels[code] for code in np.unique(truth) if code >= len(classifier.labels)]
        raise UserError(
            f"The labels of {corpus.name} include {listed(strange)}, but run '{run.name}' answers "
            f"{listed(classifier.labels)}. Say which is which, as in: --map '{strange[0]}={classifier.labels[0]}'"
        )
    with announcing_compilation(progress):
        scores = classifier.score(rows.texts, truth, labels[len(classifier.labels) :], progress)
    last = {name: code for code, name in enumerate(present)}
    return scores.recoded(labels, np.array([last[name] for name in present], np.int32))


def _named_otherwise(truth: np.ndarray, known: int) -> bool:
    """Many rows with strange labels, beside known ones that never occur: likely the same classes."""
    counts = np.bincount(truth, minlength=known)
    return bool(counts[known:].sum() > 0.1 * len(truth) and not counts[:known].all())


def _match(known: list[str], names: tuple[str, ...], renames: dict[str, str]) -> tuple[list[str], np.ndarray]:
    """All labels, the known ones first, and the position there of each of `names`."""
    positions = {label_key(label): position for position, label in enumerate(known)}
    for old, new in renames.items():
        if label_key(old) not in map(label_key, names):
            raise UserError(f"--map: the data has no label '{old}'. It has {listed(list(names))}.")
        if label_key(new) not in positions:
            raise UserError(f"--map: the run has no label '{new}'. It has {listed(known)}.")
    renamed = {label_key(old): label_key(new) for old, new in renames.items()}
    labels, codes = list(known), []
    for name in names:
        key = renamed.get(label_key(name), label_key(name))
        if key not in positions:
            positions[key] = len(labels)
            labels.append(name)
        codes.append(positions[key])
    return labels, np.array(codes, np.int32)
