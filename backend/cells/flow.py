"""Gradient size against steps back in time."""

from sentilab.backend.cells.curve import GradientCurve
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs.run import Run


def curves_of(runs: list[Run], seed: int, progress: Progress = silent) -> list[GradientCurve]:
    """Those of the trained runs or, with none, of untrained weights. Only this call imports torch."""
    if runs:
        from sentilab.backend.cells.trained import trained_curve

        return [trained_curve(run, progress) for run in runs]
    from sentilab.backend.cells.untrained import untrained_curves

    return untrained_curves(seed, progress)
