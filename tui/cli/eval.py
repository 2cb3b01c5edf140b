from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from sentilab.backend.data.edits import Tally
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.wording import counted, listed, percent, with_interval
from sentilab.tui.cli.common import (
    data_options,
    device_option,
    json_option,
    parse_renames,
    run_argument,
    say,
    say_json,
    say_table,
)
from sentilab.tui.cli.output import FORMATS, guard_notes, output, output_options
from sentilab.tui.cli.reporter import Reporter

if TYPE_CHECKING:
    from sentilab.backend.targets.metrics import Scores

MOST_IN_MATRIX = 1000  # labels


@click.command(
    "eval",
    epilog="""\b
Examples:
  sentilab eval ngram-1 --mistakes mistakes.csv
  sentilab eval ngram-1 sentences.csv --map 0=neg --map 1=pos
  sentilab eval ngram-1 --against lstm-1
""",
)
@run_argument
@data_options(required=False)
@click.option(
    "--map", "renames", multiple=True, metavar="THEIRS=OURS", help="Take a label of DATA for one of the run's."
)
@click.option("--against", metavar="RUN", help="Compare with another run on the rows they share (McNemar's test).")
@click.option("--mistakes", type=click.Path(), help=f"Write the mistakes, the most confident first, to a {FORMATS}.")
@output_options
@device_option
@json_option
def command(
    run_name: str,
    source: Source | None,
    renames: tuple[str, ...],
    against: str | None,
    mistakes: str | None,
    force: bool,
    raw: bool,
    device: str,
    as_json: bool,
) -> None:
    """Score a run on its own test split, or on DATA: its test split if it has one, or else all of it.

    Rows of DATA that the run was trained on are left out.
    """
    from sentilab.backend.runs import evaluate, rows, saved, store
    from sentilab.backend.runs.mistakes import mistakes_table
    from sentilab.backend.runs.shared_rows import shared_rows

    mapping = parse_renames(renames)
    if renames and not source:
        raise UserError("--map renames the labels of DATA. Give that too.")
    runs = [store.find(name) for name in (run_name, against) if name is not None]
    run = runs[0]
    writing = output(mistakes, [source] if source else [], runs, force, raw) if mistakes is not None else nullcontext()
    with writing as writer, Reporter() as progress:
        if not source and run.finished().rows["test"] and evaluate.is_behind_the_journal(run, progress):
            source = run.spec.source
        if source:
            found = evaluate.evaluate(runs, source, mapping, progress, keep_columns=bool(mistakes), device=device)
            scores, which, overlap, notes = found.scores[0], found.which, found.overlap, found.notes
            compared: Sequence[Scores] = found.scores
            relabelled, tally = found.relabelling, edits.tally if (edits := found.rows.corpus.edits) else Tally()
        else:
            scores, which, notes = saved.load_scores(run), "its test split", []
            overlap = evaluate.test_overlap(run, progress)
            relabelled, tally = run.finished().relabelling, Tally(**run.finished().journal)
            notes = [cause.sentence() for cause in (tally, relabelled) if cause]
            if against:
                shared = shared_rows(run, runs[1], progress)
                compared, notes = shared.scores, notes + shared.notes
        if writer:
            scored = found.rows if source else rows.test_rows(run, progress, keep_columns=True)
            writer.write(mistakes_table(scores, scored))
            if scored.relabelled:
                changed = counted(scored.relabelled, "test row")
                notes = [*notes, f"The label of {changed} has changed since. To score against the new ones, give DATA."]
    if writer:
        gone = len(scores.mistakes()) - writer.rows
        remark = f" {gone:,} more are no longer in the data." if gone else ""
        for line in (f"Wrote {counted(writer.rows, 'mistake')} to {mistakes}.{remark}", *guard_notes(writer)):
            progress.say(line)

    if overlap and overlap.rows:
        notes = [overlap.sentence("scored row"), *notes]
    facts = {
        "run": run.name,
        "scored": which,
        "notes": notes,
        "overlap_rows": overlap and overlap.rows,
        "accuracy_without_overlap": overlap and overlap.accuracy_of_others,
        "journal": asdict(tally),
        "relabelling": relabelled and asdict(relabelled),
        **_facts(scores),
    }
    if against:
        facts["against"] = {"run": runs[1].name, **_contrast(*compared)}
    if as_json:
        say_json(facts)
    else:
        _say(facts)


