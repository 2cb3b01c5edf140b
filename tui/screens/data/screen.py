"""The Data screen."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content

from sentilab.backend.data.source import Source
from sentilab.backend.errors import describe
from sentilab.backend.files import user_path
from sentilab.backend.hub.cache import HubUnreachable
from sentilab.backend.io.errors import AmbiguousColumns, AmbiguousSplits, AmbiguousTags, UnfitLabels
from sentilab.backend.progress import Cancelled
from sentilab.backend.wording import quoted
from sentilab.tui.frame.page import Page
from sentilab.tui.screens.data.health import HealthDialog, health_report
from sentilab.tui.screens.data.overview import Overview, label_bars, often_with
from sentilab.tui.screens.data.tasks import check_health, find_rows, load_corpus, measure_lengths, preview_source
from sentilab.tui.screens.data.texts import Texts
from sentilab.tui.state import preferences
from sentilab.tui.state.navigation import Destination, ReviewRows, ShowRows, TraceRow
from sentilab.tui.widgets.bars import bar
from sentilab.tui.widgets.dialogs import Choice, Pick
from sentilab.tui.widgets.empty import Empty
from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column, TableRow
from sentilab.tui.widgets.text import key_hints, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus
    from sentilab.backend.data.health import Health
    from sentilab.backend.io.preview import Preview

OPENING, SEARCHING = "Opening the data", "Searching"
WAYS_IN = key_hints(("o", "open a file, folder or hub data set"), ("d", "try the demo"))
WAY_ON = key_hints(("f", "choose its encoding, delimiter or quote"))


class DataScreen(Page):
    """Open a data set and look through it: its splits, the balance of its labels, the lengths of its texts, and
    whatever in it could mislead a model. Then press 3 to train on it, or 7 to label it."""

    DEFAULT_CSS = """
    DataScreen #browser { display: none; }
    DataScreen Overview { height: 11; }
    DataScreen.-wide Overview > #facts { width: 6fr; }
    DataScreen.-wide Overview > #labels { width: 9fr; }
    DataScreen.-wide Overview > Chart.panel { width: 10fr; }
    DataScreen.-narrow Overview.-long-labels > #facts { width: 4fr; }
    DataScreen.-narrow Overview.-long-labels > #labels { width: 7fr; }
    DataScreen.-narrow Overview.-long-labels > Chart.panel { width: 4fr; }
    DataScreen.-short Overview { height: 8; }
    DataScreen.-short #health { display: none; }
    """
    BINDINGS = [
        Binding("o", "pick", "Open", tooltip="Open a file, a folder or a hub data set"),
        Binding("d", "demo", "Demo", tooltip="Open the demo reviews, while no data is open"),
        Binding("slash", "search", "Search", tooltip="List the rows that contain a text, in any case"),
        Binding("x", "all_rows", "All rows", tooltip="Clear the search and the filters"),
        Binding("s", "next_split", "Split", tooltip="Show the next split"),
        Binding("l", "label", "Label", tooltip="See all labels, and list the rows of one"),
        Binding("h", "health", "Health", tooltip="See duplicates, overlap, and how the data was read"),
        Binding("c", "columns", "Columns", tooltip="Choose other columns for the text, label and group"),
        Binding("e", "edit", "Edit", tooltip="Fix or drop the listed rows on the Label screen"),
        Binding("p", "trace", "Pipeline", tooltip="Follow the chosen row from raw text through a network"),
        Binding("f", "format", "Format", tooltip="Choose another encoding, delimiter or quote"),
    ]

    corpus: "Corpus | None" = None  # the one on show
    health: "Health | None" = None
    _failed: Source | None = None  # a file that could not be opened
    split = "train"
    label: int | None = None
    subset: ShowRows | None = None  # rows that another screen asked for

    def compose_body(self) -> ComposeResult:
        yield Empty("No data is open", WAYS_IN)
        with Vertical(id="browser"):
            yield Overview()
            yield Texts()

    def on_mount(self) -> None:
        self.watch(self.app, "requested_source", lambda source: self.open(source), init=False)
        if source := self.app.requested_source:
            self._say(f"Opening {source.data}")
            self.app.call_after_refresh(self.call_later, self.open, source)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "demo":
            return self.app.corpus is None
        if action == "format":
            return bool(self._failed or self.corpus)
        if action == "all_rows":
            return bool(self.corpus and (self.subset or self.label is not None or self._search_box.value))
        return bool(self.corpus) or action not in (
            "search",
            "next_split",
            "label",
            "health",
            "columns",
            "trace",
            "edit",
        )

    # Opening

    def open(self, source: Source | None, asked: bool = False) -> None:
        """The data that is open stays so until the new has been read. `asked`: the user has just chosen its columns."""
        if source:
            self.app.opening = source
            self._say(f"Opening {source.data}")
            self.work(
                OPENING,
                partial(load_corpus, source, self.app.labelling.labels),
                self._opened,
                partial(self._not_opened, source, asked),
            )

    def action_demo(self) -> None:
        self.open(Source("demo"))

    def action_pick(self, start: Source | None = None) -> None:
        from sentilab.tui.screens.data.picker import Picker

        self.app.push_screen(Picker(self, start), self.open)

    def action_format(self) -> None:
        self.action_pick(self._failed or self._corpus.source)
        self._failed = None if self.corpus else self._failed

    def action_columns(self) -> None:
        corpus = self._corpus
        self._ask_columns(
            replace(corpus.source, text=corpus.text_columns, label=corpus.label_column or "", group=corpus.group_column)
        )

    def _ask_columns(self, source: Source, problem: str = "") -> None:
        from sentilab.tui.screens.data.columns import ColumnQuestion

        def answered(chosen: Source | None) -> None:
            if chosen and not chosen.columns:
                self._ask_columns(chosen)
            else:
                self.open(chosen, asked=True)

        def ask(preview: "Preview") -> None:
            self.app.push_screen(ColumnQuestion(source, preview, problem), answered)

        self.work("Reading the first rows", partial(preview_source, source), ask)

    def _ask_splits(self, source: Source, candidates: dict[str, list[str]]) -> None:
        """One question after another, and then the data opens."""
        if not candidates:
            self.open(source)
            return
        (split, names), *rest = candidates.items()

        def chosen(position: int | None) -> None:
            if position is not None:
                self._ask_splits(source.with_split(split, names[position]), dict(rest))

        self.app.push_screen(Pick(f"Which is the {split} split?", [Column()], [(name,) for name in names]), chosen)

    def _ask_tags(self, source: Source, doubt: AmbiguousTags) -> None:
        def chosen(key: str | None) -> None:
            if key:
                self.open(replace(source, tags=doubt.sign if key == "s" else "none"))

        answers = {"s": f"Several labels, with a {doubt.sign} between them", "o": "One label"}
        self.app.push_screen(Choice("Labels", f"Is {quoted(doubt.example)} one label or several?", answers), chosen)

    def _opened(self, corpus: "Corpus") -> None:
        self.app.corpus, self.app.opening, self._failed = corpus, None, None
        preferences.remember(source=asdict(corpus.source))

    def _not_opened(self, source: Source, asked: bool, error: Exception) -> None:
        self.app.opening = None
        if isinstance(error, AmbiguousColumns) or (asked and isinstance(error, UnfitLabels)):
            self._say("No data is open")
            self._ask_columns(source, error.cause if isinstance(error, UnfitLabels) else "")
            return
        if isinstance(error, AmbiguousTags):
            self._say("No data is open")
            self._ask_tags(source, error)
            return
        if isinstance(error, AmbiguousSplits):
            self._say("No data is open")
            self._ask_splits(source, error.candidates)
            return
        self._failed = source if user_path(source.data).exists() else None
        self.refresh_bindings()
        headline = "The hub cannot be reached" if isinstance(error, HubUnreachable) else "The data cannot be opened"
        self._say(*(["No data is open"] if isinstance(error, Cancelled) else [headline, describe(error)]))
        if self.app.corpus or not self.is_current:
            self.show_error(error)

    def _say(self, headline: str, cause: str = "") -> None:
        ways = Content("\n").join([WAY_ON, WAYS_IN]) if self._failed else WAYS_IN
        advice = Content("\n\n").join([safe(cause, multiline=True), ways]) if cause else WAYS_IN
        self.query_one("#body > Empty", Empty).say(headline, advice)

    # Browsing

    @property
    def _corpus(self) -> "Corpus":
        assert self.corpus
        return self.corpus

    @property
    def _search_box(self) -> TextBox:
        return self.query_one("#search", TextBox)

    def corpus_changed(self) -> None:
        if not (corpus := self.app.corpus):
            return
        self.corpus, self.health, self.split = corpus, None, corpus.main_split
        self.query_one("#body > Empty").display, self.query_one("#browser").display = False, True
        self.set_focus(self.query_one("#rows"))
        self._show_split()
        self.action_all_rows()
        self._check()

    def receive(self, destination: Destination) -> None:
        if isinstance(destination, ShowRows) and self.corpus and destination.split in self._corpus.splits:
            self.split = destination.split
            self._show_split()
            self.action_all_rows(destination)
            self.set_focus(self.query_one("#rows"))

    def action_all_rows(self, subset: ShowRows | None = None) -> None:
        with self.prevent(TextBox.Changed):
            self._search_box.value, self.label, self.subset = "", None, subset
        self._find()

    def action_next_split(self) -> None:
        names = list(self._corpus.splits)
        self.split, self.subset = names[(names.index(self.split) + 1) % len(names)], None
        self.label = None if self.split == "unlabelled" else self.label
        self._show_split()
        self._find()

    def action_label(self) -> None:
        corpus = self._corpus

        def chosen(position: int | None) -> None:
            if position is not None and corpus is self.corpus:
                self.label = position - 1 if position else None
                self._find()

        bars = label_bars(self.health, self.split)
        rows: list[TableRow] = [(label, bar(fraction, 20, colour), figure) for label, fraction, figure, colour in bars]
        rows = [(safe("all labels", "bold"),), *(rows or [(label,) for label in corpus.labels])]
        columns = [Column(), Column(width=20), Column(width=14, right=True)]
        if self.health and self.health.pairs:
            partners = often_with(self.health)
            rows = [rows[0], *((*row, muted(partners.get(str(row[0]), ""))) for row in rows[1:])]
            rows[0], columns = (
                (*rows[0], "", "", ""),
                [Column("Label"), Column(width=20), Column("Rows", 12, True), Column("Often with")],
            )
        cursor = 0 if self.label is None else self.label + 1
        self.app.push_screen(Pick(f"Labels in {self.split}", columns, rows, cursor), chosen)

    def action_trace(self) -> None:
        if (row := self.query_one(Texts).chosen) is not None:
            self.app.navigate(TraceRow(self.split, row))

    def action_edit(self) -> None:
        if positions := self.query_one(Texts).positions():
            self.app.navigate(ReviewRows("From Data", self._corpus.source, *positions))

    def action_health(self) -> None:
        def review(at: int | None) -> None:
            if at is not None and health:
                self.app.navigate(ReviewRows("Health", self._corpus.source, health.findings[at].positions))

        if health := self.health:
            self.app.push_screen(HealthDialog(self._corpus, health), review)
        else:  # still at work, or cancelled
            self._check(then=self.action_health)

    @on(TextBox.Changed, "#search")
    def _find(self) -> None:
        corpus, split, query, label, subset = self._corpus, self.split, self._search_box.value, self.label, self.subset
        filters = [*([] if label is None else [corpus.labels[label]]), *([subset.title] if subset else [])]
        show = partial(self.query_one(Texts).show, corpus, split, query=query, filters=filters)
        self.refresh_bindings()
        if query or filters:
            self.work(SEARCHING, lambda _: find_rows(corpus, split, query, label, subset), show, serial=True)
        else:
            self.drop_work(SEARCHING)
            show(range(len(corpus.splits[split])))

    @on(TextBox.Submitted, "#search")
    def _to_the_rows(self) -> None:
        self.leave_text_box()

    def _check(self, then: Callable[[], None] = lambda: None) -> None:
        def checked(health: "Health") -> None:
            self.health = health
            self._show_health()
            then()

        corpus = self._corpus
        self.work("Checking the data's health", lambda _: check_health(corpus), checked)

    def _show_health(self) -> None:
        self.query_one(Overview).show(self._corpus, self.health, self.split)
        self.query_one("#health", Reader).show(health_report(self._corpus, self.health))

    def _show_split(self) -> None:
        overview, rows = self.query_one(Overview), self._corpus.splits[self.split]
        self._show_health()
        overview.show_lengths(None)
        self.work("Measuring lengths", lambda _: measure_lengths(rows), overview.show_lengths)
