"""The Cells screen."""

from tui.screens.base import Page


class CellsScreen(Page):
    """Cells."""