def _contrast(ours: "Scores", theirs: "Scores") -> dict[str, Any]:
    gap = ours.compare(theirs)
    return {
        "rows": len(ours),
        "metric": ours.headline[0],
        "score": theirs.headline[1],
        "our_score": ours.headline[1],
        "accuracy": theirs.accuracy,
        "our_accuracy": ours.accuracy,
        "only_ours_right": len(gap.only_first),
        "only_theirs_right": len(gap.only_second),
        "p_value": gap.p_value,
        "beyond_chance": gap.beyond_chance,
    }


def _facts(scores: "Scores") -> dict[str, Any]:
    names = ("accuracy", "interval", "majority_baseline", "precision_at_1", "micro_f1", "macro_f1", "ece", "labels")
    tables = {
        name: [asdict(row) for row in getattr(scores, name)] for name in ("per_label", "reliability", "by_length")
    }
    return {
        "rows": len(scores),
        **{n: getattr(scores, n) for n in names},
        "several_labels": scores.truth.ndim > 1,
        "unlearnt": scores.unknown_labels,
        **tables,
        "confusion": _matrix(scores),
        "confusions": [[*pair, scores.confusion[pair]] for pair in scores.confusions()],
    }


def _matrix(scores: "Scores") -> list[list[int]] | None:
    codes = range(len(scores.labels))
    return [[scores.confusion[a, b] for b in codes] for a in codes] if len(codes) <= MOST_IN_MATRIX else None


def _say(facts: dict[str, Any]) -> None:
    low, high = (percent(bound, 2) for bound in facts["interval"])
    say(f"Run {facts['run']} on {facts['scored']}: {counted(facts['rows'], 'row')}")
    say("".join(f"{note}\n" for note in facts["notes"]))
    summary = [
        ("Accuracy", f"{percent(facts['accuracy'], 2)} (95% interval: {low} to {high})"),
        ("Majority baseline", percent(facts["majority_baseline"], 2)),
        ("Macro-F1", percent(facts["macro_f1"], 2)),
        ("Calibration error", f"{facts['ece']:.4f}"),
    ]
    if facts["several_labels"]:
        figures = [("Micro-F1", percent(facts["micro_f1"], 2)), ("Precision at 1", percent(facts["precision_at_1"], 2))]
        summary[:2] = [*figures, ("All labels right", summary[0][1])]
    say_table(summary, "<<")
    say()
    rows = (
        (
            row["label"],
            *(with_interval(row[n], row[f"{n}_interval"]) for n in ("precision", "recall")),
            percent(row["f1"]),
            f"{row['rows']:,}",
        )
        for row in facts["per_label"]
    )
    say_table([("label", "precision (95% interval)", "recall (95% interval)", "f1", "rows"), *rows], "<>>>>")
    if facts["unlearnt"]:
        unknown = listed(facts["unlearnt"], 20)
        say(f"\nThe run does not know {unknown}: those rows count as wrong. --map can rename them.")
    if other := facts.get("against"):
        better = "better" if facts["several_labels"] else "right"
        verdict = "more than chance" if other["beyond_chance"] else "within chance"
        say(
            f"\nOn the same {counted(other['rows'], 'row')}, {facts['run']} scores {percent(other['our_score'], 2)} "
            f"and {other['run']} {percent(other['score'], 2)}.\n{other['run']} alone is {better} on "
            f"{counted(other['only_theirs_right'], 'row')}, and {facts['run']} alone on {other['only_ours_right']:,}: "
            f"{verdict} (McNemar, p = {other['p_value']:.2g})."
        )
