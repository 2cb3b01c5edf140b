"""The n-grams that tell each label from the others."""

from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from sentilab.backend.errors import describe
from sentilab.backend.progress import Cancelled, Progress
from sentilab.tui.screens.vocab.concordance import Concordance
from sentilab.tui.screens.vocab.view import VocabView
from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import muted, safe
from sentilab.tui.widgets.themes import series_colour

if TYPE_CHECKING:
    from sentilab.backend.analysis.vocabulary import Study, Telling

COUNTING = "Counting n-grams"
MOST = 100  # n-grams in a list
FEW_LABELS = 6  # their list takes only the lines that it needs
LENGTHS = ("1 to 3 tokens", "single tokens", "pairs", "triples")  # by `length`; 0 is any
LESSON = (
    "The ratio is log(p / q), with p an n-gram's share of the counts in this label and q in the others, each count "
    "plus 1. At 3, it is 20 times as common here."
)


class NgramsView(VocabView):
    DEFAULT_CSS = """
    NgramsView > #sides { layout: horizontal; }
    NgramsView #choices { width: 2fr; max-width: 78; }
    NgramsView Concordance { width: 3fr; }
    """
    TITLE = KEYS_TITLE = "N-grams"
    BINDINGS = [
        Binding("l", "label(1)", "Label", tooltip="Go to the next label; / finds one by name"),
        Binding("L", "label(-1)", "Previous label", tooltip="Go to the label before", show=False),
        Binding("g", "length", "Length", tooltip="List only single tokens, pairs or triples"),
    ]
    length = 0
    _by_label: "dict[str, list[Telling]]" = {}
    _labels: list[str] = []  # those that match the search
    _ngrams: "list[Telling]" = []
    _empty = ""

    def compose(self) -> ComposeResult:
        with Container(id="sides"):
            with Container(id="choices"):
                with Panel("Labels", id="labels").add_class("list"):
                    yield TextBox(placeholder="/ to search", classes="search")
                    yield RowList([Column("Label"), Column("Texts", 7, True)], empty="No label matches.", id="names")
                yield Panel("Most telling", RowList(id="ngrams", classes="home"), id="telling").add_class("list")
            yield Concordance(self.page, "n-gram")
        yield Static(safe(LESSON), classes="lesson")

    def fill(self, study: "Study") -> None:
        def count(progress: Progress) -> "dict[str, list[Telling]]":
            from sentilab.backend.analysis.vocabulary import telling

            return telling(study, len(LENGTHS) - 1, MOST, progress)

        self._empty = "Counting…"
        self.set_class(len(study.labels) <= FEW_LABELS, "-few-labels")
        self._search()
        self.page.work(COUNTING, count, self._counted, self._failed, serial=True)

    def clear(self) -> None:
        super().clear()
        self.page.drop_work(COUNTING)
        self._by_label, self._ngrams = {}, []

    def action_label(self, by: int) -> None:
        names = self.query_one("#names", RowList)
        names.action_jump(names.cursor + by)

    def action_length(self) -> None:
        self.length = (self.length + 1) % len(LENGTHS)
        self._list()

    def _counted(self, by_label: "dict[str, list[Telling]]") -> None:
        self._by_label = by_label
        self._empty = "None stands out in two texts or more."
        self._list()

    def _failed(self, error: Exception) -> None:
        self._empty = "Cancelled. n counts again." if isinstance(error, Cancelled) else describe(error)
        self._list()
        self.study = None  # so that it is filled anew
        self.page.show_error(error)

    @on(TextBox.Changed)
    def _search(self) -> None:
        if not (study := self.study):
            return
        query, names = self.query_one(TextBox).value.strip().casefold(), self.query_one("#names", RowList)
        before = self._label
        self._labels = labels = [label for label in study.labels if query in label.casefold()]

        def row(index: int) -> TableRow:
            label = labels[index]
            return safe(label, series_colour(study.corpus.labels.index(label))), f"{study.labels[label]:,}"

        names.show(len(labels), row, labels.index(before) if before in labels else 0)
        total = len(study.labels)
        count = f"{len(labels):,} of {total:,}" if len(labels) < total else f"{total:,}"
        self.query_one("#labels", Panel).retitle("Labels", count)
        self._list()

    @property
    def _label(self) -> str | None:
        return self._labels[self.query_one("#names", RowList).cursor] if self._labels else None

    @on(RowList.Highlighted, "#names")
    def _list(self) -> None:
        label, rows = self._label, self.query_one("#ngrams", RowList)
        found = [] if label is None else self._by_label.get(label, [])
        self._ngrams = ngrams = [ngram for ngram in found if self.length in (0, ngram.length)][:MOST]
        counts = max([6, *(len(f"{max(ngram.inside, ngram.outside):,}") for ngram in ngrams)])
        columns = [Column("N-gram"), Column("Ratio", 5, True), Column("Texts", counts, True)]
        rows.empty = "" if label is None else self._empty
        if self.study and len(self.study.labels) < 2:
            rows.empty = "This needs two labels. 7 opens the Label screen."
        rows.set_rows(
            [(n.text, f"{n.ratio:.2f}", f"{n.inside:,}", muted(f"{n.outside:,}")) for n in ngrams],
            columns=[*columns, Column("Others", counts, True)],
        )
        title = "Most telling" if label is None else f"Most telling of {label}"
        self.query_one("#telling", Panel).retitle(title, LENGTHS[self.length])
        if not ngrams:
            self.query_one(Concordance).clear()

    @on(RowList.Highlighted, "#ngrams")
    def _follow(self, event: RowList.Highlighted) -> None:
        if self.study and event.index < len(self._ngrams):
            self.query_one(Concordance).look_for(self.study, self._ngrams[event.index].text)

    @on(RowList.Selected)
    def _go_on(self, event: RowList.Selected) -> None:
        self.query_one("#ngrams" if event.rows.id == "names" else "Concordance RowList").focus()
