import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.app import App
from textual.content import Content

from sentilab.backend.ticks import axis
from sentilab.tui.screens.classify.editor import Editor
from sentilab.tui.widgets.axes import reduced, smoothed
from sentilab.tui.widgets.bars import Bar, Bars, bar
from sentilab.tui.widgets.chart import Chart, Series
from sentilab.tui.widgets.empty import Empty
from sentilab.tui.widgets.inputs import Menu, TextBox
from sentilab.tui.widgets.panel import Panel
from sentilab.tui.widgets.reader import LONGEST_SHOWN, Reader
from sentilab.tui.widgets.rows import Column, RowList
from sentilab.tui.widgets.text import fit, safe
from sentilab.tui.widgets.themes import TERMINAL
from tests.tui.pilots import NASTY, NASTY_SHOWN, shown

numbers = st.floats(-1e9, 1e9)


class Showing(App):
    def __init__(self, *widgets):
        super().__init__()
        self.widgets, self.messages = widgets, []

    def compose(self):
        yield from self.widgets

    def on_row_list_highlighted(self, event):
        self.messages.append(("highlighted", event.index))

    def on_row_list_selected(self, event):
        self.messages.append(("selected", event.index))

    def on_row_list_header_clicked(self, event):
        self.messages.append(("header", event.index))


@given(st.text())
def test_safe_text_keeps_its_offsets_and_holds_no_control_character(text):
    plain = safe(text).plain
    assert len(plain) == len(text)
    assert not any(ord(character) < 0x20 or 0x7F <= ord(character) < 0xA0 for character in plain)


@given(st.text("a 中😀é\u0301कि\x1b[/]"), st.integers(0, 12), st.booleans())
def test_a_fitted_cell_has_exactly_its_width(text, width, right):
    assert cell_len(fit(text, width, right).plain) == width


@given(st.floats(), st.integers(0, 40))
def test_a_bar_has_exactly_its_width(share, width):
    assert bar(share, width).cell_length == width


@given(numbers, numbers, st.integers(0, 12), st.booleans())
def test_an_axis_covers_its_values_with_few_ticks(one, other, most, widen):
    low, high = sorted([one, other])
    found = axis(low, high, most, widen=widen)
    assert found.low <= low and found.high >= high and found.low < found.high
    assert len(found.ticks) <= max(3, most)


@pytest.mark.parametrize(
    ("arguments", "labels"),
    [
        ((0.31, 0.69, 5, False, True), ["0.3", "0.4", "0.5", "0.6", "0.7"]),
        ((0, 25_000, 4), ["0", "10k", "20k"]),
        ((0, 4.9, 6, True), ["1", "10", "100", "1k", "10k"]),
        ((-12, 0, 4, True), ["1e-10", "1e-5", "1"]),
    ],
)
def test_ticks_are_round(arguments, labels):
    assert axis(*arguments).labels == labels


@given(st.lists(numbers, min_size=1, max_size=300))
def test_reducing_keeps_the_extremes_and_smoothing_stays_between_them(values):
    points = list(enumerate(values))
    kept = reduced(points, 30)
    assert len(kept) <= 22 and kept == sorted(kept)
    assert {min(values), max(values)} <= {y for _, y in kept}
    assert all(min(values) - 1e-3 <= y <= max(values) + 1e-3 for _, y in smoothed(points, 0.9))


async def test_a_list_of_a_million_rows_asks_only_for_those_in_view():
    asked, rows = set(), RowList([Column("Number", 7, right=True), Column("Text")])
    async with Showing(rows).run_test() as pilot:
        rows.show(1_000_000, lambda index: asked.add(index) or (str(index), "x"))
        await pilot.press("j", "down", "k", "end", "enter")
        assert "▌ 999999" in shown(pilot) and "Number" in shown(pilot)
        assert pilot.app.messages[-3:] == [("highlighted", 1), ("highlighted", 999_999), ("selected", 999_999)]
        assert len(asked) < 100


async def test_a_list_answers_the_mouse_and_aligns_wide_characters():
    rows = RowList([Column("A", 9), Column("B")])
    async with Showing(rows).run_test() as pilot:
        rows.set_rows([(text, "|") for text in ("plain", "很好吃很好吃很好吃", "😀😀", "बहुत अच्छा")])
        for offset in [(3, 2), (3, 2), (20, 0), (3, 15)]:
            await pilot.click(rows, offset)
        assert pilot.app.messages[-3:] == [("highlighted", 1), ("selected", 1), ("header", 1)]
        assert {cell_len(line.partition("|")[0]) for line in shown(pilot).split("\n")[1:5]} == {12}


