"""The data's health in words, and the way from a finding to its rows."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from sentilab.tui.widgets.dialogs import Dialog, Pick
from sentilab.tui.widgets.reader import Reader
from sentilab.tui.widgets.rows import Column
from sentilab.tui.widgets.text import muted, safe

if TYPE_CHECKING:
    from sentilab.backend.data.corpus import Corpus
    from sentilab.backend.data.health import Health


def health_report(corpus: "Corpus", health: "Health | None") -> Content:
    findings = (health.sentences or ["Nothing stands out."]) if health else ["Checking…"]
    mark = safe("! ", "bold $warning") if health and health.findings else Content()
    lines = [mark + safe(finding) for finding in findings]
    return Content("\n").join([*lines, Content(), safe("How it was read", "bold"), *map(muted, corpus.notes)])


class HealthDialog(Dialog[int]):
    """Returns the position of the finding whose rows the user wants to see."""

    DEFAULT_CSS = """
    HealthDialog > .dialog { width: 80; padding: 0 1; }
    HealthDialog Reader { height: auto; max-height: 85vh; }
    """
    BINDINGS = [Binding("f", "fix", show=False), Binding("enter,q,question_mark", "cancel", show=False)]

    def __init__(self, corpus: "Corpus", health: "Health") -> None:
        super().__init__(
            f"Health of {corpus.name}", "f fix a finding · " * bool(health.findings) + "↑↓ scroll · esc close"
        )
        self._text, self._findings = health_report(corpus, health), health.findings

    def compose_body(self) -> ComposeResult:
        yield Reader().remove_class("panel")

    def on_mount(self) -> None:
        self.query_one(Reader).show(self._text)

    def action_fix(self) -> None:
        def chosen(at: int | None) -> None:
            if at is not None:
                self.call_later(self.answer, at)

        if self._findings:
            rows = [(finding.sentence,) for finding in self._findings]
            self.app.push_screen(Pick("Open its rows on the Label screen", [Column()], rows), chosen)
