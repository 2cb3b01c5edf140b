"""The default model: a support vector machine on word and character n-grams, guided by Naive Bayes.

Naive Bayes gives each weight both its starting point and its freedom to move: the more an n-gram's counts lean towards
a label, the less it is held back. Each text's sum is normalised for its length.
"""

import numpy as np

from backend.cpus import in_parallel
from backend.models.base import Fitted, Rows, Task, prefixed
from backend.models.calibration import held_out_loss
from backend.models.configs import NgramConfig
from backend.models.linear import LinearModel, columns, label_scores, load, norms
from backend.models.svm import Problem, Solver
from backend.text.ngrams import Bags, Ngrams
from backend.text.tokens import Tokens

__all__ = ["fit", "load"]

SHORT_TEXT = 50  # mean tokens; up to here, words alone are too little evidence
SMALL_DATA = 500_000  # tokens; up to here, even what occurs once is worth keeping
MOST_SPELT = 10_000_000  # tokens; beyond, character n-grams cost gigabytes and add little
MOST_WEIGHTS = 50_000_000  # n-grams times labels
CANDIDATES = (0.4, 1.5)  # for C
CHARACTER_WEIGHT = 0.5
BAYES_SHARE = 0.5  # the starting scores' standard deviation, in margins


def fit(config: NgramConfig, task: Task) -> Fitted:
    monitor = task.monitor
    monitor.progress("Counting n-grams", 0.0)
    rows = task.train + task.validation if config.refit else task.train
    words, characters, least = _shape(config, task.train.tokens)
    ngrams = Ngrams.of(rows.tokens, words, characters, least)
    everything = rows if config.refit else task.train + task.validation
    ngrams, bags = _within_budget(ngrams, everything.tokens, task)

    def trained(count: int, candidates: tuple[float, ...], stage: str) -> tuple[LinearModel, float]:
        """Learn from the first `count` rows, and validate on the rest."""
        problem = _problem(ngrams, bags, everything, count, least, task.label_weights(config))
        solver = _solve([Solver(problem, c) for c in candidates], everything.labels, count, config, task, stage)
        return LinearModel(ngrams, solver.weights, solver.bias, mass=problem.mass), solver.c

    candidates = (config.c,) if config.c else CANDIDATES if len(task.validation) else (1.0,)
    model, c = unseen, _ = trained(len(task.train), candidates, task.stage)
    notes = [
        f"{len(ngrams):,} n-grams of up to {words} tokens"
        + f" or {characters} characters" * bool(characters)
        + f"; C = {c:g}."
    ]
    if len(rows) > len(task.train):
        model, _ = trained(len(rows), (c,), "Refitting on all rows")
        notes.append("Refitted with the validation rows; the validation figures are from before.")
    return Fitted(model, unseen, tuple(notes))


def _shape(config: NgramConfig, tokens: Tokens) -> tuple[int, int, int]:
    """The longest word and character n-grams, and the number of texts that one must occur in."""
    total = len(tokens.ids)
    small, short = total <= SMALL_DATA, total <= SHORT_TEXT * len(tokens)
    characters = 5 if small or (short and total <= MOST_SPELT) else 0
    return (
        config.ngrams or (3 if small or short else 4),
        characters if config.characters is None else config.characters,
        1 if small else 2 if short else 3,
    )


def _within_budget(ngrams: Ngrams, tokens: Tokens, task: Task) -> tuple[Ngrams, Bags]:
    """With many labels, keep only as many of the commonest n-grams as memory allows."""
    bags = ngrams.bags(tokens, progress=task.monitor.progress)
    most = MOST_WEIGHTS // len(columns(task.label_count))
    if len(ngrams) <= most:
        return ngrams, bags
    frequency = bags.totals(np.zeros(len(bags), np.int32), (len(ngrams), 1), np.arange(len(task.train)))[:, 0]
    ngrams, _ = ngrams.pruned(frequency > np.partition(frequency, -most)[-most])
    return ngrams, ngrams.bags(tokens, progress=task.monitor.progress)


