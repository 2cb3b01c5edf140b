"""A run's scores for its validation rows and folds, each from a model that had not seen the row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.data.identity import text_hashes
from sentilab.backend.errors import UserError
from sentilab.backend.models import storage
from sentilab.backend.runs import saved
from sentilab.backend.runs.run import HELD_OUT, Run
from sentilab.backend.targets.base import NONE, Label, values_of
from sentilab.backend.targets.kinds import stored_scores
from sentilab.backend.targets.metrics import Scores


@dataclass(frozen=True)
class HeldOutRecord:
    scores: Scores
    file_names: list[str]
    hashes: np.ndarray  # of the rows' texts
    files: np.ndarray  # positions in `file_names`
    rows: np.ndarray  # in those files, from 1

    @classmethod
    def of(cls, scores: Scores, corpus: Corpus, held: Split) -> "HeldOutRecord":
        places, rows = corpus.places(held.positions)
        names, files = np.unique(places, return_inverse=True)
        return cls(scores, names.tolist(), text_hashes(held.texts), files, rows)

    def save(self, run: Run) -> None:
        arrays = {**self.scores.arrays(), "hashes": self.hashes, "files": self.files, "rows": self.rows}
        storage.write(run.folder / HELD_OUT, arrays, {"labels": self.scores.labels, "file_names": self.file_names})

    @classmethod
    def load(cls, run: Run) -> "HeldOutRecord":
        if HELD_OUT not in run.finished().checksums:
            raise UserError(f"Run '{run.name}' has no held-out scores: it was imported, or is of an earlier release.")
        with run.reading(HELD_OUT):
            arrays, metadata = saved.read(run, HELD_OUT)
            places, labels = [arrays.pop(name) for name in ("hashes", "files", "rows")], metadata["labels"]
            return cls(stored_scores(labels, len(labels), arrays), metadata["file_names"], *places)

    def as_dicts(self, labels: list[Label]) -> list[dict[str, Any]]:
        """In the order of the source."""
        scores = self.scores
        truth, predicted = values_of(scores.truth, labels), values_of(scores.predicted, labels)
        return [
            {
                "file": self.file_names[self.files[at]],
                "row": int(self.rows[at]),
                "label": truth[at],
                "probability": (
                    scores.true_probabilities[at]
                    if scores.truth.ndim == 1
                    else scores.true_probabilities[at][scores.truth[at] != NONE]
                ).tolist(),
                "predicted": predicted[at],
                "confidence": float(scores.confidence[at]),
            }
            for at in np.lexsort([self.rows, self.files]).tolist()
        ]
