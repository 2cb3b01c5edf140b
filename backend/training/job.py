"""One run's way from its data to a saved, scored model."""

import time
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from sentilab.backend.analysis.overlap import Overlap
from sentilab.backend.compiled import announcing_compilation
from sentilab.backend.data import leakage
from sentilab.backend.files import write_json
from sentilab.backend.models import classifier
from sentilab.backend.runs import checksums, origin, saved
from sentilab.backend.runs.rows import RowRecord, save_record
from sentilab.backend.runs.run import CHECKPOINT, MODEL, ROWS, SCORES, Result, Run, Spec
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.training.recorder import Recorder
from sentilab.backend.training.workspace import Prepared, Workspace
from sentilab.backend.wording import counted


def carry_out(run: Run, workspace: Workspace, device: str, recorder: Recorder) -> None:
    spec, started = run.spec, time.monotonic()
    recorder.progress("Reading the data", None)
    corpus = workspace.corpus(run, recorder.progress)
    origin.confirm(run, corpus)
    reading_seconds = time.monotonic() - started

    recorder.begin()
    with announcing_compilation(recorder.note):
        recorder.progress("Splitting", None)
        prepared = workspace.prepared(corpus, spec)
        parts, task = prepared.parts, prepared.task(spec, device, recorder)
        recorder.progress("Preparing the model", None)
        label_type = corpus.label_type if spec.split_method == "content" else "str"
        trained = classifier.train(spec.config, task, list(parts.labels[: parts.learnable]), label_type)
        train_seconds = recorder.seconds

        def scoring(stage: str, done: float | None) -> None:
            recorder.progress("Scoring the test split", ((done or 0) + (stage != "Tokenising")) / 2)

        answers = trained.classifier.predict_tokens(prepared.tokens("test", parts.test, scoring), scoring)
        record = RowRecord.of(corpus, parts)
    scores = Scores(list(parts.labels), parts.test.labels, answers.probabilities.astype("float32"), answers.lengths)

    recorder.note("Saving", None)
    saved.save_model(run, trained.classifier)
    saved.save_scores(run, scores)
    save_record(run, record)
    tested, hits, overlap = len(scores) > 0, trained.validation_hits, Overlap.of(record.test_overlaps, scores.right)
    result = Result(
        labels=trained.classifier.labels,
        device=device,
        rows={"train": len(parts.train), "validation": len(hits), "test": len(parts.test)},
        train_seconds=round(train_seconds, 3),
        total_seconds=round(reading_seconds + recorder.seconds, 3),
        validation_accuracy=float(hits.mean()) if len(hits) else None,
        test_accuracy=scores.accuracy if tested else None,
        macro_f1=scores.macro_f1 if tested else None,
        ece=scores.ece if tested else None,
        majority_baseline=scores.majority_baseline if tested else None,
        notes=[*trained.notes, *_notes(spec, prepared, hits, scores, overlap)],
        training_rows=len(parts.train) + (len(hits) if trained.refitted else 0),
        overlap_rows=overlap.rows,
        accuracy_without_overlap=overlap.accuracy_of_others,
        checksums={file: checksums.of_file(run.folder / file) for file in (MODEL, SCORES, ROWS)},
    )
    recorder.note("Saving", 1.0)
    write_json(run.folder / "result.json", asdict(result))  # last: this file is what makes a run done
    (run.folder / CHECKPOINT).unlink(missing_ok=True)


def _notes(spec: Spec, prepared: Prepared, hits: np.ndarray, scores: Scores, overlap: Overlap) -> Iterator[str]:
    """What a reader of the scores should know about the data."""
    corpus = prepared.corpus
    if len(corpus.blank_labels) and not getattr(spec.config, "blank_labels", True):
        yield f"Left out {counted(len(corpus.blank_labels), 'row')} with a blank label. --blank-labels uses such rows."
    in_validation = leakage.overlapping(corpus.signatures(prepared.validation), corpus.signatures(prepared.parts.train))
    if in_validation.any():
        yield Overlap.of(in_validation, hits).sentence("validation row")
    if overlap.rows:
        yield overlap.sentence()
    if not len(scores):
        yield "No row could be held out for testing: there are too few different texts or groups."
    if scores.unlearnt:
        yield f"Only the test split has {', '.join(map(repr, scores.unlearnt))}: those rows count as wrong."
