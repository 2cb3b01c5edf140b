"""A model's score as it would be without the journal's changes to the scored rows."""

from collections.abc import Sequence

import numpy as np

from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.data.splits import partition
from sentilab.backend.evaluation.relabelling import Relabelling
from sentilab.backend.io.labels import answer_hashes
from sentilab.backend.io.ledger import with_entries
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.settings import SEED
from sentilab.backend.targets.metrics import Scores


def relabelling(
    classifier: Classifier, corpus: Corpus, rows: Split, scores: Scores, are_test_rows: bool
) -> Relabelling | None:
    """`scores` are for `rows`, which are the corpus's test rows or else all. None if the journal has changed none."""
    if not (edits := corpus.edits) or not len(scores):
        return None
    given = sum(edits.given.splits.values(), Split.empty())
    is_corrected = np.isin(rows.positions, edits.corrected)
    dropped = np.intersect1d(edits.dropped, given.positions[given.labels >= 0])
    if len(dropped) and are_test_rows:
        undropped = with_entries(edits.given, [entry for entry in edits.entries if "drop" not in entry])
        dropped = np.intersect1d(dropped, partition(undropped, 0.0, SEED).test.positions)
    if not (is_corrected.any() or len(dropped)):
        return None

    order = np.argsort(given.positions)
    changed = given.take(
        order[np.searchsorted(given.positions[order], np.append(rows.positions[is_corrected], dropped))]
    )
    answers = classifier.target.decide(classifier.predict(changed.texts).probabilities)

    def hashes(labels: Sequence[str], y: np.ndarray) -> np.ndarray:
        return answer_hashes([*map(edits.present_name, labels)], y)

    are_right = hashes(classifier.labels, answers) == hashes(edits.given.labels, edits.given.y(changed))
    hits = scores.right[~is_corrected].sum() + are_right.sum()
    return Relabelling(
        int(is_corrected.sum()), len(dropped), scores.accuracy, float(hits / (len(scores) + len(dropped)))
    )
