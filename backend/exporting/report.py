"""What a colleague should know of some runs. It has no text of the data, unless that is asked for."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sentilab.backend.data.source import FLAG_JOINER
from sentilab.backend.errors import UserError
from sentilab.backend.evaluation.thresholds import Ranking
from sentilab.backend.exporting.charts import Curves, Intervals
from sentilab.backend.exporting.documents import Block, Code, Heading, Table
from sentilab.backend.models.settings import format_setting
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import origin, rows, saved
from sentilab.backend.runs.run import Run
from sentilab.backend.runs.shared_rows import Incomparable, shared_rows
from sentilab.backend.runs.thresholds import Rankings
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.wording import on_processes, percent, with_interval

WEAKEST, CURVE_POINTS, LONGEST_TEXT = 10, 150, 500
TIMED_BATCHES, TIMED_SECONDS = (16, 64, 256, 1024), 0.2


def report(runs: Sequence[Run], mistakes: int = 0, progress: Progress = silent) -> list[Block]:
    """`mistakes` is how many of each run's to quote."""
    tested = {run: saved.load_scores(run) for run in runs if run.finished().rows["test"]}
    blocks: list[Block] = [Heading(f"Text classifier{'s' * (len(runs) > 1)}: {', '.join(run.name for run in runs)}", 1)]
    if tested:
        blocks += _scores(tested, progress)
    for run in runs:
        blocks += [Heading(f"Run {run.name}"), *_about(run), *_labels(tested.get(run)), *_threshold(run)]
        blocks += _mistakes(run, tested[run], mistakes, progress) if mistakes and run in tested else []
        blocks += [Heading("To repeat it", 3), "In the folder that has the data:", Code(command(run))]
    return blocks


def model_card(run: Run, package: str, progress: Progress = silent) -> list[Block]:
    use = [
        f"import {package}",
        "",
        f"model = {package}.load()",
        'model.predict(["some text"])',
        'model.classify(["some text"])  # with confidence and accepted',
    ]
    return [
        Heading(package, 1),
        f"A text classifier, exported from the sentilab run {run.name}. "
        "It may hold words and phrases of its training texts.",
        Code("\n".join(use)),
        "To serve it over HTTP, install it with its extra serve, and run:",
        Code(f"python -m {package} --port 8000"),
        *report([run], progress=progress)[1:],
    ]


def command(run: Run) -> str:
    """With files by their names alone, since their folders are this computer's."""
    spec = run.spec
    if not spec.config.is_trainable:
        return shlex.join(["sentilab", "import", spec.source.name])
    reading = {name: value for name, value in vars(spec.source).items() if value not in (None, ()) and name != "data"}
    words = ["sentilab", "train", "DATA" if origin.keeps_data(run) else spec.source.name, "--model", spec.model]
    for name, value in {**reading, **spec.changes()}.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool) or (name, value) == ("label", ""):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            parts = value if name == "text" else value.split(FLAG_JOINER) if name == "label" else [_shown(value)]
            words += [word for part in parts for word in (f"--{flag}", part)]
    return shlex.join(words)


def _shown(value: object) -> str:
    text = format_setting(value)
    return Path(text).name if Path(text).is_absolute() else text


def _scores(tested: dict[Run, Scores], progress: Progress) -> Iterator[Block]:
    metric = " or ".join(dict.fromkeys(scores.headline[0] for scores in tested.values()))
    yield Heading("Scores on the test split")
    header = [
        "run",
        "model",
        "data",
        "rows",
        f"{metric} (95% interval)",
        "macro-F1",
        "calibration error",
        "training",
        "texts/s",
    ]
    yield Table(header, [_figures(run, scores, progress) for run, scores in tested.items()])
    yield from (f"{run.name}: {warning}" for run in tested for warning in run.finished().warnings)
    first, *others = tested
    if others:
        points = [
            (run.name, 100 * scores.headline[1], 100 * low, 100 * high)
            for run, scores in tested.items()
            for low, high in [scores.headline_interval]
        ]
        yield Intervals(f"Test {metric} in %, with 95% intervals", points)
        yield Table(
            ["run", f"points over {first.name} (95% interval)", "on rows", "verdict"],
            [_gap(run, first, progress) for run in others],
        )
    curves = {run.name: _coverage_curve(Ranking.of(scores)) for run, scores in tested.items()}
    yield Curves(
        "Precision in % of the most confident test answers", "share of the answers that is accepted, %", curves
    )


def _figures(run: Run, scores: Scores, progress: Progress) -> list[str]:
    result = run.finished()
    return [
        run.name,
        result.sweep_winner or run.spec.model,
        run.spec.source.name,
        f"{len(scores):,}",
        with_interval(scores.headline[1], scores.headline_interval),
        f"{scores.macro_f1:.3f}",
        f"{scores.ece:.3f}",
        f"{result.train_seconds:,.1f} s on {on_processes(result.device, result.processes)}",
        _speed(run, progress),
    ]


