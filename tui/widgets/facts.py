"""A few lines of figures."""

from collections.abc import Sequence

from textual.content import Content

from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.text import fit, muted, safe


class Facts(Lines):
    """Names at the left and values at the right, a pair a line. Only what changed is repainted."""

    pairs: Sequence[tuple[Content, Content]] = ()

    def show(self, pairs: Sequence[tuple[str | Content, str | Content]]) -> None:
        self.pairs = [
            (muted(name) if isinstance(name, str) else name, safe(value) if isinstance(value, str) else value)
            for name, value in pairs
        ]
        self.redraw()

    def draw(self, width: int, height: int) -> list[Content]:
        lines = []
        for name, value in self.pairs:
            room = min(value.cell_length, max(width // 2, width - name.cell_length - 1))
            lines.append(fit(name, width - room - 1) + fit(value, room).pad_left(1))
        return lines
