"""The estimator: raw texts and their answers in, a calibrated classifier out, all in memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sentilab.backend.data import arrays, leakage
from sentilab.backend.data.signatures import signatures
from sentilab.backend.data.splits import hold_out
from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Texts
from sentilab.backend.models.cross_validation import fit_and_validate
from sentilab.backend.models.finishing import Trained, finished
from sentilab.backend.models.registry import family_of
from sentilab.backend.models.settings import SEED, Config
from sentilab.backend.models.sweep import search
from sentilab.backend.models.sweep.grid import check_takes_several_labels
from sentilab.backend.models.task import Callbacks, Examples, Task
from sentilab.backend.targets.base import Target

if TYPE_CHECKING:
    from sentilab.backend.models.neural.team import Team

MOST_SCORES = 500_000_000  # rows times labels


@dataclass(frozen=True)
class Estimator:
    config: Config
    seed: int = SEED
    device: str = "cpu"
    team: "Team | None" = None
    began_on: str | None = None  # see `Task`

    def fit(
        self,
        target: Target,
        examples: Examples[pa.ChunkedArray],
        validation_rows: int | None = None,
        *,
        unlabelled: Texts = (),
        refit: bool = False,
        callbacks: Callbacks | None = None,
        cache: dict[Any, Any] | None = None,
        cache_folder: Path | None = None,
        texts_to_score: int = 0,
        fold_count: int | None = None,
    ) -> Trained:
        """The last `validation_rows` of the examples are for validation; without a number, it holds some out itself.

        With `refit`, the classifier learns from those too. Fits on the same examples may share a `cache`.
        """
        config, callbacks = self.config, callbacks or Callbacks()
        if not len(examples):
            raise UserError("There are no rows to train on.")
        if len(target.labels) < 2:
            raise UserError("The training rows have only one label. Give examples of at least two.")
        if not target.exclusive:
            check_takes_several_labels(config)
        if len(examples) * len(target.labels) > MOST_SCORES:
            raise UserError(
                f"{len(examples):,} rows times {len(target.labels):,} labels is over the limit of {MOST_SCORES:,}. "
                "Merge labels, or train on a sample."
            )
        if validation_rows is None:
            share = config.validation if (config.needs_validation or not refit) and not config.is_sweep else 0.0
            examples, validation_rows = self._with_validation(target, examples, share)
        train_rows = len(examples) - validation_rows
        task = Task(
            target, examples, train_rows, unlabelled, refit, self.seed, self.device, callbacks,
            cache={} if cache is None else cache, cache_folder=cache_folder, texts_to_score=texts_to_score,
            fold_count=fold_count, team=self.team, began_on=self.began_on,
        )  # fmt: skip
        if config.is_sweep:
            task = task.on_all_rows()
            return finished(config, task, search.fit(config, task))
        return finished(config, task, fit_and_validate(family_of(config).fit, config, task))

    def _with_validation(
        self, target: Target, examples: Examples[pa.ChunkedArray], share: float
    ) -> tuple[Examples[pa.ChunkedArray], int]:
        """The examples with those that are held out moved to the end, and their number."""
        clusters = clusters_of(examples.inputs) if examples.clusters is None else examples.clusters
        held = (
            hold_out(clusters, target.strata(examples.y), share, self.seed) if share else np.zeros(len(examples), bool)
        )
        order = np.argsort(held, kind="stable")
        parts = (arrays.take(examples.inputs, np.flatnonzero(side)) for side in (~held, held))
        texts = pa.chunked_array([chunk for part in parts for chunk in part.chunks], examples.inputs.type)
        weights = None if examples.weights is None else examples.weights[order]
        return Examples(texts, examples.y[order], weights, clusters[order]), int(held.sum())


def clusters_of(texts: pa.ChunkedArray, groups: pa.ChunkedArray | None = None) -> np.ndarray:
    """For `Examples.clusters`: keys that keep near-copies, and the rows of a group, together."""
    found = signatures(texts)
    return leakage.clusters_for_splitting(found if groups is None else leakage.with_groups(found, groups), texts)