def _speed(run: Run, progress: Progress) -> str:
    """On this computer's CPU, in batches that grow until one takes a moment."""
    if not (texts := rows.some_test_texts(run, TIMED_BATCHES[-1], progress)):
        return "-"
    classifier = saved.load_model(run)
    classifier.predict(texts[:1])
    for count in TIMED_BATCHES:
        started = time.perf_counter()
        classifier.predict(texts[:count])
        if (seconds := time.perf_counter() - started) > TIMED_SECONDS:
            break
    return f"{len(texts[:count]) / seconds:,.0f}"


def _gap(run: Run, first: Run, progress: Progress) -> list[str]:
    try:
        ours, theirs = shared_rows(run, first, progress).scores
    except Incomparable:
        return [run.name, "-", "-", "they have no test rows and labels in common"]
    gap, low, high = (100 * x for x in ours.gap_to(theirs))
    verdict = "more than chance" if ours.compare(theirs).beyond_chance else "within chance"
    return [run.name, f"{gap:+.1f} ({low:+.1f} to {high:+.1f})", f"{len(ours):,}", verdict]


def _coverage_curve(ranking: Ranking) -> Sequence[tuple[float, float]]:
    outcomes = (ranking.outcome(ranking.value_at(cut)) for cut in ranking.spread_cuts(CURVE_POINTS))
    return [(100 * one.coverage, 100 * one.precision) for one in outcomes if one.precision is not None] or [(0, 0)]


def _about(run: Run) -> Iterator[Block]:
    result, known = run.finished(), origin.origin(run)
    sizes = ", ".join(f"{count:,} {name}" for name, count in result.rows.items())
    facts = {
        "data": run.spec.source.name,
        "rows": sizes,
        "labels": f"{len(result.labels):,}" + ", several a text" * result.several_labels,
    }
    facts |= {"fingerprint": known.fingerprint[:12]} if known else {}
    facts["trained"] = time.strftime("%Y-%m-%d", time.localtime(run.spec.created))
    settings = {name: value for name, value in origin.settings(run).items() if name != "data" and value is not None}
    facts["settings"] = ", ".join(f"{name}={_shown(value)}" for name, value in settings.items())
    yield Table(["about", ""], list(facts.items()))
    yield from (note for note in result.notes if note not in result.warnings and run.spec.config.is_trainable)
    if candidates := [
        candidate for candidate in result.leaderboard if candidate.interval and candidate.accuracy is not None
    ]:
        yield Heading("Cross-validation", 3)
        yield Table(
            ["candidate", f"{result.metric} (95% interval)", "points over the winner"],
            [
                [one.model + " (chosen)" * one.chosen, with_interval(one.accuracy, one.interval), one.gap_in_words()]
                for one in candidates
            ],
        )


def _labels(scores: Scores | None) -> Iterator[Block]:
    if scores:
        weakest = sorted((row for row in scores.per_label if row.rows), key=lambda row: (row.f1, -row.rows))[:WEAKEST]
        yield Heading("Labels, the weakest first", 3)
        yield Table(
            ["label", "test rows", "precision (95% interval)", "recall (95% interval)", "F1"],
            [
                [
                    s.label,
                    f"{s.rows:,}",
                    with_interval(s.precision, s.precision_interval),
                    with_interval(s.recall, s.recall_interval),
                    f"{s.f1:.3f}",
                ]
                for s in weakest
            ],
        )


def _threshold(run: Run) -> Iterator[Block]:
    yield Heading("Threshold", 3)
    if not (threshold := saved.load_threshold(run)):
        yield "None has been chosen, so every answer is accepted."
        return
    yield f"Answers are accepted from a confidence of {threshold.value:.4f}: {threshold.promise()}."
    with suppress(UserError):  # an imported run has no rows
        outcomes = Rankings.of(run, threshold.label).outcomes(threshold.value).items()
        yield Table(
            ["rows", "accepted", "precision (95% interval)", "recall"],
            [
                [
                    f"{o.rows:,} {name.replace('_', '-')}",
                    percent(o.coverage),
                    with_interval(o.precision, o.precision_interval),
                    percent(o.recall),
                ]
                for name, o in outcomes
            ],
        )


def _mistakes(run: Run, scores: Scores, count: int, progress: Progress) -> Iterator[Block]:
    tested = rows.test_rows(run, progress)
    quoted = [(row, text) for row in scores.mistakes()[:count].tolist() if (text := tested.text(row)) is not None]
    yield Heading("Mistakes, the most confident first", 3)
    yield Table(
        ["true", "predicted", "text"],
        [
            [
                ", ".join(scores.names(scores.truth[row])),
                ", ".join(scores.names(scores.predicted[row])),
                text[:LONGEST_TEXT],
            ]
            for row, text in quoted
        ],
    )
