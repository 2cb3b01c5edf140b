"""The Vocab screen."""

from tui.screens.base import Page


class VocabScreen(Page):
    """Vocab."""
