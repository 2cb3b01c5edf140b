"""How a run's settings, status and curves are shown, on every screen."""

from typing import Any

from textual.content import Content

from sentilab.backend.models.settings import AUTO
from sentilab.tui.state.run_info import RunInfo
from sentilab.tui.widgets.text import safe


def shown(value: Any) -> str:
    return AUTO if value is None else f"{value:g}" if isinstance(value, float) else str(value).lower()


SMOOTHING = 0.8  # of the training curve, whose points are a few batches each
COLOURS = {"done": "$success", "running": "$primary", "failed": "$error", "damaged": "$error"}


def status(info: RunInfo) -> Content:
    return safe(info.state.status, COLOURS.get(info.state.status, "$warning"))


def usual_smoothing(split: str, points: int) -> float:
    return SMOOTHING if split == "train" and points > 30 else 0.0
