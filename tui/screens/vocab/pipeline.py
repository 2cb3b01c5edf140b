"""One text's way through a recurrent network: raw, tokens, ids, the padded batch, and each layer."""

import random
from functools import partial
from typing import TYPE_CHECKING, cast

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.content import Span

from sentilab.backend.errors import describe
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.progress import Cancelled, Progress
from sentilab.backend.wording import counted, percent
from sentilab.tui.screens.vocab.concordance import row_title
from sentilab.tui.screens.vocab.stages import UNKNOWN, PipelineStage, batch_lines, layer_lines, token_lines
from sentilab.tui.screens.vocab.view import VocabView
from sentilab.tui.widgets.dialogs import Pick
from sentilab.tui.widgets.inputs import TextBox
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column
from sentilab.tui.widgets.scrolling import SCROLL_KEYS
from sentilab.tui.widgets.text import muted, safe

if TYPE_CHECKING:
    from sentilab.backend.analysis.pipeline import Pipeline
    from sentilab.backend.analysis.vocabulary import Study
    from sentilab.backend.data.corpus import Corpus

TRACING = "Tracing the text"
OTHERS = 3  # texts that share the batch
MODELS = [name for name, preset in PRESETS.items() if isinstance(preset.config, RecurrentConfig)]


class _Scroll(VerticalScroll):
    BINDINGS = SCROLL_KEYS


class PipelineView(VocabView):
    DEFAULT_CSS = """
    PipelineView #reading { height: 1fr; min-height: 9; }
    PipelineView #raw { width: 2fr; }
    PipelineView #raw > Reader { padding: 0; }
    PipelineView #ids { width: 3fr; padding: 0 0 0 1; scrollbar-gutter: stable; }
    PipelineView #batch, PipelineView #layers { height: auto; }
    """
    TITLE = KEYS_TITLE = "Pipeline"
    BINDINGS = [
        Binding("e", "type", "Type", tooltip="Type or paste a text of your own"),
        Binding("r", "random", "Random", tooltip="Trace a random text, from the test split if there is one"),
        Binding("m", "model", "Model", tooltip="Trace another recurrent model"),
    ]
    model = "classic-lstm"
    traced: "Pipeline | None" = None
    _chosen: "tuple[Corpus, str, int] | None" = None  # the row that is traced while nothing is typed

    def compose(self) -> ComposeResult:
        with _Scroll(id="stages", classes="home"):
            with Horizontal(id="reading"):
                with Panel("1 Text", id="raw"):
                    yield TextBox(placeholder="e to type your own", classes="search")
                    yield Reader().remove_class("panel")
                with _Scroll(id="ids", classes="panel"):
                    yield PipelineStage()
            yield Panel("", PipelineStage(), id="batch")
            yield Panel("", PipelineStage(), id="layers")

    def fill(self, study: "Study") -> None:
        if not self._chosen or self._chosen[0] is not study.corpus:
            self._chosen = study.corpus, _unseen_split(study.corpus), 0
        self._blank("Loading torch…")
        self._trace()

    def clear(self) -> None:
        super().clear()
        self.page.drop_work(TRACING)

    def choose(self, corpus: "Corpus", split: str, row: int) -> None:
        self._chosen = corpus, split, row
        with self.prevent(TextBox.Changed):
            self.query_one(TextBox).value = ""
        self._trace()

    def action_type(self) -> None:
        self.query_one(TextBox).focus()

    def action_random(self) -> None:
        if self.study:
            split = _unseen_split(corpus := self.study.corpus)
            self.choose(corpus, split, random.randrange(len(corpus.splits[split])))

    def action_model(self) -> None:
        def chosen(index: int | None) -> None:
            if index is not None:
                self.model = MODELS[index]
                self._trace()

        rows = [(name, PRESETS[name].summary, muted(_chunking(_config(name)))) for name in MODELS]
        columns = [Column(width=12), Column(), Column(width=20)]
        self.app.push_screen(Pick("Model to trace", columns, rows, MODELS.index(self.model)), chosen)

    @on(TextBox.Changed)
    def _trace(self) -> None:
        if not (study := self.study) or not self._chosen:
            return
        (corpus, split, row), typed, config = self._chosen, self.query_one(TextBox).value, _config(self.model)
        texts = corpus.splits[split].texts
        rows = [(row + step) % len(texts) for step in range(min(1 + OTHERS, len(texts)))]
        names = ["typed" if typed else f"row {row + 1:,}", *(f"row {other + 1:,}" for other in rows[1:])]

        def trace(progress: Progress) -> "Pipeline":
            from sentilab.backend.analysis.pipeline import pipeline

            return pipeline(study, [typed or texts[row].as_py(), *(texts[n].as_py() for n in rows[1:])], config)

        title = safe("1 ") + (safe("Your text") if typed else row_title(corpus, split, row))
        whole = len(typed or texts[row].as_py())

        def show(traced: "Pipeline") -> None:
            count = counted(whole, "character")
            if len(traced.text) < whole:
                count = f"first {len(traced.text):,} of {count}"
            self.query_one("#raw", Panel).retitle(title, count)
            self._show(study, traced, names)

        self.page.work(TRACING, trace, show, self._failed, serial=True)

    def _show(self, study: "Study", traced: "Pipeline", names: list[str]) -> None:
        self.traced, config = traced, _config(self.model)
        unknown = [Span(*token.place, UNKNOWN) for token in traced.tokens if token.unknown]
        self.query_one(Reader).show(safe(traced.text, multiline=True).add_spans(unknown) or muted("(empty)"))
        ids = self.query_one("#ids", _Scroll)
        ids.border_subtitle = safe(f"{len(traced.tokens):,} tokens, {len(unknown):,} unknown")
        ids.scroll_home(animate=False)
        self.query_one("#batch", Panel).retitle("3 Padded batch", f"{percent(traced.padding, 0)} padding")
        total = f"{sum(layer.parameters for layer in traced.layers):,} parameters"
        title = f"4 Layers of {self.model}"
        if config.tokenizer != study.tokenizer:
            title += f", but not on its own tokenizer, {config.tokenizer}"
        self.query_one("#layers", Panel).retitle(title, total)
        self.query_one("#ids PipelineStage", PipelineStage).show(partial(token_lines, traced))
        self.query_one("#batch PipelineStage", PipelineStage).show(
            partial(batch_lines, traced, names, config.chunk_length)
        )
        self.query_one("#layers PipelineStage", PipelineStage).show(partial(layer_lines, traced))

    def _failed(self, error: Exception) -> None:
        self._blank("Cancelled. p tries again." if isinstance(error, Cancelled) else describe(error))
        self.study = None  # so that it is filled anew
        self.page.show_error(error)

    def _blank(self, message: str) -> None:
        self.traced, ids = None, self.query_one("#ids")
        ids.border_title, ids.border_subtitle = "2 Tokens, and their ids", None
        for name, title in {"raw": "1 Text", "batch": "3 Padded batch", "layers": "4 Layers"}.items():
            self.query_one(f"#{name}", Panel).retitle(title)
        self.query_one(Reader).show("")
        for stage in self.query(PipelineStage):
            stage.show(lambda width: [muted(message)])


def _unseen_split(corpus: "Corpus") -> str:
    """Test texts have tokens that the vocabulary lacks."""
    return "test" if len(corpus.splits.get("test", ())) else corpus.main_split


def _config(model: str) -> RecurrentConfig:
    return cast(RecurrentConfig, PRESETS[model].config)


def _chunking(config: RecurrentConfig) -> str:
    return f"chunks of {config.chunk_length} tokens" if config.chunk_length else "whole texts"
