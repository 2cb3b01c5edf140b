"""A finished run against labelled rows: its own test split, or any other data."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from backend.analysis.metrics import Scores
from backend.compiled import announcing_compilation
from backend.data import arrays, export
from backend.data.corpus import Split
from backend.data.errors import listed
from backend.data.labels import label_key
from backend.data.load import load
from backend.data.source import Source
from backend.data.splits import partition
from backend.errors import UserError
from backend.progress import Progress, silent
from backend.runs import origin, saved
from backend.runs.run import Run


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
    run: Run, source: Source, renames: dict[str, str] | None = None, progress: Progress = silent
) -> tuple[Scores, Split, str]:
    """The scores on other data, its rows, and which those are. `renames` maps its labels to the model's."""
    classifier, corpus = saved.load_model(run), load(source, progress, single_label_ok=True, unlabelled=False)
    known = origin.origin(run)
    if known and known.fingerprint == corpus.fingerprint():  # never score a model on the rows that it learnt from
        parts = partition(corpus, 0.0, run.spec.seed)
        rows, names, which = parts.test, parts.labels, "the test split"
    elif "test" in corpus.splits:
        rows, names, which = corpus.splits["test"], corpus.labels, "the test split"
    else:
        labelled = (split for name, split in corpus.splits.items() if name != "unlabelled")
        rows, names, which = sum(labelled, Split.empty()), corpus.labels, "all labelled rows"
    if not len(rows):
        raise UserError(f"{corpus.name} has no rows to score. Give data that the run was not trained on.")
    labels, codes = _match(classifier.labels, names, renames or {})
    truth = codes[rows.labels]
    if not renames and _named_otherwise(truth, len(classifier.labels)):
        strange = [labels[code] for code in np.flatnonzero(np.bincount(truth)) if code >= len(classifier.labels)]
        raise UserError(
            f"The labels of {corpus.name} include {listed(strange)}, but run '{run.name}' answers "
            f"{listed(classifier.labels)}. Say which is which, as in: --map '{strange[0]}={classifier.labels[0]}'"
        )
    with announcing_compilation(progress):
        answers = classifier.predict(rows.texts, progress)
    scores = Scores(labels, truth, answers.probabilities.astype(np.float32), answers.lengths)
    return scores, rows, f"{which} of {corpus.name}"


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
