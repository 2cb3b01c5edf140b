"""The Train screen."""

from tui.screens.base import Page


class TrainScreen(Page):
    """Train."""
