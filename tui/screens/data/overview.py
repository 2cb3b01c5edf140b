"""The top of the Data screen: splits and columns, label balance, lengths."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from sentilab.backend.wording import counted, percent
from sentilab.tui.widgets.bars import Bar, Bars
from sentilab.tui.widgets.chart import Chart, Series
from sentilab.tui.widgets.facts import Facts
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.text import key_hints, safe
from sentilab.tui.widgets.themes import series_colour

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus
    from sentilab.backend.data.health import Health, Histogram


SHORT_LABEL = 8  # characters


def label_bars(health: "Health | None", split: str) -> list[Bar]:
    """A bar per label, in the corpus's order. The longest is full."""
    counts = health.counts.get(split, {}) if health else {}
    total, most = health.rows[split] if health else 0, max([1, *counts.values()])
    return [
        Bar(label, count / most, f"{count:,} {percent(count / total, 0):>4}", series_colour(position))
        for position, (label, count) in enumerate(counts.items())
    ]


def often_with(health: "Health") -> dict[str, str]:
    """For each label, those that share the most rows with it."""
    partners: dict[str, list[str]] = {}
    for first, second, count in health.pairs:
        for label, other in ((first, second), (second, first)):
            partners.setdefault(label, []).append(f"{other} {count:,}")
    return {label: ", ".join(others[:3]) for label, others in partners.items()}


class Overview(Horizontal):
    DEFAULT_CSS = """
    Overview > .panel { width: 1fr; height: 1fr; }
    Overview Bars { height: 1fr; }
    """

    def compose(self) -> ComposeResult:
        yield Panel("Splits", Facts(), id="facts")
        yield Panel("Labels", Bars(), id="labels")
        yield Chart("Length", x_label="characters", empty="Measuring…")

    def show(self, corpus: "Corpus", health: "Health | None", split: str) -> None:
        rows = [
            (safe(f"▸ {name}", "bold") if name == split else f"  {name}", f"{len(rows):,}")
            for name, rows in corpus.splits.items()
        ]
        columns = [("text from", " + ".join(corpus.text_columns)), ("label from", corpus.label_column or "-")]
        if corpus.group_column:
            columns.append(("grouped by", corpus.group_column))
        gap = [("", "")] if len(rows) + len(columns) < 6 else []
        self.query_one(Facts).show([*rows, *gap, *columns])
        count = len(health.findings) if health else 0
        verdict = key_hints(("h", counted(count, "finding") if count else "healthy")) if health else ""
        self.query_one("#facts", Panel).retitle("Splits", verdict)

        bars = label_bars(health, split)
        self.set_class(any(len(label) > SHORT_LABEL for label in corpus.labels), "-long-labels")
        self.query_one(Bars).show(sorted(bars, key=lambda bar: -bar.fraction) if len(bars) > 6 else bars)
        remark: str | Content = (
            "this split has none" if split == "unlabelled" else "unbalanced" if health and health.unbalanced else ""
        )
        remark = key_hints(("l", "which go together")) if health and health.pairs else remark
        hint = remark if corpus.labels else key_hints(("7", "labels the texts"))
        self.query_one("#labels", Panel).retitle(counted(len(corpus.labels), "label"), hint)

    def show_lengths(self, histogram: "Histogram | None") -> None:
        chart = self.query_one(Chart)
        chart.retitle(f"Length · median {histogram.median:,.0f}" if histogram else "Length")
        if histogram is None:
            chart.clear()
            return
        edges, counts = histogram.edges.tolist(), histogram.counts.tolist()
        outline = [(edge, count) for at, count in enumerate(counts) for edge in edges[at : at + 2]]
        chart.show([Series("", outline, filled=True)])
