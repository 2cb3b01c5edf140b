"""The model in the loop. It works on a pool of bounded size, so its time does not grow with the data."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentilab.backend.data import arrays
from sentilab.backend.data.corpus import SPLITS, UNLABELLED
from sentilab.backend.data.identity import scrambled
from sentilab.backend.io.decisions import Decisions
from sentilab.backend.labelling import choice
from sentilab.backend.labelling.curve import Curve, learning_curve
from sentilab.backend.labelling.learners import EncoderLearner, Learner, Lesson, NgramLearner, open_encoder
from sentilab.backend.labelling.suggestion import Suggestion
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.base import Target
from sentilab.backend.targets.kinds import target_for

POOL_ROWS, POOL_CHARACTERS = 20_000, 4_000_000  # of the unlabelled rows, and again of the labelled ones
ENCODED_CHARACTERS, LEAST_ENCODED = 800_000, 200  # of those; the latter in rows
CHARACTERS_READ = 2000  # of a text, for these budgets: half from its start and half from its end
ENCODED_AT_ONCE = 20_000  # characters; a second or two
SUGGESTIONS = 9
CELLS_AT_ONCE = 1 << 22  # texts times labels


@dataclass(frozen=True)
class Snapshot:
    """The decisions at one moment, for another thread."""

    target: Target
    answers: np.ndarray  # for each code
    codes: np.ndarray
    steps: np.ndarray
    is_skipped: np.ndarray

    @classmethod
    def of(cls, decisions: Decisions) -> "Snapshot":
        answers = decisions.answers()
        return cls(
            target_for(answers, list(decisions.names.values())),
            answers,
            decisions.codes.copy(),
            decisions.steps.copy(),
            decisions.is_skipped.copy(),
        )


@dataclass(frozen=True)
class Advice:
    queue: list[int] = field(default_factory=list)  # rows, the most useful first
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # sorted
    likeliest: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.int64))  # [row, rank]; -1 for none
    given: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # how many of those it would give
    labels: Sequence[str] = ()
    learner: str = ""

    def suggestion(self, row: int) -> Suggestion:
        at = np.searchsorted(self.rows, row)
        if row not in self.rows[at : at + 1]:
            return Suggestion()
        ranked = [self.labels[label] for label in self.likeliest[at].tolist() if label >= 0]
        return Suggestion(ranked, ranked[: self.given[at]])


class Pool:
    """Some rows, with their texts as far as they are read, and the learners on those."""

    def __init__(self, rows: np.ndarray, texts: pa.ChunkedArray, encoder: Encoder | None) -> None:
        self.rows, self.texts = rows, _shortened(arrays.take(texts, rows))
        self.lengths = np.asarray(pc.utf8_length(self.texts))
        self.encoded = EncoderLearner(self.texts, encoder) if encoder else None

    @cached_property
    def ngrams(self) -> NgramLearner:
        return NgramLearner(self.texts)


class Advisor:
    """Any thread may call it, and calls wait for each other. It never changes the decisions."""

    def __init__(self, decisions: Decisions) -> None:
        self._texts, self._hashes = decisions.rows.texts, decisions.hashes
        self._may_learn = decisions.homes != SPLITS.index("test")
        self._lengths = np.asarray(pc.binary_length(self._texts)).clip(max=CHARACTERS_READ)
        self._is_blank = arrays.is_blank(self._texts)
        order = np.argsort(scrambled(decisions.ids), kind="stable")
        self.order = np.append(
            order[~self._is_blank[order]], order[self._is_blank[order]]
        )  # random, but always the same
        self._encoder: Encoder | None = None
        self._pool: Pool | None = None
        self._open_at_first = 0  # of its rows
        self._spread: tuple[object, np.ndarray, np.ndarray, np.ndarray] | None = None
        self._lock = threading.RLock()

    @property
    def has_encoder(self) -> bool:
        return self._encoder is not None

    def use_encoder(self, name: str | None, progress: Progress = silent) -> None:
        """Without a name, the one that suits the texts' language."""
        encoder = open_encoder(name, self._texts, progress)
        with self._lock:
            self._encoder = encoder
            if self._pool:
                self._pool.encoded = EncoderLearner(self._pool.texts, encoder)

    def read_on(self, now: Snapshot) -> float:
        """Put a few more texts through the encoder. Returns the share of its work that is done."""
        with self._lock:
            pool = self._pool_for(now)
            if not pool.encoded:
                return 1.0
            codes = now.codes[pool.rows]
            sides = (np.flatnonzero(codes >= 0), np.flatnonzero(codes == UNLABELLED))
            wanted = np.concatenate([_within(side, pool.lengths, ENCODED_CHARACTERS) for side in sides])
            missing = wanted[~pool.encoded.is_read(wanted)]
        pool.encoded.read(now_read := _within(missing, pool.lengths, ENCODED_AT_ONCE, least=1))
        return 1 - (len(missing) - len(now_read)) / max(1, len(wanted))

    def advise(self, now: Snapshot, count: int = choice.BATCH) -> Advice:
        with self._lock:
            pool, learner, known = self._reading(now)
            codes, lesson = now.codes[pool.rows[known]], self._lesson(now, pool, known)
            is_open = (codes == UNLABELLED) & ~now.is_skipped[pool.rows[known]] & ~self._is_blank[pool.rows[known]]
            is_open &= _are_new(self._hashes[pool.rows[known]], is_open)
            likeliest, given, gaps = _ranked(learner, lesson, known)
            if not is_open.any():
                chosen = known[:0]
            elif len(lesson.y) < choice.spread_size(len(now.target.labels)) or len(np.unique(lesson.y)) < 2:
                chosen = self._typical(learner, known, known[is_open], len(now.target.labels))
            else:
                places = known[is_open]
                chosen = places[choice.unsure_and_varied(gaps[is_open], lambda at: learner.vectors(places[at]), count)]
            order, labels = np.argsort(pool.rows[known]), lesson.target.labels
            return Advice(
                pool.rows[chosen].tolist(),
                pool.rows[known][order],
                likeliest[order],
                given[order],
                labels,
                learner.title,
            )

    def curve(self, now: Snapshot, progress: Progress = silent) -> Curve | None:
        with self._lock:
            pool, learner, known = self._reading(now)
            lesson = self._lesson(now, pool, known)
        if len(now.target.labels) < 2:
            return None
        drawn = self.order[: self.drawn(now.codes, now.is_skipped)]
        return learning_curve(learner, lesson, np.isin(pool.rows[lesson.places], drawn), progress)

    def drawn(self, codes: np.ndarray, is_skipped: np.ndarray) -> int:
        """How far the random order has been answered. Up to there, the rows are a sample of all, chosen or not."""
        for start in range(0, len(self.order), 4096):
            rows = self.order[start : start + 4096]
            if len(left := np.flatnonzero((codes[rows] == UNLABELLED) & ~is_skipped[rows])):
                return start + int(left[0])
        return len(self.order)

    def nearest(self, now: Snapshot, row: int, wanted: np.ndarray, count: int) -> np.ndarray:
        """Of the pool's rows within a mask, those most like this one."""
        with self._lock:
            pool, learner, known = self._reading(now, row)
            [place], others = (
                np.flatnonzero(pool.rows == row),
                known[wanted[pool.rows[known]] & (pool.rows[known] != row)],
            )
            similarities = learner.vectors(others) @ learner.vectors(np.array([place]))[0]
            return pool.rows[others[np.argsort(-similarities, kind="stable")[:count]]]

    def _pool_for(self, now: Snapshot, needed: int | None = None) -> Pool:
        """The same one, until it lacks a needed row or an answer, or half of its open rows are used up."""
        is_open = (now.codes == UNLABELLED) & ~now.is_skipped
        latest = np.flatnonzero(now.steps == now.steps.max())[:1] if now.steps.any() else self.order[:0]
        musts = np.append(
            latest[(now.codes[latest] >= 0) & self._may_learn[latest]], [] if needed is None else [needed]
        ).astype(np.int64)
        if (pool := self._pool) and np.isin(musts, pool.rows).all():
            left = int(is_open[pool.rows].sum())
            if 2 * left >= self._open_at_first or left == is_open.sum():
                return pool
        labelled = self.order[((now.codes >= 0) & self._may_learn)[self.order]]
        sides = [
            _within(side[:POOL_ROWS], self._lengths, POOL_CHARACTERS)
            for side in (labelled, self.order[is_open[self.order]])
        ]
        rows = np.concatenate(sides)
        self._pool, self._open_at_first = (
            Pool(np.append(rows, np.setdiff1d(musts, rows)), self._texts, self._encoder),
            len(sides[1]),
        )
        return self._pool

    def _reading(self, now: Snapshot, needed: int | None = None) -> tuple[Pool, Learner, np.ndarray]:
        """The pool, its best learner that is ready, and the places that this has read."""
        pool = self._pool_for(now, needed)
        places = np.arange(len(pool.rows))
        is_open = now.codes[pool.rows] == UNLABELLED
        if pool.encoded:
            is_read = pool.encoded.is_read(places)
            if is_read.any() and is_read[is_open].sum() >= min(LEAST_ENCODED, is_open.sum()):
                return pool, pool.encoded, places[is_read]
        return pool, pool.ngrams, places

    def _lesson(self, now: Snapshot, pool: Pool, known: np.ndarray) -> Lesson:
        """In the order of the answers, after the source's own labels."""
        places = known[(now.codes[pool.rows[known]] >= 0) & self._may_learn[pool.rows[known]]]
        places = places[np.argsort(now.steps[pool.rows[places]], kind="stable")]
        return Lesson(now.target, places, now.answers[now.codes[pool.rows[places]]])

    def _typical(self, learner: Learner, known: np.ndarray, open_places: np.ndarray, labels: int) -> np.ndarray:
        """One text of each cluster, beginning with the clusters that have none with an answer."""
        key = (learner, len(known).bit_length(), choice.spread_size(labels))
        if not self._spread or self._spread[0] != key:
            self._spread = key, known, *choice.clusters(learner.vectors(known), key[2])
        _, places, members, typical = self._spread
        is_open = np.isin(places, open_places)
        typical = typical[np.argsort(np.isin(members[typical], members[~is_open]), kind="stable")]
        return places[typical[is_open[typical]]]