async def test_every_widget_shows_outside_text_as_text():
    rows, bars, reader, chart = RowList(), Bars(), Reader(), Chart()
    async with Showing().run_test(size=(80, 50)) as pilot:
        widgets = [Panel(NASTY), Empty(NASTY), TextBox(NASTY), Menu([NASTY]), rows, bars, reader, chart]
        await pilot.app.mount(*widgets)
        for panel in (widgets[0], chart):
            panel.styles.border = ("round", "white")
        rows.set_rows([(NASTY,)])
        bars.show([Bar(NASTY, 0.5, "50%")])
        reader.show(NASTY)
        chart.show([Series(NASTY, [(0, 1)])])
        await pilot.pause()
        assert shown(pilot).count(NASTY_SHOWN) == len(widgets)


async def test_bars_count_those_that_do_not_fit():
    bars = Bars()
    async with Showing(bars).run_test() as pilot:
        bars.styles.height = 5
        bars.show([Bar(str(number), 1, "") for number in range(77)])
        await pilot.pause()
        assert "and 73 more" in shown(pilot)


async def test_a_reader_reaches_the_end_of_a_very_long_text():
    reader = Reader()
    async with Showing(reader).run_test() as pilot:
        reader.show("word " * (LONGEST_SHOWN // 2) + "FINIS")
        for _ in range(4):
            reader.scroll_end(animate=False)
            await pilot.pause()
        assert "FINIS" in shown(pilot)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(
    "points",
    [[(1, 1)], [(1, 5), (2, 5)], [(0, 0), (1, math.inf), (2, math.nan), (3, -1), (4, 2)], [(1, 1e-300), (2, 1e30)]],
)
async def test_a_chart_draws_awkward_points_at_any_size(points, log):
    chart = Chart(empty="Nothing yet")
    async with Showing(chart).run_test() as pilot:
        assert "Nothing yet" in shown(pilot)
        chart.show([Series("", []), Series("b", points, smoothing=0.5)], log_x=log, log_y=log)
        await pilot.pause()
        assert "●" in shown(pilot)
        for size in [(14, 3), (3, 1), (300, 70)]:
            assert len(chart.draw(*size)) <= size[1]


async def test_a_chart_can_outgrow_the_terminal_that_it_started_in(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    chart = Chart()
    async with Showing(chart).run_test():
        chart.show([Series("", [(0, 0), (1, 1)])])
        assert [line.cell_length for line in chart.draw(200, 50)] == [200] * 50


async def test_the_editor_wraps_anew_after_an_edit_an_undo_and_a_resize():
    editor = Editor("")
    async with Showing(editor).run_test(size=(40, 10)) as pilot:

        async def words_per_row():
            await pilot.pause()
            return [row.count("abcdefghi") for row in shown(pilot).split("\n") if "abcdefghi" in row]

        editor.put("abcdefghi " * 5)
        assert await words_per_row() == [3, 2]
        editor.put("abcdefghi\n" * 3)
        assert await words_per_row() == [1, 1, 1]
        editor.undo()
        assert await words_per_row() == [3, 2]
        await pilot.resize_terminal(80, 10)
        assert await words_per_row() == [5]


async def test_a_chart_repaints_only_what_changed(monkeypatch):
    chart, painted = Chart(), []
    points = [(x, 1 / (1 + x)) for x in range(50)]
    async with Showing(chart).run_test() as pilot:
        chart.show([Series("a", points)], x_range=(0, 100))
        await pilot.pause()
        monkeypatch.setattr(chart, "refresh", lambda *regions, **_: painted.extend(regions or [chart.region]))
        chart.show([Series("a", list(points))], x_range=(0, 100))
        assert not painted
        chart.show([Series("a", [*points, (55, 0.02)])], x_range=(0, 100))
        assert [region.height for region in painted] == [1]


async def test_a_reversed_cursor_row_is_one_even_bar():
    app = Showing(rows := RowList([Column(), Column()]))
    app.register_theme(TERMINAL)
    app.theme = TERMINAL.name
    async with app.run_test() as pilot:
        rows.set_rows([[Content.styled("pos", "$success"), "A fine film"]] * 2)
        await pilot.pause()
        cursor, other = ({(part.style.color, part.style.reverse) for part in rows.render_line(y)} for y in (0, 1))
    assert [reverse for _, reverse in cursor] == [True]
    assert len(other) > 1
