"""The orders in which the screen shows rows."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from sentilab.backend.labelling.suggestion import Suggestion
from sentilab.backend.models.registry import preset
from sentilab.backend.progress import Progress

if TYPE_CHECKING:
    from sentilab.backend.labelling.advisor import Snapshot
    from sentilab.backend.labelling.labeller import Labeller

LABEL, AUDIT, CONFLICTS, COPIES = TITLES = ("Label", "Audit", "Conflicts", "Copies")
SHARED_AHEAD = 10


@dataclass
class Review:
    """Rows to look at again, in a fixed order."""

    title: str
    rows: Sequence[int]
    suggestion: Callable[[int], Suggestion] = field(default=lambda at: Suggestion())
    doubts: Sequence[float] = ()
    words: Callable[[int], Sequence[str]] | None = None  # slow
    at: int = 0

    @property
    def row(self) -> int | None:
        return int(self.rows[self.at]) if self.at < len(self.rows) else None

    def move(self, by: int) -> None:
        self.at = max(0, min(self.at + by, len(self.rows)))


def next_unlabelled(labeller: "Labeller", but: int | None = None) -> int | None:
    """While another terminal labels too, one of the first few, so that the two seldom get the same text."""
    rows = list(islice(labeller.upcoming(), SHARED_AHEAD if labeller.ledger.of_others else 2))
    rows = [row for row in rows if row != but] or rows
    return None if not rows else random.choice(rows) if labeller.ledger.of_others else rows[0]


def audited(labeller: "Labeller", model: str, encoder: str | None, progress: Progress) -> Review:
    from sentilab.backend.io.ledger import with_entries
    from sentilab.backend.labelling.audit import audit

    config = preset(model).config
    config = config.changed({"encoder": encoder} if "encoder" in config.settings() else {})
    found = audit(with_entries(labeller.decisions.given, list(labeller.decisions.entries)), config, progress=progress)
    rows = labeller.decisions.at_positions(found.rows.positions[found.doubts > 0])
    return Review(AUDIT, rows, found.suggestion, found.doubts, found.words)  # type: ignore[arg-type]


def copied(labeller: "Labeller", now: "Snapshot", title: str, progress: Progress) -> Review:
    return Review(title, (labeller.conflicts if title == CONFLICTS else labeller.repeats)(now).tolist())