def _ranked(learner: Learner, lesson: Lesson, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each text's likeliest labels, how many of them it gets, and its margin. Where all labels tie, there is none."""
    labels = len(lesson.target.labels)
    likeliest, gaps = np.full((len(places), min(labels, SUGGESTIONS)), -1), np.zeros(len(places))
    given, target = np.ones(len(places), np.int64), lesson.target
    if labels > 1:
        logits_of, size = learner.fit(lesson), max(1, CELLS_AT_ONCE // labels)
        for block in (slice(start, start + size) for start in range(0, len(places), size)):
            logits = logits_of(places[block])
            best = np.argpartition(-logits, likeliest.shape[1] - 1, axis=1)[:, : likeliest.shape[1]]
            best = np.take_along_axis(best, np.argsort(-np.take_along_axis(logits, best, 1), axis=1), 1)
            if not target.exclusive:
                given[block] = (logits > 0).sum(axis=1).clip(min=int((lesson.y[:, 0] >= 0).all()))
            likeliest[block] = np.where(np.ptp(logits, axis=1, keepdims=True) > 1e-6, best, -1)
            gaps[block] = target.margins(target.probabilities(logits) if target.exclusive else logits)
    return likeliest, given, gaps


def _are_new(hashes: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """A mask of the first row of each text, where the rows that are not open go first."""
    order, is_first = np.argsort(is_open, kind="stable"), np.zeros(len(hashes), np.bool_)
    is_first[order[np.unique(hashes[order], return_index=True)[1]]] = True
    return is_first


def _within(rows: np.ndarray, lengths: np.ndarray, characters: int, least: int = LEAST_ENCODED) -> np.ndarray:
    return rows[: max(least, int(np.searchsorted(np.cumsum(lengths[rows]), characters)))]


def _shortened(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    half = CHARACTERS_READ // 2
    ends = pc.binary_join_element_wise(
        pc.utf8_slice_codeunits(texts, 0, half), pc.utf8_slice_codeunits(texts, -half), " "
    )
    return pc.if_else(pc.greater(pc.utf8_length(texts), CHARACTERS_READ), ends, texts)
