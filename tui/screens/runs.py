"""The Runs screen."""

from tui.screens.base import Page


class RunsScreen(Page):
    """Runs."""