def _problem(ngrams: Ngrams, bags: Bags, rows: Rows, count: int, least: int, label_weights: np.ndarray) -> Problem:
    """Every statistic comes from the first `count` rows: an n-gram that they lack has no weight and no mass."""
    wanted, learning = columns(len(label_weights)), np.arange(count)
    totals = bags.totals(rows.labels, (len(ngrams), len(label_weights)), learning).astype(np.float32)
    texts = totals @ np.ones((len(label_weights), 1), np.float32)
    inside = totals[:, wanted[0] :]
    share = ((np.ones(len(totals), np.float32) @ inside + 1) / (texts.sum() + 2)).astype(np.float32)
    # The log-count ratio, smoothed in proportion to each label's share so that a rare n-gram favours no label.
    ratios = np.log((inside / share + 2) / ((texts - inside) / (1 - share) + 2))
    gain = np.where(ngrams.is_spelt(), np.float32(CHARACTER_WEIGHT**2), np.float32(1))[:, None] * (texts >= least)
    spread = np.abs(ratios) * (gain * (np.log((1 + count) / (1 + texts)) + 1))
    mass = spread @ np.full((len(wanted), 1), 1 / len(wanted), np.float32)
    norm = norms(bags, mass)
    centre = ratios * gain
    sample = learning[:: 1 + count // 2000]
    centre *= BAYES_SHARE / max(1e-6, (bags.sums(centre, sample) * norm[sample]).std())
    signs = np.where(rows.labels[:, None] == wanted, np.float32(1), np.float32(-1))
    return Problem(bags, signs, label_weights[rows.labels], centre, spread, mass, norm, bags.sums(spread) * norm**2)


def _solve(
    solvers: list[Solver], labels: np.ndarray, count: int, config: NgramConfig, task: Task, stage: str
) -> Solver:
    """Train the solvers side by side, and return the one that does best on the rows after the first `count`."""
    monitor, problem, held = task.monitor, solvers[0].problem, np.arange(count, len(labels))
    epochs = config.epochs or 4
    parts = int(np.clip(problem.bags.offsets[count] * len(solvers[0].bias) >> 22, 2, 8 + (count >> 14)))  # of an epoch
    position, best, charted = np.zeros(1, np.int64), np.zeros(1, np.int64), stage == task.stage

    state = {"position": position, "best": best}
    for number, solver in enumerate(solvers):
        state |= prefixed(str(number), solver.state())
    for name, array in monitor.track(lambda: state).items():
        state[name][...] = array

    def chart(split: str, rows: np.ndarray, scores: np.ndarray) -> None:
        hinge = np.maximum(0, 1 - problem.signs[rows] * scores)
        accuracy = (label_scores(scores).argmax(axis=1) == labels[rows]).mean()
        monitor.point(split, int(position[0]) / parts, float((hinge**2).sum(axis=1).mean()), float(accuracy))

    if charted:
        monitor.curves(int(position[0]) / parts, epochs)
    while position[0] < epochs * parts:
        epoch, part = divmod(int(position[0]), parts)
        rows = np.array_split(np.random.default_rng([task.seed, epoch]).permutation(count), parts)[part]
        probe = held if position[0] + 1 == epochs * parts else held[:: 1 + len(held) // 2500]
        steps = list(in_parallel(lambda solver: (solver.learn(rows), solver.scores(probe)), solvers))  # noqa: B023
        position += 1
        if position[0] == epochs * parts and len(solvers) > 1:
            best[0] = np.argmin([held_out_loss(label_scores(scores), labels[held]) for _, scores in steps])
        for split, some, scores in zip(("train", "validation"), (rows, probe), steps[best[0]], strict=True):
            if charted and len(some):
                chart(split, some, scores)
        monitor.progress(stage, int(position[0]) / (epochs * parts), len(rows))
    return solvers[best[0]]
