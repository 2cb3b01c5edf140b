"""How a run's settings, status and curves are shown, on every screen."""

from collections.abc import Sequence

from textual.content import Content

from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.tui.plain import leaderboard_lines
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.text import safe

SMOOTHING = 0.8  # of the training curve, whose points are a few batches each
STATUS_COLOURS = {"done": "$success", "running": "$primary", "failed": "$error", "damaged": "$error"}


def status_label(info: RunInfo) -> Content:
    return safe(info.state.status, STATUS_COLOURS.get(info.state.status, "$warning"))


def leaderboard(candidates: Sequence[Candidate], narrow: bool = False) -> Content:
    styles = ["$text-muted", *("bold" if c.chosen else "$text-muted" if c.remark else "" for c in candidates)]
    return Content("\n").join(map(safe, leaderboard_lines(candidates, narrow), styles))


def default_smoothing(split: str, points: int) -> float:
    return SMOOTHING if split == "train" and points > 30 else 0.0
