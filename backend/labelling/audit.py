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
from sentilab.backend.labelling.suggestion import Suggestion
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.estimator import Estimator
from sentilab.backend.models.neural.config import TrainerConfig
from sentilab.backend.models.settings import SEED, Config
from sentilab.backend.models.task import Callbacks, Examples
from sentilab.backend.progress import Progress, silent
from sentilab.backend.targets.base import NONE
from sentilab.backend.targets.kinds import target_for
from sentilab.backend.targets.metrics import Scores
from sentilab.backend.targets.tag_scores import TagScores

SMALL_BYTES = 2_000_000  # up to here, `ngram` and `embed` can afford twice the folds
SLIPS = 0.05  # the share of labels that is taken to be missing, and to be wrong, where a text has several
WORDS = 4


@dataclass(frozen=True)
class Audit:
    """Every labelled row, the most doubtful first. Those that have been checked come last, with a score of 0."""

    rows: Split
    scores: Scores
    doubts: np.ndarray  # from 0 to 1
    wrong: np.ndarray  # for each row: the label that it should likeliest lose, or NONE
    missing: np.ndarray  # and the one that it should gain
    classifier: Classifier  # trained on all but the test rows

    def __len__(self) -> int:
        return len(self.rows)

    def suggestion(self, at: int) -> Suggestion:
        """Of several labels, it changes the one that is most in doubt."""
        own = set(self.scores.names(self.scores.truth[at])) - {*self.scores.names(self.wrong[at])}
        given = [*sorted(own), *self.scores.names(self.missing[at])]
        return Suggestion(self.scores.names(self.scores.likeliest[at]), given)

    def words(self, at: int) -> list[str]:
        """What speaks for the missing label, and against the wrong one."""
        if self.wrong[at] == self.missing[at]:
            return []
        return evidence(self.classifier, self.rows.texts[at].as_py(), int(self.missing[at]), int(self.wrong[at]), WORDS)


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
    is_known = corpus.label_counts(learnt) > 0
    order, known = np.argsort(~is_known, kind="stable"), int(is_known.sum())
    codes, labels = np.append(np.argsort(order), NONE).astype(np.int32), [corpus.labels[code] for code in order]
    y = codes[corpus.y(learnt)]
    folds = config.fold_count * (
        2 if learnt.texts.nbytes <= SMALL_BYTES and not isinstance(config, TrainerConfig) else 1
    )
    with announcing_compilation(progress):
        examples = Examples(
            learnt.texts, y, clusters=leakage.clusters_for_splitting(corpus.signatures(learnt), learnt.texts)
        )
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        trained = Estimator(config, SEED, device).fit(
            target_for(y, labels[:known]),
            examples,
            0,
            callbacks=_Reporting(progress),
            cache_folder=home(),
            fold_count=folds,
        )
        is_held_out = np.isin(np.arange(len(learnt)), trained.held_out_rows)
        others = learnt.take(~is_held_out) + test  # a label's only row is in no fold
        scores = trained.classifier.score(others.texts, codes[corpus.y(others)], labels[known:], progress)
    rows, scores = (
        learnt.take(is_held_out) + others,
        Scores.joined([scores.take(np.arange(0)), trained.held_out, scores]),
    )
    doubts, wrong, missing = _doubts(scores)
    doubts[np.isin(rows.positions, corpus.edits.checked if corpus.edits else [])] = 0
    ranks = np.lexsort([rows.positions, -doubts])
    return Audit(rows.take(ranks), scores.take(ranks), doubts[ranks], wrong[ranks], missing[ranks], trained.classifier)


def _doubts(scores: Scores) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of one label, the probability of any other. Of several, that of the likeliest slip, by Bayes' rule.

    A rare label is unlikely on any row. It is only suspect where it is less likely than a label given at random.
    """
    if not isinstance(scores, TagScores):
        return 1 - scores.true_probabilities.astype(np.float64), scores.truth, scores.predicted
    rows, has = np.arange(len(scores)), scores.truth != NONE
    of_own = np.where(has, scores.true_probabilities.astype(np.float64), 1).clip(1e-9, 1 - 1e-9)
    of_others = np.where(
        (scores.likeliest[:, :, None] == scores.truth[:, None]).any(axis=2), 0, scores.probabilities.astype(np.float64)
    ).clip(max=1 - 1e-9)
    least, most = of_own.min(axis=1), of_others.max(axis=1)
    wrong_odds, missing_odds = (
        SLIPS * has.sum(axis=1).mean() / scores.known * (1 - least) / least,
        SLIPS * most / (1 - most),
    )
    odds, is_wrong = wrong_odds + missing_odds, (wrong_odds > missing_odds) & has[:, 0]
    wrong = np.where(is_wrong | (wrong_odds > 1), scores.truth[rows, of_own.argmin(axis=1)], NONE)
    missing = np.where((most > 0.5) | (~is_wrong & (most > 0)), scores.likeliest[rows, of_others.argmax(axis=1)], NONE)
    return odds / (1 + odds), wrong, missing
