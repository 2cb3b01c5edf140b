"""The rows that a run trains, validates and tests on."""

from dataclasses import dataclass

import numpy as np

from backend.data.arrays import first_occurrences
from backend.data.corpus import Corpus, Split
from backend.errors import UserError

TEST_SHARE = 0.2
TEST_SEED = -1  # The same for every run, so that runs on one data set compare.


@dataclass(frozen=True)
class Partition:
    labels: tuple[str, ...]  # the labels that a model learns come first; after them, those seen only outside training
    learnable: int  # how many of `labels` occur in the training rows
    train: Split
    validation: Split
    test: Split
    unlabelled: Split
    positions: dict[str, np.ndarray]  # in the corpus's training split, of the parts that come from it


def partition(corpus: Corpus, validation: float, seed: int) -> Partition:
    """The corpus's own splits, with test and validation rows held out of its training rows where it has none."""
    if not 0 <= validation < 1:
        raise UserError(f"The validation share is {validation}. Give a number from 0 up to, but not including, 1.")
    splits = {name: corpus.splits.get(name, Split.empty()) for name in ("train", "validation", "test", "unlabelled")}
    pool = splits["train"]
    wanted = {"test": (TEST_SHARE, TEST_SEED), "validation": (validation, seed)}
    positions = {"train": np.arange(len(pool))}
    if missing := {name: how for name, how in wanted.items() if how[0] and not len(splits[name])}:
        groups = first_occurrences((pool + splits["validation"]).texts)
        groups, in_validation = groups[: len(pool)], groups[len(pool) :]
        rows = np.arange(len(pool))
        for name, (share, its_seed) in missing.items():
            held = _hold_out(groups[rows], pool.labels[rows], share, its_seed, kept=in_validation)
            positions[name], rows = rows[held], rows[~held]
        positions["train"] = rows
        splits |= {name: pool.take(some) for name, some in positions.items()}

    learnt = np.bincount(pool.labels, minlength=len(corpus.labels)) > 0
    order = np.argsort(~learnt, kind="stable")
    codes = np.argsort(order).astype(np.int32)
    for name in ("train", "validation", "test"):
        splits[name] = Split(splits[name].texts, codes[splits[name].labels])
    return Partition(tuple(corpus.labels[label] for label in order), int(learnt.sum()), **splits, positions=positions)


def _hold_out(groups: np.ndarray, labels: np.ndarray, share: float, seed: int, kept: np.ndarray) -> np.ndarray:
    """A mask of about `share` of each label's rows. A group (the rows of one text) goes or stays as a whole."""
    count = max(groups.max(), kept.max(initial=0)) + 1
    sizes = np.bincount(groups, minlength=count)
    label_of = np.zeros(count, np.int32)  # A text with several labels counts under one of them.
    np.maximum.at(label_of, groups, labels)
    # Rounding the running total spreads the remainders, so that many small labels still give their share.
    quotas = np.diff(np.round(np.cumsum(np.bincount(labels)) * share), prepend=0)

    # Groups queue at random, but one that exceeds its label's quota by itself waits at the back.
    ranks = _scrambled(count, seed) | (sizes > quotas[label_of]).astype(np.int64) << 62
    last = np.zeros(len(quotas), np.int64)
    np.maximum.at(last, labels, ranks[groups])
    free = sizes > 0
    free[kept] = False
    free[groups[ranks[groups] == last[labels]]] = False  # Each label keeps the last of its groups for training.

    queue = np.flatnonzero(free)
    queue = queue[np.argsort(ranks[queue])]
    queue = queue[np.argsort(label_of[queue], kind="stable")]
    queued_labels = label_of[queue]
    ahead = np.cumsum(sizes[queue]) - sizes[queue]
    ahead -= ahead[np.searchsorted(queued_labels, queued_labels)]
    chosen = queue[ahead + sizes[queue] / 2 <= quotas[queued_labels]]
    held = np.zeros(count, np.bool_)
    held[chosen if len(chosen) else queue[:1]] = True
    return held[groups]


def _scrambled(count: int, seed: int) -> np.ndarray:
    """62-bit random numbers from SplitMix64. numpy's generators may change with its version, and a split must not."""
    state = np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15 + int(seed) % 2**64
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9
    state = (state ^ state >> 27) * 0x94D049BB133111EB
    return ((state ^ state >> 31) >> 2).astype(np.int64)
