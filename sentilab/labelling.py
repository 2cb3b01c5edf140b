"""The Label screen's loop, from Python."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from sentilab.backend.data.arrays import cell_text, cell_texts
from sentilab.backend.data.corpus import UNLABELLED
from sentilab.backend.data.source import Source, joined_columns
from sentilab.backend.errors import UserError
from sentilab.backend.hub.cache import HubUnreachable
from sentilab.backend.io.load import load_for_labelling
from sentilab.backend.labelling import labeller as backend
from sentilab.backend.labelling.curve import Curve
from sentilab.backend.labelling.export import labelled_table
from sentilab.backend.models.settings import AUTO
from sentilab.backend.runs.outputs import open_output


@dataclass(frozen=True)
class Item:
    row: int  # among the source's data rows, from 1
    text: str
    suggestions: list[str]  # the likeliest first


Rows = int | Item | Iterable[int | Item]


class Labeller:
    """Every decision is in the data's journal when its call returns. The app and `train` see it there."""

    def __init__(self, labeller: backend.Labeller, encoder: str | None) -> None:
        self._labeller, self._decisions = labeller, labeller.decisions
        self._encoder = encoder  # until it has been opened

    def __repr__(self) -> str:
        done, name = self._decisions.labelled, self._decisions.given.name
        return f"<sentilab.Labeller of {name!r}: {done:,} of {len(self._decisions.rows):,} rows labelled>"

    @property
    def labels(self) -> list[str]:
        return list(self.counts())

    def counts(self) -> dict[str, int]:
        self._labeller.ledger.catch_up()
        return self._decisions.counts()

    def next(self, count: int = 1) -> list[Item]:
        """The most useful unlabelled rows, given every answer so far. They come again until they are answered."""
        self._labeller.advice = self._labeller.advisor.advise(self._ready(), count)
        return [*map(self._item, islice(self._labeller.upcoming(), max(0, count)))]

    def search(self, query: str) -> list[Item]:
        """The unlabelled rows that contain a text, in any case."""
        self._labeller.ledger.catch_up()
        return [*map(self._item, self._labeller.matching(query, self._labeller.among(labelled=False)).tolist())]

    def nearest(self, row: int | Item, count: int = 20) -> list[Item]:
        """The unlabelled rows that are most like this one."""
        now, [known] = self._ready(), self._rows(row)
        return [*map(self._item, self._labeller.advisor.nearest(now, known, now.codes == UNLABELLED, count).tolist())]

    def curve(self) -> Curve | None:
        """Accuracy on random rows by the number of labels, in `points`, and whether more of them `pays`."""
        return self._labeller.advisor.curve(self._ready())

    def assign(self, rows: Rows, label: object) -> None:
        """Give one row, or several, a label or a list of labels. A row that had one already counts as checked."""
        found, labels = self._rows(rows), label if isinstance(label, list | tuple | set | frozenset) else [label]
        self._labeller.assign(
            found, cell_texts(labels, "labels"), checked=bool((self._decisions.codes[found] >= 0).all())
        )

    def skip(self, rows: Rows) -> None:
        """They come again only when no others are left."""
        self._labeller.skip(self._rows(rows))

    def drop(self, rows: Rows) -> None:
        """Leave rows out of training and of exports."""
        self._labeller.drop(self._rows(rows))

    def add_label(self, name: object) -> None:
        self._labeller.add(cell_text(name))

    def rename(self, label: object, name: object) -> None:
        """If another label has that name, the two merge."""
        self._labeller.rename(cell_text(label), cell_text(name))

    def undo(self) -> bool:
        """Take back the last decision. Returns whether there was one."""
        return self._labeller.undo() is not None

    def export(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Write every row that is not dropped, with its own columns and its label. `force` replaces a file."""
        self._labeller.ledger.catch_up()
        with open_output(os.fspath(path), [self._decisions.given.source], force=force) as writer:
            writer.write(labelled_table(self._decisions.given, self._decisions.entries))

    def _ready(self) -> backend.Snapshot:
        self._labeller.ledger.catch_up()
        advisor, now, name = self._labeller.advisor, self._labeller.snapshot(), self._encoder
        try:
            if name:
                advisor.use_encoder(name)
        except HubUnreachable as error:
            if name != AUTO:
                raise
            logging.getLogger("sentilab").warning("Labelling goes on with n-grams. %s", error)
        self._encoder = None
        while advisor.read_on(now) < 1:
            pass
        return now

    def _item(self, row: int) -> Item:
        return Item(
            int(self._decisions.rows.positions[row]) + 1,
            self._labeller.text(row),
            [*self._labeller.suggestion(row).ranked],
        )

    def _rows(self, numbers: Rows) -> np.ndarray:
        given = list(numbers) if isinstance(numbers, Iterable) and not isinstance(numbers, str) else [numbers]
        given = [one.row if isinstance(one, Item) else one for one in given]
        rows = self._decisions.at_positions(
            np.array([n - 1 if isinstance(n, int | np.integer) and abs(n) < 2**62 else -1 for n in given], np.int64)
        )
        if (rows < 0).any():
            raise UserError(f"There is no row {given[int(rows.argmin())]!r}. Rows count from 1, as in an item's `row`.")
        return rows


def labeller(
    data: str | os.PathLike[str],
    labels: Iterable[object] = (),
    *,
    encoder: str | os.PathLike[str] | None = AUTO,
    text: str | int | Sequence[str | int] = (),
    label: str | int | Sequence[str | int] | None = None,
    several: bool = False,
    **reading: Any,
) -> Labeller:
    """Label a file, a folder or a hub data set, which is never written to. `labels` are added to those that it has.

    `encoder` is a hub name, a folder, or None for n-grams alone. With `several`, a text can have any number of
    labels. The other keywords are those of `train`.
    """
    if not isinstance(data, str | os.PathLike):
        raise UserError("Give the name of a file, a folder or a hub data set. Save a data frame or a list first.")
    if unknown := reading.keys() - vars(Source("")).keys():
        raise UserError(f"labeller has no keyword '{min(unknown)}'.")
    columns, names = tuple(map(str, [text] if isinstance(text, str | int) else text)), cell_texts(labels, "labels")
    source = Source(os.fspath(data), text=columns, label=joined_columns(label), **reading)
    opened = backend.Labeller(load_for_labelling(source.absolute(), names))
    opened.begin_with(names)
    if several:
        opened.allow_several()
    return Labeller(opened, None if encoder in (None, "none") else os.fspath(encoder or AUTO))
