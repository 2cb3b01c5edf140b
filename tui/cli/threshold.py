from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from sentilab.backend.errors import UserError
from sentilab.backend.wording import percent, with_interval
from sentilab.tui.cli.common import json_option, run_argument, say, say_json, say_table

if TYPE_CHECKING:
    from sentilab.backend.evaluation.thresholds import Outcome


@click.command(
    "threshold",
    epilog="""\b
Examples:
  sentilab threshold ngram-1 --precision 0.95
  sentilab threshold ngram-1 --precision 0.99 --label spam""",
)
@run_argument
@click.option("--precision", type=float, metavar="P", help="The share of accepted answers that must be right.")
@click.option("--recall", type=float, metavar="R", help="The share of the true labels that must be found and accepted.")
@click.option("--label", metavar="NAME", help="Flag this label, and accept only those flags.")
@click.option("--confidence", type=float, default=0.95, show_default=True, help="That the promise holds.")
@click.option("--clear", is_flag=True, help="Remove the threshold, so that every answer is accepted.")
@json_option
def command(
    run_name: str,
    precision: float | None,
    recall: float | None,
    label: str | None,
    confidence: float,
    clear: bool,
    as_json: bool,
) -> None:
    """Choose the confidence from which a run's answers are accepted, and keep it with the run.

    It is chosen on held-out rows, and the test split only reports. Without a goal, this shows the present one.
    """
    from sentilab.backend.runs import saved, store, thresholds

    run = store.find(run_name)
    goals = (precision is not None) + (recall is not None)
    if goals + clear > 1 or (label is not None and not goals):
        raise UserError("Give one of --precision, --recall and --clear. --label goes with the first two.")
    if goals:
        thresholds.choose(run, precision, recall, label, confidence)
    elif clear:
        thresholds.keep(run, None)
    if not (kept := saved.load_threshold(run)):
        say_json({"run": run.name, "threshold": None}) if as_json else say(
            f"Run {run.name} has no threshold. Choose one with --precision or --recall."
        )
        return
    outcomes = thresholds.Rankings.of(run, kept.label).outcomes(kept.value)
    if as_json:
        promise = {"label": kept.label, "measure": kept.measure, "goal": kept.goal, "confidence": kept.level}
        figures = {name: asdict(outcome) for name, outcome in outcomes.items()}
        say_json(
            {"run": run.name, "threshold": kept.value, "coverage": outcomes["held_out"].coverage, **promise, **figures}
        )
        return
    say(f"Run {run.name} accepts from a confidence of {kept.value:.4f}: {kept.promise()}.")
    say("" if kept.label is None else "Answers with another label are never accepted.\n")
    say_table(
        [("rows", "accepted", "precision (95% interval)", "recall"), *map(_row, outcomes, outcomes.values())], "<>>>"
    )


def _row(name: str, outcome: "Outcome") -> tuple[str, ...]:
    precision = with_interval(outcome.precision, outcome.precision_interval)
    return f"{outcome.rows:,} {name.replace('_', '-')}", percent(outcome.coverage), precision, percent(outcome.recall)
