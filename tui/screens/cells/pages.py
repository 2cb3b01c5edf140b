"""A cell check, a page at a time: each step, then the results, the gradients and the batching."""

from collections.abc import Iterator
from textwrap import wrap
from typing import NamedTuple

from textual.content import Content
from textual.geometry import Region
from textual.widget import Widget

from sentilab.backend.cells.catalog import KINDS
from sentilab.backend.cells.report import CORNER, CheckReport, TensorComparison, worst
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.tabs import clickable
from sentilab.tui.widgets.text import fit, muted, safe

TITLES = {
    "results": "All outputs and the final states",
    "gradients": "Gradients of a weighted sum of the results",
    "batching": "Padded batches against torch's packed ones",
}
NUMBER, OUTCOME, INDENT = 8, 9, 1  # columns


class ReportPage(NamedTuple):
    group: str  # a key of `CheckReport.groups`
    comparisons: list[TensorComparison]


def report_pages(report: CheckReport) -> list[ReportPage]:
    others = (ReportPage(*group) for group in report.groups().items() if group[0] != "steps")
    return [*(ReportPage("steps", step.values) for step in report.steps), *others]


def outcome(comparisons: list[TensorComparison]) -> Content:
    """The largest difference, and a tick or a cross."""
    bad = worst(comparisons)
    figure = f"{bad.difference:.1e}" if bad.difference else "0"
    if bad.passed:
        return Content.assemble(muted(figure), (" ✓", "$success"))
    return safe(f"{figure} ✗", "bold $error")


def numbers(values: list[float], size: int, most: int, wrong: list[bool] | None = None) -> Content:
    """The first `most` of `size` values. The wrong ones are underlined."""
    marks = wrong or [False] * len(values)
    shown = [
        safe(f"{value:+.4f}" if abs(value) < 9.9999 else f"{value:+7.{2 if abs(value) < 999 else 0}f}", style)
        for value, style in zip(values[:most], ("underline $error" if mark else "" for mark in marks), strict=False)
    ]
    return Content(" ").join(shown) + muted("…" if size > len(shown) else "")


def inputs(report: CheckReport, step: int, most: int) -> Content:
    x = report.steps[step].x
    if report.case.uses_teaching_input:
        return safe(f"({', '.join(f'{value:g}' for value in x)})")
    return numbers(x, report.case.inputs, most)


def overview(report: CheckReport, at: int) -> Content:
    """Each group's outcome, as tabs that lead to its first page."""
    groups = [page.group for page in report_pages(report)]
    tabs = []
    for group, comparisons in report.groups().items():
        name = safe(f" {group} ", "bold reverse" if group == groups[at] else "")
        mark = safe("✓", "$success") if worst(comparisons).passed else safe("✗", "bold $error")
        tabs.append(clickable(name + " " + mark, f"screen.show({groups.index(group)})"))
    return Content("  ").join(tabs)


class ComparisonTable(Lines):
    """Our numbers beside torch's."""

    report: CheckReport | None = None
    at = 0
    from_file = False  # whether the cell is a user's

    def show(self, report: CheckReport, at: int, from_file: bool) -> None:
        self.report, self.at, self.from_file = report, at, from_file
        self.redraw()

    def reveal_failure(self) -> None:
        failing = [y for y, line in enumerate(self.lines) if line.plain.endswith("✗")]
        if failing and isinstance(self.parent, Widget):
            self.parent.scroll_to_region(Region(0, failing[0], 1, 1), animate=False)

    def draw(self, width: int, height: int) -> list[Content]:
        if (report := self.report) is None:
            return []
        page = report_pages(report)[self.at]
        if page.group == "batching":
            return list(_batching(report, width))
        room = (width - INDENT - OUTCOME - 1) // (2 * NUMBER)
        most = max(1, min(room, CORNER[1], max(value.shape[-1] for value in page.comparisons)))
        gap = [Content()] if self.screen.has_class("-roomy") and page.group != "gradients" else []

        def row(ours: Content, theirs: Content, end: Content) -> Content:
            side = max(most * NUMBER + (3 if most < room else 0), 14) + 1
            left = Content.assemble(" " * INDENT, fit(ours, side), theirs)
            return fit(left, width - end.cell_length - 1) + " " + end

        titles = ("your cell" if self.from_file else "from scratch", "torch", "difference")
        lines = [row(*(safe(title, "bold $text-muted") for title in titles))]
        if page.group == "steps":
            kind = KINDS[report.case.cell]
            state = "the state starts at zero" if self.at == 0 else f"{' and '.join(kind.states)} from step {self.at}"
            lines[:0] = [_headed(Content("x  = ") + inputs(report, self.at, most), f"input; {state}", width)]
        shown = CORNER[0] if page.group == "results" else 1
        for value in page.comparisons:
            if page.group == "steps":
                quantity = kind.quantities[value.name]
                note = f"{quantity.role}: {quantity.purpose}"
                lines.append(_headed(safe(kind.equation(value.name), "$primary"), note, width))
            else:
                first_rows = "first row" if shown == 1 else f"first {shown} rows"
                note = f"{first_rows} of {value.rows}" if value.rows > shown else ""
                lines.append(_headed(safe(value.name, "$primary") + muted(f"  {list(value.shape)}"), note, width))
            for n, (ours, theirs) in enumerate(zip(value.ours[:shown], value.torch, strict=False)):
                wrong = [not abs(a - b) <= value.tolerance for a, b in zip(ours, theirs, strict=True)]
                sides = numbers(ours, value.shape[-1], most, wrong), numbers(theirs, value.shape[-1], most)
                lines.append(row(*sides, Content() if n else outcome([value])))
            lines += gap
        return lines[:-1] if gap else lines


def _headed(left: Content, note: str, width: int) -> Content:
    return left + fit(muted(note), width - left.cell_length, right=True)


def _batching(report: CheckReport, width: int) -> Iterator[Content]:
    case = report.case
    about = (
        "Training pads a batch's texts to one length, which is far faster than packing them. "
        "Here the padding is noise, and must not reach any result or gradient."
    )
    yield from map(muted, wrap(about, width))
    yield Content()
    length = min(3 * case.steps, width - 24)
    for number, real in enumerate(case.lengths, 1):
        filled = max(1, round(length * real / case.steps))
        bar = Content.assemble(("■" * filled, "$primary"), muted("·" * (length - filled)))
        yield Content.assemble(f"text {number}  ", bar, muted(f"  {real} of {case.steps} steps"))
    yield Content()
    column = (width - 16) // 4
    names = [comparison.name for comparison in next(iter(report.batching.values()))]
    yield (fit("difference", 16) + Content().join(fit(name, column, True) for name in names)).stylize(
        "bold $text-muted"
    )
    for layout, comparisons in report.batching.items():
        yield fit(layout, 16) + Content().join(fit(outcome([each]), column, True) for each in comparisons)
