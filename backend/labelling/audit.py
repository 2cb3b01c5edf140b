"""Which labels are likely wrong: those that a model finds unlikely, when it has not seen their rows."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.compiled import announcing_compilation
from sentilab.backend.data import leakage
from sentilab.backend.data.corpus import Corpus, Split
from sentilab.backend.errors import UserError
from sentilab.backend.evaluation.explain import evidence
from sentilab.backend.files import home
from sentilab.backend.io.load import check_learnable
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.estimator import Estimator
from sentilab.backend.models.settings import SEED, Config
from sentilab.backend.models.task import Callbacks, Examples
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.targets.single_label import SingleLabel

SMALL_BYTES = 2_000_000  # up to here, `ngram` and `embed` can afford twice the folds
WORDS = 4


@dataclass(frozen=True)
class Audit:
    """Every labelled row, the most doubtful first. Those that have been checked come last, with a score of 0."""

    rows: Split
    scores: Scores
    doubts: np.ndarray  # the probability of any other label than the row's
    classifier: Classifier  # trained on all but the test rows

    def __len__(self) -> int:
        return len(self.rows)

    def label(self, at: int) -> str:
        return self.scores.labels[self.scores.truth[at]]

    def suggestions(self, at: int) -> list[str]:
        return [self.scores.labels[code] for code in self.scores.likeliest[at].tolist()]

    def words(self, at: int) -> list[str]:
        """What speaks for the suggested label against the row's own; none if the two agree."""
        if self.scores.right[at]:
            return []
        text, own = self.rows.texts[at].as_py(), int(self.scores.truth[at])
        return evidence(self.classifier, text, int(self.scores.predicted[at]), own, WORDS)


class _Reporting(Callbacks):
    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress

    def progress(self, stage: str, done: float | None, texts: int = 0) -> None:
        self._progress(stage, done)


def audit(corpus: Corpus, config: Config, device: str = "cpu", progress: Progress = silent) -> Audit:
    """Near-copies share a fold, so none vouches for another. Test rows are judged, but never learnt from."""
    check_learnable(corpus)
    if not (config.calibrate and config.is_trainable) or "time" in config.settings():
        raise UserError("The audit needs one model with calibrated probabilities, such as ngram or embed.")
    learnt, test = (
        corpus.splits["train"] + corpus.splits.get("validation", Split.empty()),
        corpus.splits.get("test", Split.empty()),
    )
    order = np.argsort(np.bincount(learnt.labels, minlength=len(corpus.labels)) == 0, kind="stable")
    codes, known = np.argsort(order).astype(np.int32), len(np.unique(learnt.labels))
    labels, y = [corpus.labels[code] for code in order], codes[learnt.labels]
    folds = config.fold_count * (2 if learnt.texts.nbytes <= SMALL_BYTES and not config.uses_device else 1)
    with announcing_compilation(progress):
        examples = Examples(
            learnt.texts, y, clusters=leakage.clusters_for_splitting(corpus.signatures(learnt), learnt.texts)
        )
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        trained = Estimator(config, SEED, device).fit(
            SingleLabel(labels[:known]),
            examples,
            0,
            callbacks=_Reporting(progress),
            cache_folder=home(),
            fold_count=folds,
        )
        is_held_out = np.isin(np.arange(len(learnt)), trained.held_out_rows)
        others = learnt.take(~is_held_out) + test  # a label's only row is in no fold
        scores = trained.classifier.score(others.texts, codes[others.labels], labels[known:], progress)
    rows, scores = (
        learnt.take(is_held_out) + others,
        Scores.joined([scores.take(np.arange(0)), trained.held_out, scores]),
    )
    doubts = 1 - scores.true_probabilities.astype(np.float64)
    doubts[np.isin(rows.positions, corpus.edits.checked if corpus.edits else [])] = 0
    ranks = np.lexsort([rows.positions, -doubts])
    return Audit(rows.take(ranks), scores.take(ranks), doubts[ranks], trained.classifier)
