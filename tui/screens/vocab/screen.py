"""The Vocab screen."""

from functools import partial
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from sentilab.backend.errors import describe
from sentilab.backend.models.settings import TOKENIZERS
from sentilab.backend.progress import Cancelled, Progress
from sentilab.tui.frame.page import Page
from sentilab.tui.screens.vocab.concordance import Concordance
from sentilab.tui.screens.vocab.ngrams import NgramsView
from sentilab.tui.screens.vocab.pipeline import PipelineView
from sentilab.tui.screens.vocab.tokens import TokensView
from sentilab.tui.screens.vocab.view import VocabView
from sentilab.tui.state.navigation import Destination, ShowRows, TraceRow
from sentilab.tui.widgets.chart import preload_plotext
from sentilab.tui.widgets.dialogs import Pick
from sentilab.tui.widgets.empty import Empty
from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.rows import Column
from sentilab.tui.widgets.tabs import clickable, tabs
from sentilab.tui.widgets.text import key_hints, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.analysis.vocabulary import Study
    from sentilab.backend.data.corpus import Corpus

COUNTING = "Counting tokens"
VIEWS: dict[str, type[VocabView]] = {"tokens": TokensView, "ngrams": NgramsView, "pipeline": PipelineView}
ABOUT = {
    "default": "Keeps didn't, :) and emoji whole, drops HTML, splits Chinese",
    "classic-words": "Drops punctuation and all within <>; splits didn't in two",
    "classic-punct": "Each punctuation mark is a token, also within HTML",
}
NO_TOKENS = key_hints(("1", "then c chooses another text column"), ("z", "another tokenizer"))


