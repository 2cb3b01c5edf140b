"""Gradient size against steps back in time."""

from backend.cells.curve import Curve
from backend.progress import Progress, silent
from backend.runs.run import Run


def curves_of(runs: list[Run], seed: int, progress: Progress = silent) -> list[Curve]:
    """Those of the trained runs or, with none, of fresh weights. Only this call imports torch."""
    if runs:
        from backend.cells.trained import trained_curve

        return [trained_curve(run, progress) for run in runs]
    from backend.cells.fresh import fresh_curves

    return fresh_curves(seed, progress)
