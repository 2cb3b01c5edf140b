"""Drawing in ASCII, for terminals and fonts that have nothing else. It is one filter over all that the app paints."""

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_LOOKALIKES = {
    "-": "─╌╴╶╸╺–—−·", "=": "━═", "|": "│┃║╎▏▕▊▎", "_": "▁▂", " ": "▔", ".": "…░┈", ">": "▌▶▸›→", "<": "◀‹←",
    "v": "▼▾↓", "^": "▲▴↑", "o": "●○•", "*": "◆★", "x": "×✗", "+": "✓", "#": "■", "!": "≠", "s": "σ", "d": "∂",
}  # fmt: skip
_DRAWING = {
    **dict.fromkeys(range(0x2500, 0x2580), "+"),  # corners and crossings
    **dict.fromkeys(range(0x2580, 0x25A0), "#"),  # blocks
    **dict.fromkeys(range(0x2800, 0x2900), "."),  # Braille dots
    **{ord(character): plain for plain, characters in _LOOKALIKES.items() for character in characters},
}


class AsciiFilter(LineFilter):
    """Replaces drawing characters. Other text stays, unless the terminal's `encoding` lacks it."""

    def __init__(self, encoding: str) -> None:
        super().__init__()
        self._encoding = encoding

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [part if part.text.isascii() else Segment(self._plain(part.text), part.style) for part in segments]

    def _plain(self, text: str) -> str:
        return "".join(c if c.encode(self._encoding, "ignore") else "?" * cell_len(c) for c in text.translate(_DRAWING))
