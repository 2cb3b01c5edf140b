"""The default model: a support vector machine on word and character n-grams, guided by Naive Bayes.

Naive Bayes gives each weight both its starting point and its freedom to move: the more an n-gram's counts lean towards
a label, the less it is held back. Each text's sum is normalised for its length. The constants were chosen by
cross-validation on the training rows of five public data sets.
"""

import numpy as np

from sentilab.backend.cpus import in_parallel
from sentilab.backend.models.base import Arrays, Fitted, Rows, Task, prefixed
from sentilab.backend.models.configs import NgramConfig
from sentilab.backend.models.counts import affordable, is_small, least_count, smoothed_ratios
from sentilab.backend.models.linear import LinearModel, columns, label_scores, load, norms
from sentilab.backend.models.svm import Problem, Solver
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import Tokens

__all__ = ["fit", "load"]

SHORT_TEXT = 50  # mean tokens; up to here, words alone are too little evidence
MOST_SPELT = 10_000_000  # tokens; beyond, character n-grams cost gigabytes and add little
CHARACTER_GAIN = 0.2  # a word has many character n-grams, so each counts less
PROBE_ROWS = 1024  # of the validation rows, that its curve follows
SMOOTHING = 4
OVERLAP = 0.55  # a longer n-gram mostly repeats what its words say, so its start shrinks by this for each word more
BAYES_SHARE = 0.75  # the starting scores' standard deviation, in margins


def fit(config: NgramConfig, task: Task) -> Fitted:
    """With `refit`, two models train side by side: one that validation can judge, and one that has every row."""
    rows = task.train + task.validation
    counts = sorted({len(task.train), len(rows) if config.refit else len(task.train)})
    words, characters, least = _shape(config, task.train.tokens)
    ngrams = Ngrams.of(rows.tokens.between(0, counts[-1]), words, characters, least, True, task.monitor.progress)
    ngrams, bags = affordable(ngrams, rows.tokens, task)

    def solver(count: int) -> Solver:
        return Solver(_problem(ngrams, bags, rows, count, least, task.label_weights(config)), config.c)

    solvers = list(in_parallel(solver, counts))
    _solve(solvers, rows.labels, config.epochs, task)
    models = [LinearModel(ngrams, s.weights, s.bias, mass=s.problem.mass) for s in solvers]
    notes = [f"{len(ngrams):,} n-grams of up to {words} tokens{f' or {characters} characters' * bool(characters)}."]
    if len(models) > 1:
        notes.append("The saved model also learnt the validation rows. Their figures are from a twin that did not.")
    return Fitted(models[-1], models[0], tuple(notes))


def _shape(config: NgramConfig, tokens: Tokens) -> tuple[int, int, int]:
    """The longest word and character n-grams, and the number of texts that one must occur in."""
    small, short = is_small(tokens), len(tokens.ids) <= SHORT_TEXT * len(tokens)
    characters = 5 if small or (short and len(tokens.ids) <= MOST_SPELT) else 0
    return (
        config.ngrams or (3 if small or short else 4),
        characters if config.characters is None else config.characters,
        least_count(tokens),
    )


def _problem(ngrams: Ngrams, bags: Bags, rows: Rows, count: int, least: int, label_weights: np.ndarray) -> Problem:
    """Every statistic comes from the first `count` rows: an n-gram that they lack has no weight and no mass."""
    wanted, learning = columns(len(label_weights)), np.arange(count)
    totals = bags.totals(rows.labels, (len(ngrams), len(label_weights)), learning)
    ratios, texts = smoothed_ratios(totals, SMOOTHING), np.einsum("nl->n", totals).astype(np.float32)
    sizes, spelt = ngrams.sizes(), ngrams.is_spelt()
    gain = np.where(spelt, np.float32(CHARACTER_GAIN), np.float32(1)) * ((texts >= least) & (sizes > 0))
    rarity = np.log((1 + count) / (1 + texts)) + 1
    spread = np.abs(ratios)
    spread *= (gain * rarity**0.8)[:, None]
    mass = np.einsum("nl->n", spread)[:, None] / len(wanted)
    norm, centre, sample = norms(bags, mass), ratios, learning[:: 1 + count // 2000]
    centre *= (gain * (OVERLAP ** np.arange(-1, 8, dtype=np.float32))[np.where(spelt, 1, sizes)])[:, None]
    centre *= BAYES_SHARE / max(1e-6, (bags.sums(centre, sample) * norm[sample]).std())
    signs = np.where(rows.labels[:count, None] == wanted, np.float32(1), np.float32(-1))
    return Problem(bags, signs, label_weights[rows.labels], centre, spread, mass, norm)


def _solve(solvers: list[Solver], labels: np.ndarray, epochs: int, task: Task) -> None:
    """The curves follow the first solver."""
    monitor, first = task.monitor, solvers[0]
    held = np.arange(len(task.train), len(labels))[:: 1 + len(task.validation) // PROBE_ROWS]
    parts = int(np.clip(len(first.problem.bags.nodes) * len(first.bias) >> 21, 3, 6 + (len(labels) >> 14)))
    parts = min(parts, len(task.train))  # of an epoch
    position = np.zeros(1, np.int64)
    state: Arrays = {"position": position}
    for number, solver in enumerate(solvers):
        state |= prefixed(str(number), solver.state())
    monitor.track_in_place(state)

    def step(solver: Solver) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        epoch, part = divmod(int(position[0]), parts)
        order = np.random.default_rng([task.seed, epoch]).permutation(len(solver.duals))
        rows = np.array_split(order, parts)[part]
        scored = {"train": (rows, solver.learn(rows))}
        return scored | {"validation": (held, solver.scores(held))} if solver is first and len(held) else scored

    def chart(split: str, rows: np.ndarray, scores: np.ndarray) -> None:
        hinge = np.maximum(0, 1 - np.where(labels[rows, None] == columns(task.label_count), scores, -scores))
        accuracy = (label_scores(scores).argmax(axis=1) == labels[rows]).mean()
        monitor.point(split, int(position[0]) / parts, float((hinge**2).sum(axis=1).mean()), float(accuracy))

    if position[0] < epochs * parts:  # or a resumed ensemble would cut the curves of a later member
        monitor.curves(int(position[0]) / parts, epochs)
    while position[0] < epochs * parts:
        scored, *_ = in_parallel(step, solvers)
        position += 1
        for split, (rows, scores) in scored.items():
            chart(split, rows, scores)
        monitor.progress(task.stage, int(position[0]) / (epochs * parts), len(scored["train"][0]))
