from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from sentilab.backend.models.settings import format_setting
from sentilab.backend.wording import percent
from sentilab.tui.cli.common import json_option, say, say_json, say_table
from sentilab.tui.plain import duration

if TYPE_CHECKING:
    from sentilab.backend.runs.run import Run


@click.command("runs", epilog="\b\nExample:\n  sentilab runs --json")
@json_option
def command(as_json: bool) -> None:
    """List the runs, newest first."""
    from sentilab.backend.runs import store

    runs = [_describe(run) for run in store.all_runs()]
    if as_json:
        say_json(runs)
    elif not runs:
        say("There are no runs yet. Make one with: sentilab train demo")
    else:
        rows = (
            (
                r["run"],
                r["status"],
                _model(r),
                r.get("data", "-"),
                r.get("label_column") or "-",
                f"F1 {percent(r['micro_f1'], 2)}" if r.get("micro_f1") else percent(r.get("test_accuracy"), 2),
                "-" if r.get("macro_f1") is None else f"{r['macro_f1']:.3f}",
                duration(r.get("train_seconds")),
            )
            for r in runs
        )
        say_table([("run", "status", "model", "data", "label", "accuracy", "macro-F1", "training"), *rows], "<<<<<>>>")
        for run in runs:
            if remark := run["message"] or run.get("warning"):
                say(f"{run['run']}: {remark}")


def _describe(run: "Run") -> dict[str, Any]:
    from sentilab.backend.runs.origin import label_column

    state = run.state()
    facts = {"run": run.name, "folder": str(run.folder), **asdict(state)}
    if state.status != "damaged":
        result = run.result()
        facts |= {"model": run.spec.model, "data": run.spec.source.name, "created": run.spec.created}
        facts |= {
            "changes": run.spec.changes(),
            "label_column": label_column(run),
            **(result.figures() if result else {}),
        }
        if result and result.warnings:
            facts["warning"] = " ".join(result.warnings)
    return facts


def _model(facts: dict[str, Any]) -> str:
    changes = facts.get("changes", {})
    if "grid" in changes and "candidates" in facts:
        return f"{facts['winner']}, best of {len(facts['candidates'])}"
    return " ".join(
        [
            facts.get("model", "-"),
            *(f"{name}={format_setting(value).rpartition('/')[2]}" for name, value in changes.items()),
        ]
    )
