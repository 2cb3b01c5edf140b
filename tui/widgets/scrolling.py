"""The keys that scroll beside the arrows."""

from textual.binding import Binding, BindingType

SCROLL_KEYS: list[BindingType] = [Binding("j", "scroll_down", show=False), Binding("k", "scroll_up", show=False)]
