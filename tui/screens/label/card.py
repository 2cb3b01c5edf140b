"""The text on show, and what is known about it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.content import Content

from sentilab.backend.data.edits import Entry
from sentilab.backend.wording import counted, percent
from sentilab.tui.plain import capitalised, label_list
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.text import LONGEST_ROW, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.labelling.labeller import Labeller

MOST_COPIES = 3


class Remarks(Lines):
    """A few lines that are cut, not wrapped."""

    DEFAULT_CSS = "Remarks { padding: 0 1; }"
    remarks: Sequence[Content] = ()

    def show(self, remarks: Sequence[Content]) -> None:
        self.remarks = remarks
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Content]:
        return self.remarks


def place(labeller: "Labeller", row: int) -> str:
    corpus = labeller.decisions.given
    [file], [number] = corpus.places(labeller.decisions.rows.positions[[row]])
    return f"row {number:,} of {file}" if len(corpus.files) > 1 else f"row {number:,}"


def labels(labeller: "Labeller", row: int) -> str:
    """Empty for an unlabelled row."""
    return "" if (names := labeller.decisions.labels_of(row)) is None else label_list(names)


def title(labeller: "Labeller", row: int) -> Content:
    where, state = place(labeller, row), "dropped" if labeller.is_dropped(row) else labels(labeller, row)
    return safe(capitalised(where)) + (muted(" · ") + safe(state, "$accent") if state else "")


def doubt(score: float, words: Sequence[str]) -> list[Content]:
    lines = [safe(percent(score, 0), "bold $warning") + muted(" against its label")]
    if words:
        lines.append(muted("because of ") + safe(", ".join(words), "bold"))
    return lines


def copies(labeller: "Labeller", rows: Sequence[int]) -> list[Content]:
    lines = [
        muted(f"copy, {place(labeller, row)}: ")
        + safe(labels(labeller, row) or "unlabelled", "$accent")
        + muted(f" {labeller.text(row)[:LONGEST_ROW]}")
        for row in map(int, rows[:MOST_COPIES])
    ]
    return lines + [muted(f"and {len(rows) - MOST_COPIES:,} more")] * (len(rows) > MOST_COPIES)


def described(labeller: "Labeller", entry: Entry, rows: Sequence[int]) -> Content:
    """A decision, in a line."""
    if "add" in entry:
        return muted("added ") + safe(entry["add"])
    if "rename" in entry:
        return muted("renamed ") + safe(entry["rename"]) + muted(" to ") + safe(entry["to"])
    if "several" in entry:
        return muted("allowed several labels for a text")
    what = safe(
        label_list(entry["labels"]) if "labels" in entry else ("skipped" if "skip" in entry else "dropped"), "$accent"
    )
    return what + muted(
        f"  {labeller.text(int(rows[0]))[:LONGEST_ROW] if len(rows) == 1 else counted(len(rows), 'row')}"
    )
