from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from backend.data.errors import counted
from backend.data.source import Source
from backend.errors import UserError
from tui.cli.common import data_options, json_option, run_argument, say, say_json, say_table
from tui.cli.reporter import Reporter
from tui.plain import percent

if TYPE_CHECKING:
    from backend.analysis.metrics import Scores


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
@click.option("--against", metavar="RUN", help="Compare with another run on the same rows (McNemar's test).")
@click.option("--mistakes", type=click.Path(), help="Write the mistakes here, the most confident first.")
@json_option
def command(
    run_name: str,
    source: Source | None,
    renames: tuple[str, ...],
    against: str | None,
    mistakes: str | None,
    as_json: bool,
) -> None:
    """Score a run on its own test split, or on DATA: its test split if it has one, or else all of it.

    Rows of DATA that the run was trained on are left out.
    """
    from backend.data.export import refuse_overwriting
    from backend.runs import evaluate, saved, store

    if wrong := [pair for pair in renames if "=" not in pair]:
        raise UserError(f"--map takes THEIRS=OURS, such as 0=neg, not '{wrong[0]}'.")
    if renames and not source:
        raise UserError("--map renames the labels of DATA. Give that too.")
    mapping = dict(pair.rsplit("=", 1) for pair in renames)
    run, other = store.find(run_name), store.find(against) if against else None
    if mistakes:
        refuse_overwriting(mistakes, run.spec.source, *filter(None, [source]))
    notes: list[str] = []
    with Reporter() as progress:
        if source:
            found = evaluate.evaluate([run, other] if other else [run], source, mapping, progress)
            scores, which, theirs, notes = found.scores[0], found.which, other and found.scores[1], found.notes
        else:
            scores, which, theirs = saved.load_scores(run), "its test split", other and saved.load_scores(other)
            if other and not evaluate.same_test_rows(run, other):
                raise UserError(
                    f"'{run.name}' and '{other.name}' were tested on different data. Give DATA to score both on."
                )
        if mistakes:
            count = evaluate.export_mistakes(
                scores, found.rows if source else evaluate.test_rows(run, progress), mistakes
            )
    if mistakes:
        progress.say(f"Wrote {counted(count, 'mistake')} to {mistakes}.")
    facts = {"run": run.name, "scored": which, "notes": notes, **_facts(scores)}
    if other and theirs:
        gap = scores.compare(theirs)
        counts = {"only_ours_right": len(gap.only_first), "only_theirs_right": len(gap.only_second)}
        facts["against"] = {
            "run": other.name,
            "accuracy": theirs.accuracy,
            **counts,
            "p_value": gap.p_value,
            "beyond_chance": gap.beyond_chance,
        }
    if as_json:
        say_json(facts)
    else:
        _say(facts)


def _facts(scores: "Scores") -> dict[str, Any]:
    names = ("accuracy", "interval", "majority_baseline", "macro_f1", "ece", "unlearnt", "labels")
    tables = {
        name: [asdict(row) for row in getattr(scores, name)] for name in ("per_label", "reliability", "by_length")
    }
    return {
        "rows": len(scores),
        **{n: getattr(scores, n) for n in names},
        **tables,
        "confusion": scores.confusion.tolist(),
    }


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
    say_table(summary, "<<")
    say()
    columns = ("precision", "recall", "f1")
    rows = ((row["label"], *(percent(row[name]) for name in columns), f"{row['rows']:,}") for row in facts["per_label"])
    say_table([("label", *columns, "rows"), *rows], "<>>>>")
    if facts["unlearnt"]:
        say(f"\nThe run never learnt {', '.join(facts['unlearnt'])}: those rows count as wrong. --map can rename them.")
    if other := facts.get("against"):
        verdict = "more than chance" if other["beyond_chance"] else "within chance"
        say(
            f"\n{other['run']} scores {percent(other['accuracy'], 2)}. It alone is right on "
            f"{other['only_theirs_right']:,} rows, and {facts['run']} alone on {other['only_ours_right']:,}: "
            f"{verdict} (McNemar, p = {other['p_value']:.2g})."
        )
