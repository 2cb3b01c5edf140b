"""The base class of the Vocab screen's views."""

from typing import TYPE_CHECKING, ClassVar

from textual.containers import Vertical

from sentilab.tui.frame.page import Page
from sentilab.tui.screens.vocab.concordance import Concordance

if TYPE_CHECKING:
    from sentilab.backend.analysis.vocabulary import Study


class VocabView(Vertical):
    """One of the screen's tabs. It is filled only once it is looked at. Its main widget has the class "home"."""

    DEFAULT_CSS = """
    VocabView .list { padding: 0; }
    VocabView .list > .search { margin: 0 1; }
    VocabView > .lesson { height: 2; padding: 0 1; color: $text-muted; }
    """
    TITLE: ClassVar[str]
    study: "Study | None" = None

    def __init__(self, page: Page, id: str) -> None:
        super().__init__(id=id)
        self.page = page

    def fill(self, study: "Study") -> None:
        raise NotImplementedError

    def clear(self) -> None:
        """Drop all that came from the last study, and the work on it."""
        self.study = None
        for concordance in self.query(Concordance):
            concordance.clear()
