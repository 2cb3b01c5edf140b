"""`sentilab cells`: the from-scratch cells against torch's."""

import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from textwrap import fill
from typing import Any

import click

from sentilab.backend.cells.case import NO_MISTAKE, SETTINGS, Case
from sentilab.backend.cells.catalog import KINDS, MISTAKES
from sentilab.backend.cells.curve import explanation, figures, warnings
from sentilab.backend.cells.flow import curves_of
from sentilab.backend.cells.report import CheckReport, TensorComparison, worst
from sentilab.tui.cli.common import DEVICES, Command, json_option, say, say_json, say_table
from sentilab.tui.cli.reporter import Reporter

SHOWN = 4  # values of a tensor on a line


def _case_options(command: Command) -> Command:
    for name, setting in reversed(SETTINGS.items()):
        default = "all" if name == "cell" else getattr(Case, name)
        help = f"{setting.help} One of: {', '.join(setting.choices)}." if setting.choices else setting.help
        limits = "" if setting.choices else f"; {setting.expects()}"
        metavar = "NAME" if setting.choices else "N"
        command = click.option(f"--{name}", metavar=metavar, help=f"{help}  [default: {default}{limits}]")(command)
    return command


@click.command(
    "cells",
    epilog="""\b
FILE defines one or more of these, for one step on vectors, with torch's weights:
  def rnn_cell(x, h, w_ih, w_hh, b_ih, b_hh): return h
  def gru_cell(x, h, w_ih, w_hh, b_ih, b_hh): return h         rows: r, z, n
  def lstm_cell(x, h, c, w_ih, w_hh, b_ih, b_hh): return h, c  rows: i, f, g, o

\b
Examples:
  sentilab cells --cell lstm --trace
  sentilab cells --mistake swapped-gates
  sentilab cells my_cell.py
""",
)
@click.argument("file", required=False, type=click.Path(readable=False))
@_case_options
@click.option("--device", default="cpu", show_default=True, help=f"{DEVICES}.")
@click.option("--trace", is_flag=True, help="Show every step's gates and states, and every gradient.")
@click.option("--flow", is_flag=True, help="Also show gradient size against steps back in time, for untrained weights.")
@click.option(
    "--run",
    "names",
    metavar="RUN",
    multiple=True,
    help="Show that for a trained run; it is flat if the run pools over time. Repeat to compare.",
)
@json_option
def command(
    file: str | None,
    device: str,
    trace: bool,
    flow: bool,
    names: tuple[str, ...],
    as_json: bool,
    **settings: str | None,
) -> None:
    """Check from-scratch RNN, LSTM and GRU cells against torch's.

    With FILE, check the cells in that Python file instead. The exit status is 1 if a check fails.
    """
    from sentilab.backend.devices import choose
    from sentilab.backend.runs.store import find

    runs = [find(name) for name in names]
    changes = {name: value for name, value in settings.items() if value is not None}
    cases = [replace(case, device=choose(device).id) for case in _cases(changes)]
    with Reporter() as progress:
        if file is None:
            from sentilab.backend.cells.check import check

            reports, printed = [check(case, progress) for case in cases], ""
        else:
            from sentilab.backend.cells.user_process import check_file

            reports, printed = check_file(file, cases, progress)
        curves = curves_of(runs, cases[0].seed, progress) if flow or runs else []

    passed = all(report.passed for report in reports)
    if printed:
        say(f"Your file printed:\n{printed}\n", err=True)
    if as_json:
        say_json({"passed": passed, "checks": list(map(_as_json, reports)), "flow": list(map(asdict, curves))})
    else:
        say(f"{file or 'From-scratch cells'} against torch: {cases[0].summary()}")
        if cases[0].mistake != NO_MISTAKE:
            say(f"Planted {cases[0].mistake}: {MISTAKES[cases[0].mistake].lesson}")
        for report in reports:
            _say_report(report, trace)
        if curves:
            say("\nGradient size against steps back in time, with the largest as 1")
            table = figures(curves)
            say_table(table, "<" + ">" * (len(table[0]) - 1))
            for paragraph in (explanation(curves), *warnings(curves)):
                say(fill(paragraph, 80))
            if not runs or any("pooled" in curve.caveats for curve in curves):
                say("To train an RNN and an LSTM that must remember, press 4 and then p in the app.")
    if not passed:
        raise SystemExit(1)


def _cases(changes: dict[str, str]) -> list[Case]:
    """The chosen cell, or else all that can have the chosen mistake."""
    case = Case().changed(changes)
    if "cell" in changes:
        return [case]
    return [replace(case, cell=cell) for cell in (MISTAKES[case.mistake].cells if case.mistake in MISTAKES else KINDS)]


def _say_report(report: CheckReport, trace: bool) -> None:
    say(f"\n{report.case.cell.upper()}  {'PASS' if report.passed else 'FAIL'}  {report.verdict()}")
    for hint in report.hints:
        say(f"  {hint}")
    if trace:
        for name in KINDS[report.case.cell].quantities:
            say(f"  {KINDS[report.case.cell].equation(name)}")
        for number, step in enumerate(report.steps, 1):
            _say_values(f"step {number}, x = {_numbers(step.x, report.case.inputs, 'g')}", step.values)
        _say_values("results", report.results)
        _say_values("gradients", report.gradients)
        for layout, comparisons in report.batching.items():
            _say_values(f"{layout} batch, padded against packed", comparisons)
        return
    rows = [(f"  {title}", len(group), *_outcome(worst(group))) for title, group in report.groups().items()]
    say_table([("", "tensors", "difference", "limit", ""), *rows], "<>>><")
    if failure := report.first_failure:
        _say_values(f"{failure.where}:", [failure])


def _say_values(title: str, comparisons: Iterable[TensorComparison]) -> None:
    say(f"\n  {title}")
    rows: list[tuple[object, ...]] = []
    for comparison in comparisons:
        sides = zip(comparison.ours, comparison.torch, strict=True)
        first, *rest = ([_numbers(row, comparison.shape[-1]) for row in pair] for pair in sides)
        if comparison.rows > len(comparison.ours):
            rest.append(["…", "…"])
        rows.append((f"    {comparison.name}", list(comparison.shape), *first, *_outcome(comparison)))
        rows += [("", "", *pair, "", "", "") for pair in rest]
    say_table([("", "shape", "from scratch", "torch", "difference", "limit", ""), *rows], "<<<<>><")


def _numbers(values: list[float], size: int, style: str = "+.4f") -> str:
    return " ".join(format(value, style) for value in values[:SHOWN]) + (" …" if size > SHOWN else "")


def _outcome(comparison: TensorComparison) -> tuple[str, str, str]:
    return f"{comparison.difference:.1e}", f"{comparison.tolerance:.1e}", "ok" if comparison.passed else "FAIL"


def _as_json(report: CheckReport) -> dict[str, Any]:
    def measured(comparison: TensorComparison) -> dict[str, Any]:
        difference = comparison.difference if math.isfinite(comparison.difference) else None
        return {"where": comparison.where, "difference": difference, "tolerance": comparison.tolerance}

    return {
        **asdict(report.case),
        "passed": report.passed,
        "first_failure": measured(report.first_failure) if report.first_failure else None,
        "hints": report.hints,
        "worst": {title: measured(worst(group)) for title, group in report.groups().items()},
    }
