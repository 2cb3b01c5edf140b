"""How the Label screen says where one is: the queues, the progress, and what to do at the end."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.content import Content

from sentilab.backend.wording import quoted
from sentilab.tui.screens.label.queues import Review
from sentilab.tui.widgets.tabs import clickable
from sentilab.tui.widgets.text import key_hints, muted, safe

if TYPE_CHECKING:
    from sentilab.backend.labelling.labeller import Labeller


def tabs(titles: Sequence[str], current: str) -> Content:
    return Content("  ").join(
        clickable(safe(title, "bold underline $primary" if title == current else "$text-muted"), f"screen.view({at})")
        for at, title in enumerate(titles)
    )


def progress(labeller: "Labeller", review: Review | None, is_wide: bool) -> Content:
    if review:
        return safe(f"{min(review.at + 1, len(review.rows)):,}", "bold") + muted(f" of {len(review.rows):,}")
    decisions, learner = labeller.decisions, labeller.advice.learner
    done = safe(f"{decisions.labelled:,}", "bold") + muted(f" of {len(decisions.rows):,} labelled")
    return done + muted(f" · suggestions by {learner}") if learner and is_wide else done


def ending(labeller: "Labeller", review: Review | None) -> Content:
    column = labeller.decisions.given.label_column
    hints = [("v", "goes to the next queue"), ("3", "trains a model"), ("e", "exports the rows")]
    if review:
        headline = "That was the last row of this queue." if len(review.rows) else "This queue is empty."
    else:
        headline, hints[0] = "Every row has a label.", ("v", "looks for wrong labels")
        hints += [("z", f"ignores the column {quoted(column)}, and starts afresh")] if column else []
    return safe(headline, "bold") + "\n\n" + key_hints(*hints, between="\n")
