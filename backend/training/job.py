"""One run's way from its data to a saved, scored model."""

import time
from dataclasses import asdict

from backend.analysis.metrics import Scores
from backend.compiled import announcing_compilation
from backend.files import write_json
from backend.models import classifier
from backend.runs import origin, saved
from backend.runs.run import Result, Run
from backend.training.recorder import Recorder
from backend.training.workspace import Workspace


def carry_out(run: Run, workspace: Workspace, device: str, recorder: Recorder) -> None:
    spec, started = run.spec, time.monotonic()
    recorder.progress("Reading the data", None)
    corpus = workspace.corpus(run, recorder.progress)
    origin.confirm(run, corpus)
    reading_seconds = time.monotonic() - started

    recorder.begin()
    with announcing_compilation(recorder.note):
        prepared = workspace.prepared(corpus, spec)
        parts, task = prepared.parts, prepared.task(spec.seed, device, recorder)
        recorder.progress("Preparing the model", None)
        trained = classifier.train(spec.config, task, list(parts.labels[: parts.learnable]))
        train_seconds = recorder.seconds

        def scoring(stage: str, done: float | None) -> None:
            recorder.progress("Scoring the test split", ((done or 0) + (stage != "Tokenising")) / 2)

        answers = trained.classifier.predict_tokens(prepared.tokens("test", parts.test, scoring), scoring)
    scores = Scores(list(parts.labels), parts.test.labels, answers.probabilities.astype("float32"), answers.lengths)

    recorder.note("Saving", None)
    saved.save_model(run, trained.classifier)
    saved.save_scores(run, scores)
    notes = list(trained.notes)
    if scores.unlearnt:
        notes.append(f"Only the test split has {', '.join(map(repr, scores.unlearnt))}: those rows count as wrong.")
    tested = len(scores) > 0
    result = Result(
        labels=trained.classifier.labels,
        device=device,
        rows={"train": len(parts.train), "validation": len(task.validation), "test": len(parts.test)},
        train_seconds=round(train_seconds, 3),
        total_seconds=round(reading_seconds + recorder.seconds, 3),
        validation_accuracy=trained.validation_accuracy,
        test_accuracy=scores.accuracy if tested else None,
        macro_f1=scores.macro_f1 if tested else None,
        ece=scores.ece if tested else None,
        majority_baseline=scores.majority_baseline if tested else None,
        notes=notes,
    )
    recorder.note("Saving", 1.0)
    write_json(run.folder / "result.json", asdict(result))  # last: this file is what makes a run done
    (run.folder / saved.CHECKPOINT).unlink(missing_ok=True)
