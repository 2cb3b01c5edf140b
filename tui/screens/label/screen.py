"""The Label screen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content

from sentilab.backend.errors import UserError, describe
from sentilab.backend.labelling.suggestion import Suggestion
from sentilab.backend.progress import Cancelled, Progress
from sentilab.backend.wording import quoted
from sentilab.tui.frame.exporting import export_table
from sentilab.tui.frame.page import Page
from sentilab.tui.plain import label_list
from sentilab.tui.screens.label import card, queues, status
from sentilab.tui.screens.label.bulk import Bulk, BulkDecision
from sentilab.tui.screens.label.card import Remarks
from sentilab.tui.screens.label.choices import KEYS, Choices, Offer
from sentilab.tui.screens.label.coach import Coach
from sentilab.tui.screens.label.names import Names, adding
from sentilab.tui.screens.label.queues import AUDIT, LABEL, TITLES, Review
from sentilab.tui.screens.label.side import Side
from sentilab.tui.state.labelling import LabellingOptions
from sentilab.tui.state.navigation import Destination, ReviewRows
from sentilab.tui.widgets.dialogs import Pick, Prompt
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column
from sentilab.tui.widgets.text import fit, key_hints, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus
    from sentilab.backend.labelling.labeller import Labeller

OPENING, QUEUEING, EXPLAINING = "Reading the journal", "Filling the queue", "Looking at the row"
JUDGES = {"ngram": "takes seconds", "embed": "sharper, but reads every text with an encoder"}
VARYING = (
    "undo",
    "type",
    "accept",
    "save",
    "keep",
    "move",
    "judge",
)  # actions that tell whether the usable keys have changed
NEAREST, SECONDS_BETWEEN_LOOKS = 40, 2.0


class LabelScreen(Page):
    """Label texts one at a time, while a model learns from your answers and asks for what teaches it most. The other
    queues hold labels that may be wrong. Each decision is saved at once in a journal, which training then uses. Your
    file is never written to."""

    DEFAULT_CSS = """
    LabelScreen #header { height: 1; }
    LabelScreen Side { width: 30; }
    LabelScreen.-wide Side { width: 32%; }
    LabelScreen #text { height: 1fr; }
    LabelScreen.-tall #text { padding: 1 2; }
    LabelScreen #recent { height: 1; }
    LabelScreen.-tall #recent { height: 6; }
    """
    NEEDS_CORPUS = True
    AUTO_FOCUS = "#text"
    BINDINGS = [
        Binding("enter", "accept", "Accept", tooltip="Take the suggested label"),
        Binding("enter", "save", "Save", tooltip="Save the ticked labels, where a text can have several"),
        Binding("c", "keep", "Keep", tooltip="Confirm the label that the row has"),
        Binding("t", "type", "Type", tooltip="Find a label by its name, or make a new one"),
        Binding("space", "skip", "Skip", tooltip="Leave this text for later"),
        Binding("u", "undo", "Undo", tooltip="Take back the last decision"),
        Binding("x", "drop", "Drop", tooltip="Leave the row out of training and exports"),
        Binding("v", "turn(1)", "Queue", tooltip="Go to the next queue: audit, conflicts, copies"),
        Binding("V", "turn(-1)", "Queue before", tooltip="Go to the queue before", show=False),
        Binding("m", "names", "Labels", tooltip="Add, rename or merge labels"),
        Binding("n", "nearest", "Nearest", tooltip="Label the texts most like this one, after a look"),
        Binding(
            "slash", "search", "Search", tooltip="Label the texts that contain something, after a look", show=False
        ),
        Binding("b", "rest", "Bulk", tooltip="Label or drop the rest of this queue, after a look"),
        Binding("e", "export", "Export", tooltip="Write your rows with their present labels to a file"),
        Binding("w", "judge", "Judge", tooltip="Audit again, with ngram or embed"),
        Binding("z", "afresh", "Afresh", tooltip="Ignore the label column, and label every text", show=False),
        Binding(
            "right", "move(1)", "Next", key_display="←→", tooltip="Move in a queue without deciding", priority=True
        ),
        Binding("left", "move(-1)", show=False, priority=True),
        Binding(
            "a", "press('a')", "Label", key_display="a s d f …", tooltip="Give the label beside that key", show=False
        ),
        *(Binding(key, f"press('{key}')", show=False, priority=key in "jk") for key in KEYS[1:]),
    ]

    labeller: "Labeller | None" = None
    row: int | None = None  # on show
    queue = LABEL
    review: Review | None = None  # None in the Label queue, and while another is being filled
    _sent: ReviewRows | None = None  # until its data is open
    _usable: list[bool] = []
    _labels_when_shown: list[str] | None = None
    _judge = next(iter(JUDGES))

    def compose_body(self) -> ComposeResult:
        self.choices, self.reader, self.side = Choices(), Reader(id="text"), Side()
        self.reader.border_subtitle = key_hints(("n", "nearest"), ("/", "search"), ("e", "export"), between="  ")
        self._reviews: dict[str, Review] = {}
        self._recent: list[Content] = []
        yield Remarks(id="header")
        with Horizontal():
            with Vertical():
                yield self.reader
                yield Remarks(id="remarks")
                yield self.choices
                yield Remarks(id="recent")
            yield self.side

    def on_mount(self) -> None:
        self.query_one("#header").auto_links = False
        self.set_interval(SECONDS_BETWEEN_LOOKS, self._look_for_others)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_state)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action.startswith("app.") or action == "back":
            return True
        if not self.labeller or self.typing:
            return False
        has_row = self.row is not None
        return {
            "accept": has_row and not self.choices.offer.has_several and bool(self.choices.offer.suggestion.given),
            "save": has_row and self.choices.offer.has_several,
            "keep": has_row and self.choices.offer.present is not None,
            **dict.fromkeys(("type", "skip", "drop", "nearest", "press"), has_row),
            "move": self.review is not None,
            "rest": self.review is not None and has_row,
            "judge": self.queue == AUDIT,
            "afresh": self.queue == LABEL and bool(self.labeller.decisions.given.label_column),
        }.get(action, True)

    # Opening and leaving

    def corpus_changed(self) -> None:
        corpus = self.app.corpus
        given = corpus and (corpus.edits.given if corpus.edits else corpus)
        if not corpus or (self.labeller and self.labeller.decisions.given is given):
            return
        if self.labeller:
            self.coach.stop()
        self.labeller, self._reviews, self._recent = None, {}, []
        self._say("Reading the journal…")
        options, self.app.labelling = self.app.labelling, replace(self.app.labelling, labels=(), several=False)
        self.work(OPENING, partial(_open, corpus, options), self._opened, lambda e: self._say(describe(e)))

    def _opened(self, labeller: "Labeller") -> None:
        self.labeller, self.coach = labeller, Coach(self, labeller, self._advised, self.side.show_curve)
        self.side.show_curve(None)
        self.action_queue(LABEL)
        if self.row is not None and (encoder := self.app.labelling.encoder):
            self.coach.open_encoder(encoder)
        if self._sent:
            self.receive(self._sent)

    def receive(self, destination: Destination) -> None:
        if not isinstance(sent := destination, ReviewRows):
            return
        self._sent, corpus = sent, self.app.corpus
        if not corpus or not sent.is_of(corpus):
            self.app.open_source(sent.source)
        elif self.labeller:
            rows, self._sent = self.labeller.locate(sent.positions, sent.hashes), None
            found = [at for at, row in enumerate(rows.tolist()) if row >= 0]
            self._reviews = {title: review for title, review in self._reviews.items() if title in TITLES}
            self._reviews[sent.title] = Review(sent.title, rows[found].tolist(), lambda at: sent.suggestion(found[at]))
            self._reviews[sent.title].at = sum(at < sent.start for at in found)
            self.action_queue(sent.title)

    def on_screen_resume(self) -> None:
        if self.labeller:
            self._show_state()
            self.coach.learn()

    def on_screen_suspend(self) -> None:
        """The other screens get the data as it now is."""
        if self.labeller and self.app.current_mode != self.name and (corpus := self.app.corpus):
            decisions = self.labeller.decisions
            is_ours = decisions.given is (corpus.edits.given if corpus.edits else corpus)
            if is_ours and decisions.entries != list(corpus.edits.entries if corpus.edits else ()):
                self._attempt(lambda: setattr(self.app, "corpus", decisions.corpus()))

    def _look_for_others(self) -> None:
        if self.labeller and self.is_current and self.labeller.ledger.catch_up():
            if self.row is not None:
                self.reader.border_title = card.title(self.labeller, self.row)
                self.choices.update(replace(self.choices.offer, labels=self.labeller.labels))
            self._show_state()
            self.coach.learn()

    def action_afresh(self) -> None:
        given = self._labeller.decisions.given
        self.app.open_source(replace(given.source, text=given.text_columns, label=""))

    # The queues

    @property
    def _titles(self) -> list[str]:
        return list(dict.fromkeys([*TITLES, *self._reviews]))

    def action_turn(self, by: int) -> None:
        titles = self._titles
        self.action_queue(titles[(titles.index(self.queue) + by) % len(titles)])

    def action_view(self, position: int) -> None:
        if self.labeller:
            self.action_queue(self._titles[position])

    def action_queue(self, title: str) -> None:
        def filled(review: Review) -> None:
            self._reviews[title] = self.review = review
            self._advance(0)

        def failed(error: Exception) -> None:
            self._say("Cancelled." if isinstance(error, Cancelled) else describe(error))

        labeller = self._labeller
        self.drop_work(QUEUEING)
        self.queue, self.review = title, self._reviews.get(title)
        self.coach.wants_curve(title == LABEL)
        if title == LABEL or (self.review and self.review.row is not None) or title not in TITLES:
            self._advance(0)
            return
        self.review = None
        self._say("Each label is being judged by a model that has not seen it…" if title == AUDIT else "Comparing…")
        fill = (
            partial(queues.audited, labeller, self._judge, self.app.labelling.encoder)
            if title == AUDIT
            else partial(queues.copied, labeller, labeller.snapshot(), title)
        )
        self.work(QUEUEING, fill, filled, failed, serial=True)

    def action_judge(self) -> None:
        def chosen(at: int | None) -> None:
            if at is not None:
                self._judge = list(JUDGES)[at]
                self._reviews.pop(AUDIT, None)
                self.action_queue(AUDIT)

        rows = [(name, muted(about)) for name, about in JUDGES.items()]
        self.app.push_screen(Pick("Audit again with", [Column(width=6), Column()], rows), chosen)

    def action_move(self, by: int) -> None:
        self._advance(by)

    def _advance(self, by: int = 1) -> None:
        if self.review:
            self.review.move(by)
            self._show_row(self.review.row)
        elif self.queue == LABEL:
            self._show_row(queues.next_unlabelled(self._labeller, but=self.row if by else None))

    # Decisions

    @property
    def _labeller(self) -> "Labeller":
        assert self.labeller
        return self.labeller

    def action_press(self, key: str) -> None:
        self.choices.press(key)

    def action_accept(self) -> None:
        self._decide(BulkDecision(self._shown, self.choices.offer.suggestion.given))

    def action_save(self) -> None:
        self._decide(BulkDecision(self._shown, self.choices.ticked))

    def action_keep(self) -> None:
        self._decide(BulkDecision(self._shown, self.choices.offer.present))

    def action_drop(self) -> None:
        self._decide(BulkDecision(self._shown, None))

    @on(Choices.Chosen)
    def _chosen(self, event: Choices.Chosen) -> None:
        self._decide(BulkDecision(self._shown, event.labels))

    def action_type(self) -> None:
        self.choices.start_typing()

    def action_skip(self) -> None:
        if self.review:
            self._advance()
        elif self._attempt(lambda: self._labeller.skip(self._shown)):
            self._decided(self._shown)

    def action_undo(self) -> None:
        def undo() -> None:
            if not (undone := labeller.undo()):
                self.app.notify("There is nothing to undo.", timeout=2)
                return
            entry, rows = undone[0], undone[1].tolist()
            self._recent.insert(0, safe("undone: ", "$warning") + card.described(labeller, entry, rows))
            if self.review and rows and rows[0] in self.review.rows:
                self.review.at = list(self.review.rows).index(rows[0])
                self._advance(0)
            else:
                self._show_row(rows[0] if len(rows) == 1 and self.queue == LABEL else self.row)
            self.coach.learn()

        labeller = self._labeller
        self._attempt(undo)

    def action_names(self) -> None:
        dialog = Names(self._labeller) if self._labeller.labels else adding(self._labeller)
        self.app.push_screen(dialog, lambda _: self._show_row(self.row) if self.row is not None else None)

    @property
    def _shown(self) -> list[int]:
        return [] if self.row is None else [self.row]

    def _decide(self, decision: BulkDecision | None) -> None:
        def record(rows: list[int], labels: Sequence[str] | None, adds: bool) -> None:
            if labels is None:
                labeller.drop(rows)
                return
            labeller.ledger.catch_up()
            if rows == self._shown and (theirs := labeller.decisions.labels_of(rows[0])) not in (
                self._labels_when_shown,
                labels,
            ):
                self.app.notify(f"That replaces another terminal's answer, {label_list(theirs or ())}. u restores it.")
            names = [name if name in self.choices.offer.labels else labeller.add(name) for name in labels]
            labeller.assign(rows, names, checked=self.queue != LABEL, adds=adds)

        labeller = self._labeller
        if decision and decision.rows and self._attempt(partial(record, *decision)):
            self._decided(decision.rows)

    def _decided(self, rows: list[int]) -> None:
        labeller, decided = self._labeller, set(rows)
        self._recent.insert(0, card.described(labeller, labeller.ledger.last_written, rows))
        while self.review and self.review.row in decided:
            self.review.move(1)
        if self.review or self.row in decided:
            self._advance(0 if self.review else 1)
        else:
            self._show_state()
        if self.queue == LABEL:
            self.coach.learn()

    def _attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except UserError as error:
            self.show_error(error)
            return False
        return True

    # Many rows at once

    def action_search(self) -> None:
        def search(query: str | None) -> None:
            if query and query.strip():
                wanted = labeller.among(labelled=self.queue != LABEL)
                self._offer_bulk(f"Texts with {quoted(query)}", lambda _: labeller.matching(query, wanted).tolist())

        labeller, which = self._labeller, "unlabelled" if self.queue == LABEL else "labelled"
        self.app.push_screen(Prompt("Search", f"List the {which} texts that contain:"), search)

    def action_nearest(self) -> None:
        labeller, [row], now = self._labeller, self._shown, self._labeller.snapshot()
        wanted = labeller.among(labelled=self.queue != LABEL)
        self._offer_bulk(
            "This text, and those most like it", lambda _: [row, *labeller.advisor.nearest(now, row, wanted, NEAREST)]
        )

    def action_rest(self) -> None:
        if review := self.review:
            self._offer_bulk(f"The rest of {review.title}", lambda _: review.rows[review.at :])

    def _offer_bulk(self, title: str, find: Callable[[Progress], Sequence[int]]) -> None:
        def found(rows: Sequence[int]) -> None:
            if not len(rows):
                self.app.notify("No text matches.", timeout=2)
            elif labeller is self.labeller and self.is_current:
                offer = Offer(
                    labeller.labels, labeller.suggestion(int(rows[0])), has_several=labeller.decisions.has_several
                )
                self.app.push_screen(
                    Bulk(title, rows, labeller.text, partial(card.labels, labeller), offer), self._decide
                )

        labeller = self._labeller
        self.work("Finding texts", find, found)

    def action_export(self) -> None:
        def table(progress: Progress) -> object:
            from sentilab.backend.labelling.export import labelled_table

            return labelled_table(given, list(self._labeller.decisions.entries), progress)

        given = self._labeller.decisions.given
        name = f"{given.name.partition('.')[0].partition(' ')[0].rpartition('/')[2]}-labelled.csv"
        export_table(self, "Write your rows with their present labels", name, "row", table)

    # Showing

    def _say(self, message: str | Content) -> None:
        self.row, self.choices.display = None, False
        self.reader.show(muted(message) if isinstance(message, str) else message, "")
        self.query_one("#remarks", Remarks).show([])
        self._show_state()

    def _show_row(self, row: int | None) -> None:
        labeller, review = self._labeller, self.review
        self.drop_work(EXPLAINING)
        if row is None:
            self._say(status.ending(labeller, review))
            return
        self.row, self.choices.display = row, True
        self.reader.show(
            labeller.text(row) if labeller.text(row).strip() else muted("(empty)"), card.title(labeller, row)
        )
        self._labels_when_shown = labeller.decisions.labels_of(row)
        suggestion = review.suggestion(review.at) if review else labeller.suggestion(row)
        self.choices.show(self._offer(suggestion), len(KEYS) if self.has_class("-tall") else 5)
        doubt = partial(card.doubt, review.doubts[review.at]) if review and len(review.doubts) else None
        self.query_one("#remarks", Remarks).show(doubt([]) if doubt else [])
        if review:
            at = review.at

            def look(progress: Progress) -> list[Content]:
                words = review.words(at) if review.words else []
                return (doubt(words) if doubt else []) + card.copies(labeller, labeller.copies_of(row).tolist())

            self.work(EXPLAINING, look, self.query_one("#remarks", Remarks).show, serial=True)
        self._show_state()

    def _offer(self, suggestion: Suggestion) -> Offer:
        """The ticks begin as the row's labels or, if it has none or is being audited, as the suggested ones."""
        labeller, present = self._labeller, self._labels_when_shown
        suggestion = labeller.up_to_date(suggestion)
        ticked = suggestion.given if present is None or self.queue == AUDIT else present
        return Offer(labeller.labels, suggestion, present, labeller.decisions.has_several, ticked)

    def _advised(self) -> None:
        """Suggestions that are on show stay: a finger may be on its way to their key."""
        if self.row is not None and not self.review and not self.choices.offer.suggestion.ranked:
            self.choices.update(self._offer(self._labeller.suggestion(self.row)))
        self._show_state()

    def _show_state(self) -> None:
        if labeller := self.labeller:
            self.side.show_counts(labeller.decisions.counts())
            where = status.progress(labeller, self.review, self.has_class("-wide"))
            tabs = fit(status.tabs(self._titles, self.queue), self.size.width - 2 - where.cell_length)
            self.query_one("#header", Remarks).show([tabs + where])
            del self._recent[10:]
            self.query_one("#recent", Remarks).show(list(self._recent))
        if (usable := [self.check_action(action, ()) for action in VARYING]) != self._usable:
            self._usable = usable
            self.refresh_bindings()  # not for every key: it takes a few milliseconds


def _open(corpus: "Corpus", options: LabellingOptions, progress: Progress) -> "Labeller":
    """This runs on a thread, where importing Numba delays no key press."""
    from sentilab.backend.labelling.labeller import Labeller

    labeller = Labeller(corpus)
    labeller.begin_with(options.labels)
    if options.several:
        labeller.allow_several()
    return labeller
