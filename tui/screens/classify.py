"""The Classify screen."""

from tui.screens.base import Page


class ClassifyScreen(Page):
    """Classify."""
