"""The vocabulary in figures and plots, and its frequent and rare tokens."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Static

from sentilab.backend.wording import percent
from sentilab.tui.screens.vocab.concordance import Concordance
from sentilab.tui.screens.vocab.view import VocabView
from sentilab.tui.widgets.chart import Chart, Series
from sentilab.tui.widgets.facts import Facts
from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.rows import Column, RowList, TableRow
from sentilab.tui.widgets.text import muted, safe

if TYPE_CHECKING:
    from sentilab.backend.analysis.vocabulary import Study

SEARCHING = "Searching the tokens"


class TokensView(VocabView):
    DEFAULT_CSS = """
    TokensView > #overview { height: 2fr; min-height: 9; max-height: 18; }
    TokensView #figures { width: 32; }
    TokensView > #browser { height: 3fr; }
    TokensView #words { width: 2fr; max-width: 78; }
    TokensView Concordance { width: 3fr; }
    TokensView RowList { width: 1fr; }
    """
    TITLE = KEYS_TITLE = "Tokens"
    BINDINGS = [
        Binding("r", "rare(True)", "Rare", tooltip="Go to the rarest tokens"),
        Binding("r", "rare(False)", "Frequent", tooltip="Go back to the most frequent tokens"),
    ]
    _found: Sequence[int] = ()  # positions in the vocabulary

    def compose(self) -> ComposeResult:
        with Horizontal(id="overview"):
            yield Panel("Vocabulary", Facts(), id="figures")
            yield Chart("Zipf: count", x_label="rank", empty="No tokens", id="zipf")
            yield Chart("Coverage in %", x_label="rank", empty="No tokens", id="coverage")
        with Horizontal(id="browser"):
            with Panel("Tokens", id="words").add_class("list"):
                yield TextBox(placeholder="/ to search", classes="search")
                with Horizontal():
                    yield RowList(empty="No token matches.", id="frequent", classes="home")
                    yield RowList(id="rare", classes="home")
            yield Concordance(self.page, "token")
        yield Static(classes="lesson")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return parameters != (self.has_class("-rare"),)

    def fill(self, study: "Study") -> None:
        self.query_one(Facts).show(_figures(study))
        curves = study.curves()
        zipf, coverage = [(rank, count) for rank, count, _ in curves], [(rank, 100 * up) for rank, _, up in curves]
        self.query_one("#zipf", Chart).show([Series("", zipf)], log_x=True, log_y=True)
        self.query_one("#coverage", Chart).show([Series("", coverage)], log_x=True, y_range=(0, 100))
        self.query_one(".lesson", Static).update(safe(_lesson(study)))
        self._search()

    def clear(self) -> None:
        super().clear()
        self.page.drop_work(SEARCHING)
        self._found = ()
        for rows in self.query("#words RowList").results(RowList):
            rows.set_rows([])

    def action_rare(self, rare: bool) -> None:
        self.set_class(rare, "-rare")
        if self.display:
            self.screen.set_focus(self._current)

    @property
    def _current(self) -> RowList:
        return self.query_one("#rare" if self.has_class("-rare") else "#frequent", RowList)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget.has_class("home"):
            self.set_class(event.widget.id == "rare", "-rare")
            self.refresh_bindings()
            self._follow()

    @on(TextBox.Changed)
    def _search(self) -> None:
        if study := self.study:
            query = self.query_one(TextBox).value
            self.page.work(SEARCHING, lambda _: study.search(query), partial(self._list, study), serial=True)

    def _list(self, study: "Study", found: Sequence[int]) -> None:
        self._found, total = found, len(study.vocabulary)
        ranks, counts = (len(f"{number:,}") for number in (total, study.counts[0]))
        for name, order in (("frequent", found), ("rare", found[::-1])):
            columns = [Column("Rank", max(4, ranks), True), Column(name.title()), Column("Count", max(5, counts), True)]
            self.query_one(f"#{name}", RowList).show(len(order), partial(_row, study, order), columns=columns)
        count = f"{len(found):,} of {total:,}" if len(found) < total else f"{total:,} + <pad>, <unk>"
        self.query_one("#words", Panel).retitle("Tokens", count)
        if not found:
            self.query_one(Concordance).clear()

    @on(RowList.Highlighted)
    def _follow(self) -> None:
        if self.study and self._found:
            at = self._current.cursor
            position = self._found[-1 - at if self.has_class("-rare") else at]
            self.query_one(Concordance).look_for(self.study, self.study.vocabulary.words[position])

    @on(RowList.Selected)
    def _to_the_texts(self) -> None:
        self.query_one("Concordance RowList").focus()


def _row(study: "Study", order: Sequence[int], index: int) -> TableRow:
    position = order[index]
    return muted(f"{position + 1:,}"), study.vocabulary.words[position], f"{study.counts[position]:,}"


def _figures(study: "Study") -> list[tuple[str, str]]:
    """The first seven are those that a short screen has room for."""
    median, longest = study.lengths
    return [
        ("size", f"{study.size:,}"),
        ("tokens", f"{len(study.tokens.ids):,}"),
        ("seen only once", f"{study.singletons:,}"),
        *((f"unknown in {name}", percent(study.unknown.get(name), 2)) for name in ("validation", "test")),
        ("texts", f"{len(study.rows):,}"),
        ("median text, tokens", f"{median:,}"),
        ("longest text, tokens", f"{longest:,}"),
        ("", ""),
        *((f"to cover {fraction:.0%}", f"{study.covering(fraction):,}") for fraction in (0.5, 0.9, 0.99)),
    ]


def _lesson(study: "Study") -> str:
    half, once = study.covering(0.5), percent(study.singletons / len(study.vocabulary), 0)
    return (
        f"Zipf's law: count falls steeply with rank. The top {half:,} cover half of all text, yet {once} of "
        "the vocabulary is seen only once: new text has unknown tokens."
    )