class VocabScreen(Page):
    """How texts become numbers. Tokens: the vocabulary of the training rows, with <pad> and <unk> in its size.
    N-grams: what tells each label from the others. Pipeline: one text's way to a padded batch, and through each layer
    of a network. To trace any row, choose it in a list here or on the Data screen, and press p."""

    DEFAULT_CSS = """
    VocabScreen #header { height: 1; padding: 0 1 0 0; }
    VocabScreen #views { width: 1fr; text-wrap: nowrap; }
    VocabScreen #tokenizer { width: auto; }
    VocabScreen VocabView { display: none; }
    VocabScreen.-wide VocabView > .lesson { height: auto; }
    VocabScreen.-short #overview { height: 9; }

    VocabScreen.-narrow #rare, VocabScreen.-narrow .-rare #frequent { display: none; }
    VocabScreen.-narrow .-rare #rare { display: block; }

    VocabScreen.-narrow #sides { layout: vertical; }
    VocabScreen.-narrow #choices { layout: horizontal; width: 1fr; max-width: 100%; height: 5fr; }
    VocabScreen.-narrow #labels { width: 2fr; }
    VocabScreen.-narrow #telling { width: 3fr; }
    VocabScreen.-narrow #sides > Concordance { width: 1fr; height: 4fr; }
    VocabScreen.-wide #telling { height: 3fr; }
    VocabScreen.-wide #labels { height: 2fr; }
    VocabScreen.-wide .-few-labels #labels, VocabScreen.-wide .-few-labels #names { height: auto; }
    """
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]
    NEEDS_CORPUS = True
    AUTO_FOCUS = ".home"
    BINDINGS = [
        Binding("right", "turn(1)", "View", key_display="←→", tooltip="Go to the next view", priority=True),
        Binding("left", "turn(-1)", show=False, priority=True),
        Binding("t", "view('tokens')", "Tokens", tooltip="See the vocabulary and its plots", show=False),
        Binding("n", "view('ngrams')", "N-grams", tooltip="See each label's most telling n-grams", show=False),
        Binding("p", "trace", "Pipeline", tooltip="Follow a text, or the chosen one, through a network", show=False),
        Binding("slash", "search", "Search", tooltip="Search the tokens or the labels"),
        Binding("z", "tokenizer", "Tokenizer", tooltip="Tokenize the texts with another tokenizer"),
        Binding("d", "to_data", "In Data", tooltip="Open the listed texts on the Data screen"),
    ]

    study: "Study | None" = None
    tokenizer = TOKENIZERS[0]  # the study's, or that of the one being made
    current = "tokens"

    def compose_body(self) -> ComposeResult:
        with Horizontal(id="header"):
            yield Static(id="views")
            yield Static(id="tokenizer")
        yield Empty(id="waiting")
        for name, view in VIEWS.items():
            yield view(self, name)

    def on_mount(self) -> None:
        for line in self.query("#header > Static"):
            line.auto_links = False

    @property
    def view(self) -> VocabView:
        return self.query_one(f"#{self.current}", VocabView)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "to_data":
            return any(concordance.matches for concordance in self.view.query(Concordance))
        if (action == "turn" and self.typing) or (action == "search" and self.current == "pipeline"):
            return False
        return self.app.corpus is not None or action not in ("turn", "view", "trace", "tokenizer", "search")

    def corpus_changed(self) -> None:
        self._take(None)
        for box in self.query(".list > TextBox").results(TextBox):
            box.value = ""
        self._count(self.tokenizer)

    def receive(self, destination: Destination) -> None:
        if isinstance(destination, TraceRow) and self.app.corpus:
            self.query_one(PipelineView).choose(self.app.corpus, destination.split, destination.row)
            self.action_view("pipeline")

    def action_turn(self, by: int) -> None:
        names = list(VIEWS)
        self.action_view(names[(names.index(self.current) + by) % len(names)])

    def action_view(self, name: str) -> None:
        self.current = name
        self._show()

    def action_trace(self) -> None:
        rows = [concordance.row for concordance in self.view.query(Concordance) if concordance.has_focus_within]
        if rows and rows[0] is not None and self.study:
            self.receive(TraceRow(self.study.corpus.main_split, rows[0]))
        else:
            self.action_view("pipeline")

    def action_to_data(self) -> None:
        if matches := self.view.query_one(Concordance).matches:
            split = matches.study.corpus.main_split
            self.app.navigate(ShowRows(f"with “{matches.phrase}”", split, matches.rows))  # type: ignore[arg-type]

    def action_tokenizer(self) -> None:
        def chosen(index: int | None) -> None:
            if index is not None and (TOKENIZERS[index] != self.tokenizer or not self.study):
                self._count(TOKENIZERS[index])

        rows = [(name, muted(ABOUT.get(name, ""))) for name in TOKENIZERS]
        columns = [Column(width=max(map(len, TOKENIZERS))), Column()]
        self.app.push_screen(Pick("Tokenizer", columns, rows, TOKENIZERS.index(self.tokenizer)), chosen)

    @on(TextBox.Submitted)
    def _to_the_list(self) -> None:
        self.leave_text_box()

    def _count(self, tokenizer: str) -> None:
        """What is on show stays until the new counts are there."""
        if corpus := self.app.corpus:
            self.tokenizer = tokenizer
            self._wait("Counting tokens…")
            self.work(COUNTING, partial(_study, corpus, tokenizer), self._take, self._failed, serial=True)
            self._show_header()

    def _take(self, study: "Study | None") -> None:
        self.study = study
        for view in self.query(VocabView):
            view.clear()
        if study and not len(study.vocabulary):
            self._wait("The training texts have no tokens", NO_TOKENS)
        self._show()

    def _failed(self, error: Exception) -> None:
        if self.study and len(self.study.vocabulary):
            self.tokenizer = self.study.tokenizer
            self._show_header()
            self.show_error(error)
        else:
            self.study, again = None, key_hints(("z", "chooses a tokenizer, and counts again"))
            self._wait("Cancelled" if isinstance(error, Cancelled) else describe(error), again)

    def _wait(self, headline: str, advice: str | Content = "") -> None:
        self.query_one("#waiting", Empty).say(headline, advice)

    def _show(self) -> None:
        study, current = self.study if self.study and len(self.study.vocabulary) else None, self.view
        self.query_one("#waiting").display = study is None
        for view in self.query(VocabView):
            view.display = study is not None and view is current
        if study and current.study is not study:
            current.study = study
            current.fill(study)
        if self.focused not in self.focus_chain:
            self.set_focus(next(iter(self._default_focus()), None))
        self._show_header()
        self.refresh_bindings()

    def _show_header(self) -> None:
        titles = [(name[0], view.TITLE, f"screen.view('{name}')") for name, view in VIEWS.items()]
        self.query_one("#views", Static).update(tabs(titles, self.view.TITLE))
        before = self.study.tokenizer if self.study else self.tokenizer
        name = before if before == self.tokenizer else f"{before} → {self.tokenizer}"
        self.query_one("#tokenizer", Static).update(
            clickable(muted("tokenizer ") + safe(name, "bold"), "screen.tokenizer")
        )


def _study(corpus: "Corpus", tokenizer: str, progress: Progress) -> "Study":
    """This runs on a thread, where importing Numba delays no key press."""
    from sentilab.backend.analysis.vocabulary import study

    preload_plotext()
    return study(corpus, tokenizer, progress)
