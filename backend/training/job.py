"""One run's way from its data to a saved, scored model."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from sentilab.backend.compiled import announcing_compilation
from sentilab.backend.data import arrays, leakage
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.data.edits import Tally
from sentilab.backend.data.splits import Partition
from sentilab.backend.evaluation.overlap import Overlap
from sentilab.backend.evaluation.relabelling import Relabelling
from sentilab.backend.files import home, write_json
from sentilab.backend.models.estimator import Estimator
from sentilab.backend.models.settings import SelfTrainingConfig
from sentilab.backend.models.task import Examples
from sentilab.backend.runs import checksums, origin, saved
from sentilab.backend.runs.held_out import HeldOutRecord
from sentilab.backend.runs.relabelled import relabelling
from sentilab.backend.runs.rows import RowRecord
from sentilab.backend.runs.run import CHECKPOINT, HELD_OUT, MODEL, ROWS, SCORES, Result, Run, Spec
from sentilab.backend.targets.base import NONE
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.training.placement import Placement
from sentilab.backend.training.recorder import Recorder
from sentilab.backend.training.workspace import Workspace
from sentilab.backend.wording import counted, listed

if TYPE_CHECKING:
    from sentilab.backend.models.neural.team import Team

FEW_TEST_ROWS = 5  # of a label


def carry_out(run: Run, workspace: Workspace, placement: Placement, team: "Team | None", recorder: Recorder) -> None:
    spec, started = run.spec, time.monotonic()
    recorder.progress("Reading the data", None)
    corpus = workspace.corpus(run, recorder.progress)
    origin.confirm(run, corpus)
    reading_seconds = time.monotonic() - started

    recorder.begin()
    with announcing_compilation(recorder.note):
        recorder.progress("Splitting", None)
        parts, cache = workspace.partition(corpus, spec)
        validation = parts.learnable(parts.validation)[0]
        rows, y = parts.learnable(parts.train + validation)
        recorder.measures("accuracy" if parts.target.exclusive else "micro-F1")
        clusters = (
            None
            if parts.clusters is None or parts.validation_clusters is None
            else np.append(parts.clusters, parts.validation_clusters[parts.is_learnable(parts.validation)])
        )
        trained = Estimator(spec.config, spec.seed, placement.own.id, team, recorder.began_on).fit(
            parts.target,
            Examples(rows.texts, y, clusters=clusters),
            len(validation),
            unlabelled=_unlabelled(corpus, parts, spec).texts,
            callbacks=recorder,
            cache=cache,
            cache_folder=home(),
            texts_to_score=len(parts.test),
        )
        train_seconds = recorder.seconds
        scores = trained.classifier.score(
            parts.test.texts,
            parts.y(parts.test),
            parts.unknown_labels,
            lambda _, done: recorder.progress("Scoring the test split", done),
        )
        record = RowRecord.of(corpus, parts)
        relabelled = relabelling(trained.classifier, corpus, parts.test, scores, are_test_rows=True)

    recorder.note("Saving", None)
    trained.classifier.save(run.folder)
    saved.save_scores(run, scores)
    HeldOutRecord.of(trained.held_out, corpus, rows.take(trained.held_out_rows)).save(run)
    record.save(run)
    tested, overlap = len(scores) > 0, Overlap.of(record.test_overlaps, scores.right)
    is_validation = trained.held_out_rows >= len(parts.train)  # folds leave out the rows of the rarest labels
    hits, scored = trained.held_out.right[is_validation], rows.take(trained.held_out_rows[is_validation])
    validation_overlap = Overlap.of(leakage.overlapping(*map(corpus.signatures, (scored, parts.train))), hits)
    several = not parts.target.exclusive
    result = Result(
        labels=trained.classifier.labels,
        device=placement.name,
        processes=placement.processes,
        rows={"train": len(parts.train), "validation": len(validation), "test": len(parts.test)},
        train_seconds=round(train_seconds, 3),
        total_seconds=round(reading_seconds + recorder.seconds, 3),
        validation_accuracy=trained.validation_accuracy,
        test_accuracy=scores.accuracy if tested else None,
        macro_f1=scores.macro_f1 if tested else None,
        ece=scores.ece if tested else None,
        majority_baseline=scores.majority_baseline if tested else None,
        notes=[
            *filter(None, [placement.own.note]),
            *trained.notes,
            *_notes(spec, corpus, scores, validation_overlap, overlap),
            *_journal_notes(corpus, parts.test, relabelled),
            *_label_notes(spec, scores, trained.held_out),
        ],
        training_rows=trained.training_rows,
        imbalance=corpus.imbalance,
        several_labels=several,
        micro_f1=scores.micro_f1 if several and tested else None,
        precision_at_1=scores.precision_at_1 if several and tested else None,
        validation_micro_f1=trained.held_out.micro_f1 if several and len(trained.held_out) else None,
        overlap_rows=overlap.rows,
        accuracy_without_overlap=overlap.accuracy_of_others,
        journal=asdict(corpus.edits.tally if corpus.edits else Tally()),
        relabelling=relabelled,
        leaderboard=list(trained.leaderboard),
        checksums={file: checksums.of_file(run.folder / file) for file in (MODEL, SCORES, HELD_OUT, ROWS)},
    )
    recorder.note("Saving", 1.0)
    write_json(run.folder / "result.json", asdict(result))  # last: this file is what makes a run done
    (run.folder / CHECKPOINT).unlink(missing_ok=True)


def _unlabelled(corpus: Corpus, parts: Partition, spec: Spec) -> Split:
    """Without those that overlap held-out rows. A blank label may mean "none", so it counts only if asked."""
    if not isinstance(spec.config, SelfTrainingConfig) or "unlabelled" not in corpus.splits:
        return Split.empty()
    rows, held = corpus.splits["unlabelled"], parts.test + parts.validation
    if not spec.config.blank_labels:
        rows = rows.take(~np.isin(rows.positions, corpus.blank_labels))
    if spec.split_method == "content":
        return rows.take(~leakage.overlapping(corpus.signatures(rows), corpus.signatures(held)))
    codes, _ = arrays.factorize((held + rows).texts)
    return rows.take(~np.isin(codes[len(held) :], codes[: len(held)]))


def _journal_notes(corpus: Corpus, test: Split, relabelled: Relabelling | None) -> Iterator[str]:
    if corpus.edits and corpus.edits.tally:
        yield corpus.edits.tally.sentence()
        if 2 * np.isin(test.positions, corpus.edits.labelled).sum() > len(test) and "unlabelled" in corpus.splits:
            yield "Labelling asks for hard texts first, so these test rows may be harder than new ones."
    if relabelled:
        yield relabelled.sentence()


def _label_notes(spec: Spec, tested: Scores, held_out: Scores) -> Iterator[str]:
    """On labels that the model never gives, or that its scores do not cover."""
    codes = np.arange(tested.known)
    test_rows = np.bincount(tested.truth[tested.truth != NONE], minlength=tested.known)[codes]
    is_given = np.isin(codes, tested.predicted) | (np.isin(codes, held_out.predicted) & (test_rows < FEW_TEST_ROWS))
    if len(tested) + len(held_out) >= 2 * tested.known and (unanswered := [tested.labels[i] for i in codes[~is_given]]):
        weights = "" if spec.config.class_weights or tested.truth.ndim > 1 else ", or --class-weights"
        yield f"The model never predicted {listed(unanswered)}. More rows with such a label may help{weights}."
    if len(tested) and (untested := [tested.labels[i] for i in codes[test_rows == 0]]):
        yield f"No test row has {listed(untested)}, so the test scores say nothing about such texts."
    if 0 < len(tested) < 4 * FEW_TEST_ROWS:
        low, high = tested.interval
        yield f"With {counted(len(tested), 'test row')}, the accuracy could be anywhere from {low:.0%} to {high:.0%}."


def _notes(spec: Spec, corpus: Corpus, scores: Scores, in_validation: Overlap, in_test: Overlap) -> Iterator[str]:
    """What a reader of the scores should know about the data."""
    if isinstance(spec.config, SelfTrainingConfig) and len(corpus.blank_labels) and not spec.config.blank_labels:
        yield f"Left out {counted(len(corpus.blank_labels), 'row')} with a blank label. --blank-labels uses such rows."
    if corpus.group_column and (ungrouped := [file.name for file in corpus.files if file.groups.null_count]):
        yield f"There is no column '{corpus.group_column}' in {ungrouped[0]}, so its groups could not be checked."
    if in_validation.rows:
        yield in_validation.sentence("validation row")
    if in_test.rows:
        yield in_test.sentence()
    if not len(scores):
        yield "No row could be held out for testing: there are too few different texts or groups."
    if scores.unknown_labels:
        yield f"Only the test split has {listed(scores.unknown_labels)}: those rows count as wrong."
