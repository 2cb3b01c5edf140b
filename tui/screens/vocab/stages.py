"""The stages of a text's pipeline, drawn for a given width."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from textwrap import wrap
from typing import TYPE_CHECKING

from textual.content import Content

from sentilab.tui.widgets.bars import bar
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.text import fit, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.analysis.pipeline import Pipeline, Row

UNKNOWN, HEADING = "bold underline $error", "bold $text-muted"
WHOLE = (
    "Id 0, <pad>, fills each text up to the longest. Packing skips it: at each step, "
    "the batch size is the number of texts still being read."
)
CHUNKS = (
    "Texts are cut into chunks of {} tokens, read side by side: few steps, little <pad> (0). "
    "Each text's first and last chunk are shown."
)


class PipelineStage(Lines):
    """Whatever lines a function gives for its width."""

    _drawing: Callable[[int], list[Content]] | None = None

    def show(self, drawing: Callable[[int], Iterable[Content]]) -> None:
        self._drawing = lru_cache(4)(lambda width: list(drawing(width)))
        self.redraw()

    def draw(self, width: int, height: int) -> list[Content]:
        return self._drawing(width) if self._drawing and width else []


def token_lines(traced: "Pipeline", width: int) -> Iterator[Content]:
    """The tokens, with each one's id beneath it."""
    if not traced.tokens:
        yield from map(muted, wrap("No tokens. The network reads one <pad> instead.", width))
    words: list[tuple[str, str]] = []
    ids: list[tuple[str, str]] = []
    used = 0
    for token in traced.tokens:
        word, number = safe(token.word), f"{token.id}=<unk>" if token.unknown else str(token.id)
        room = max(word.cell_length, len(number))
        if words and used + room >= width:
            yield from (Content.assemble(*words), Content.assemble(*ids))
            words, ids, used = [], [], 0
        words += [(word.plain, UNKNOWN if token.unknown else ""), (" " * (room + 1 - word.cell_length), "")]
        ids.append((number.ljust(room + 1), "bold $error" if token.unknown else "$primary"))
        used += room + 1
    if words:
        yield from (Content.assemble(*words), Content.assemble(*ids))


def batch_lines(traced: "Pipeline", names: list[str], chunk_size: int, width: int) -> Iterator[Content]:
    """A line for each row of the batch, and the packed batch sizes beneath. `names` are the texts'."""
    rows, steps = list(_abridged(traced.batch, names, chunk_size)), len(traced.batch_sizes)
    left = max(len("batch size"), *(len(name) for name, _ in rows))
    meter = 20 if width > 110 else 0
    cell = 1 + max(len(str(number)) for number in (steps, len(traced.batch), *(max(r.ids) for r in traced.batch)))
    shown = _steps_shown([row.length for row in traced.batch], steps, cell, width - left - 8 - meter)

    def line(name: Content, length: str, at: Callable[[int], Content], middle: Content | None = None) -> Content:
        cells = [muted(" …") if step is None else fit(at(step), cell, right=True) for step in shown]
        return Content().join([fit(name, left), fit(length, 7, True), fit(middle or "", meter + 1, True), *cells])

    def row_line(name: str, row: "Row") -> Content:
        is_traced = row.text == 0  # the other texts only fill the batch
        style = "$primary" if is_traced else ""

        def number(step: int) -> Content:
            return safe(row.ids[step], "$text-muted" if step >= row.length else style)

        length_bar = (
            bar(row.length / steps, meter - 2, "$primary" if is_traced else "$text-muted") + " " if meter else None
        )
        return line(safe(name, "bold" if is_traced else ""), f"{row.length:,}", number, length_bar)

    yield line(safe("  step →"), "length", lambda step: safe(step + 1)).stylize(HEADING)
    yield from (row_line(name, row) for name, row in rows)
    yield line(safe("batch size", HEADING), "", lambda step: safe(traced.batch_sizes[step], "bold $accent"))
    yield from map(muted, wrap(CHUNKS.format(chunk_size) if chunk_size else WHOLE, width))


def _abridged(batch: "list[Row]", names: list[str], chunk_size: int) -> "Iterator[tuple[str, Row]]":
    """Of a text's chunks, only the first and the last."""
    for text, group in groupby(batch, lambda row: row.text):
        first, *rest = group
        name = f"{' ' if text else '▸'} {names[text]}"
        yield f"{name}, 1/{1 + len(rest)}" if chunk_size else name, first
        if rest:
            yield f"{'':{len(names[text]) + 4}}{1 + len(rest)}/{1 + len(rest)}", rest[-1]


def _steps_shown(lengths: list[int], steps: int, cell: int, room: int) -> list[int | None]:
    """As many steps as fit: first those where a row ends and its padding starts. None stands for a gap."""
    ends = sorted(set(lengths), reverse=True)
    wanted = [0, *(end - 1 for end in ends), *ends, 1, *(end - 2 for end in ends), *range(min(steps, room))]
    chosen: set[int] = set()
    shown: list[int | None] = []
    for step in (step for step in wanted if 0 <= step < steps):
        trial: list[int | None] = []
        for before, after in pairwise([-1, *sorted(chosen | {step})]):
            trial += [after] if after == before + 1 else [None, after]
        if sum(2 if each is None else cell for each in trial) <= room:
            chosen, shown = chosen | {step}, trial
    return shown


def layer_lines(traced: "Pipeline", width: int) -> Iterator[Content]:
    """A table that gains columns with the width."""
    layers = traced.layers
    columns = [
        ("layer", [safe(layer.name) for layer in layers]),
        ("output", [safe(list(layer.shape), "$primary") for layer in layers]),
        ("axes", [muted(", ".join(layer.axes)) for layer in layers]),
        ("parameters", [safe(f"{layer.parameters:,}" if layer.parameters else "-") for layer in layers]),
        ("which is", [muted(layer.formula) for layer in layers]),
        ("what it does", [muted(layer.purpose) for layer in layers]),
    ]
    table = [[safe(title, HEADING), *cells] for title, cells in columns]
    widths = [max(cell.cell_length for cell in column) for column in table]
    gap = 4 if sum(widths) + 4 * len(widths) < width else 2
    fitting = [n for n in range(len(table)) if n < 4 or sum(widths[: n + 1]) + gap * n <= width]
    for cells in zip(*table, strict=True):
        yield Content(" " * gap).join(fit(cells[n], widths[n], right=n == 3) for n in fitting)
