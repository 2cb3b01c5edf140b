"""The training texts that contain a token or n-gram."""

from functools import lru_cache, partial
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content

from sentilab.tui.frame.page import Page
from sentilab.tui.widgets.dialogs import TextDialog
from sentilab.tui.widgets.labels import row_labels
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import LONGEST_ROW, marked, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.analysis.vocabulary import Matches, Study
    from sentilab.backend.data.corpus import Corpus


def row_title(corpus: "Corpus", split: str, row: int) -> Content:
    return safe(f"{split.title()} row {row + 1:,} · ") + _label(corpus, split, row)


def _label(corpus: "Corpus", split: str, row: int) -> Content:
    return row_labels(corpus, int(corpus.splits[split].labels[row]))


class Concordance(Container):
    """The training texts that hold a phrase, each around its first mark, and the chosen one in full."""

    DEFAULT_CSS = """
    Concordance > .list { height: 3fr; }
    Concordance > Reader { height: 2fr; }
    .-narrow Concordance > Reader, .-short Concordance > Reader { display: none; }
    """
    SCOPED_CSS = False
    matches: "Matches | None" = None

    def __init__(self, page: Page, noun: str) -> None:
        super().__init__()
        self._page, self._work = page, f"Finding the {noun}"

    def compose(self) -> ComposeResult:
        yield Panel("Texts", RowList()).add_class("list")
        yield Reader("Text")

    @property
    def row(self) -> int | None:
        """The one under the cursor, in the training split."""
        return int(self.matches.rows[self.query_one(RowList).cursor]) if self.matches else None

    def look_for(self, study: "Study", phrase: str) -> None:
        if self.matches and (self.matches.study, self.matches.phrase) == (study, phrase):
            self._page.drop_work(self._work)
        else:
            self._page.work(self._work, lambda _: study.find(phrase), self._show, serial=True)

    def clear(self) -> None:
        self._page.drop_work(self._work)
        self.matches = None
        self.query_one(RowList).set_rows([], columns=[Column()])
        self.query_one(Panel).retitle("Texts")
        self.query_one(Reader).show("", "Text")
        self._page.refresh_bindings()

    def on_resize(self) -> None:
        if self.matches:
            self._show(self.matches, self.query_one(RowList).cursor)

    def _show(self, matches: "Matches", cursor: int = 0) -> None:
        self.matches, study = matches, matches.study
        count = f"{len(matches.rows):,} of {len(study.rows):,}"
        self.query_one(Panel).retitle(f"Texts with “{matches.phrase}”", count)
        labels = min(max(8, self.size.width // 5), max(safe(name).cell_length for name in ("Label", *study.labels)))
        numbers = max(3, len(f"{int(matches.rows[-1]) + 1:,}"))
        columns = [Column("Row", numbers, right=True), Column("Label", labels), Column("Text")]
        lead = max(4, (self.size.width - numbers - labels - 10 - safe(matches.phrase).cell_length) * 2 // 5)
        self.query_one(RowList).show(len(matches.rows), lru_cache(256)(partial(_row, matches, lead)), cursor, columns)
        self._page.refresh_bindings()

    def _in_full(self) -> tuple[Content, Content]:
        assert self.matches and self.row is not None
        text, places = self.matches.text(self.row)
        corpus = self.matches.study.corpus
        return marked(text, places, multiline=True), row_title(corpus, corpus.main_split, self.row)

    @on(RowList.Highlighted)
    def _preview(self, event: RowList.Highlighted) -> None:
        event.stop()
        if self.matches and (reader := self.query_one(Reader)).display:
            reader.show(*self._in_full())

    @on(RowList.Selected)
    def _read(self, event: RowList.Selected) -> None:
        event.stop()
        if (reader := self.query_one(Reader)).display:
            reader.focus()
        elif self.matches:
            text, title = self._in_full()
            self.app.push_screen(TextDialog(title.plain, text))


def _row(matches: "Matches", lead: int, index: int) -> TableRow:
    """The first marks of all rows stand in one column, `lead` cells in, as in a concordance."""
    row = int(matches.rows[index])
    text, places = matches.text(row)
    first = places[0][0]
    before = safe(text[max(0, first - lead - 1) : first])
    if before.cell_length > lead:
        while before.cell_length >= lead:
            before = before[1:]
        before = muted("…") + before
    after = marked(text[first : first + LONGEST_ROW], [(start - first, end - first) for start, end in places])
    shown = before.pad_left(lead - before.cell_length) + after
    return muted(f"{row + 1:,}"), _label(matches.study.corpus, matches.study.corpus.main_split, row), shown
