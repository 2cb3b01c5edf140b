"""The Data screen."""

from tui.screens.base import Page


class DataScreen(Page):
    """Data."""
