"""Every candidate on the same folds of all but the test rows. The winner is the one with the best mean."""

from dataclasses import replace

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.models.base import Arrays, TextModel, Texts, prefixed, under
from sentilab.backend.models.cross_validation import Quiet, fit_and_validate
from sentilab.backend.models.finishing import finished
from sentilab.backend.models.registry import family_of
from sentilab.backend.models.settings import Config
from sentilab.backend.models.sweep.grid import Entry, entries
from sentilab.backend.models.task import Fit, Task
from sentilab.backend.targets.metrics import ratio_gap, ratio_interval


def fit(config: Config, task: Task[Texts]) -> Fit[TextModel]:
    """The task has no validation rows. A resumed sweep goes on after its last finished candidate."""
    grid, tallies = entries(config), dict[int, Arrays]()
    task = replace(task, fold_count=grid[0].config.folds)
    restored = task.callbacks.track(
        lambda: {name: a for n, one in tallies.items() for name, a in prefixed(str(n), one).items()}
    )
    tallies |= {number: one for number in range(len(grid)) if (one := under(str(number), restored))}

    def validated(number: int) -> Fit[TextModel]:
        stage = f"Candidate {number + 1} of {len(grid)}: {grid[number].name}"
        its_task = task if len(grid) == 1 else replace(task, callbacks=Quiet(task.callbacks, stage, 0))
        return replace(
            fit_and_validate(family_of(grid[number].config).fit, grid[number].config, its_task),
            config=grid[number].config,
        )

    best: tuple[int, Fit[TextModel]] | None = None
    for number in (number for number in range(len(grid)) if number not in tallies):
        started, fitted = task.callbacks.seconds, validated(number)
        if not len(scores := finished(grid[number].config, task, fitted).held_out):
            raise UserError("The rows are too few for folds: every fit needs a row of each label.")
        tallies[number] = {"shares": scores.shares, "seconds": np.array([task.callbacks.seconds - started])}
        board = _leaderboard(grid, tallies)
        best = (number, fitted) if board[-1].chosen else best
        task.callbacks.leaderboard(board, None)
        task.callbacks.checkpoint()

    board = _leaderboard(grid, tallies)
    [winner] = (number for number, candidate in enumerate(board) if candidate.chosen)
    fitted = best[1] if best and best[0] == winner else validated(winner)
    chosen = f"Chose {grid[winner].name}. Being the best of {len(grid)} flatters its mean, but not its test score."
    return replace(fitted, notes=(*[chosen] * (len(grid) > 1), *fitted.notes), leaderboard=tuple(board))


def _leaderboard(grid: list[Entry], tallies: dict[int, Arrays]) -> list[Candidate]:
    means = {number: ratio_interval(tallies[number]["shares"]) for number in sorted(tallies)}
    winner = max(means, key=lambda number: means[number][0])
    return [
        Candidate(
            grid[number].name,
            mean,
            len(tallies[number]["shares"]),
            seconds=round(float(tallies[number]["seconds"][0]), 1),
            chosen=number == winner,
            settings=grid[number].settings,
            interval=[low, high],
            gap=list(ratio_gap(tallies[number]["shares"], tallies[winner]["shares"])),
        )
        for number, (mean, low, high) in means.items()
    ]
