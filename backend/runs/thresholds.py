"""A run's threshold: chosen on its held-out rows, reported on its test split, and kept in its folder."""

from dataclasses import asdict, dataclass

from sentilab.backend.errors import UserError
from sentilab.backend.evaluation.thresholds import Outcome, Ranking
from sentilab.backend.files import write_json
from sentilab.backend.io.labels import label_key
from sentilab.backend.models.threshold import Threshold
from sentilab.backend.runs import saved
from sentilab.backend.runs.held_out import HeldOutRecord
from sentilab.backend.runs.run import THRESHOLD, Run
from sentilab.backend.wording import listed, quoted


@dataclass(frozen=True)
class Rankings:
    held_out: Ranking
    test: Ranking | None

    @classmethod
    def of(cls, run: Run, label: str | None = None) -> "Rankings":
        result, held_out = run.finished(), HeldOutRecord.load(run).scores
        if not len(held_out):
            raise UserError(f"Run '{run.name}' held out no rows to choose on. Train it again with --folds 5.")
        if label is not None:
            if (known := next((name for name in result.labels if label_key(name) == label_key(label)), None)) is None:
                raise UserError(f"Run '{run.name}' has no label {quoted(label)}. It has {listed(result.labels)}.")
            label = known
        return cls(
            Ranking.of(held_out, label), Ranking.of(saved.load_scores(run), label) if result.rows["test"] else None
        )

    def outcomes(self, value: float) -> dict[str, Outcome]:
        return {name: ranking.outcome(value) for name, ranking in vars(self).items() if ranking}


def choose(run: Run, precision: float | None, recall: float | None, label: str | None, level: float) -> Threshold:
    """The threshold for one of the two goals, which is then kept."""
    goals = [(name, goal) for name, goal in (("precision", precision), ("recall", recall)) if goal is not None]
    if len(goals) != 1:
        raise UserError("Give either a precision or a recall.")
    keep(run, chosen := Rankings.of(run, label).held_out.threshold_for(*goals[0], level))
    return chosen


def keep(run: Run, threshold: Threshold | None) -> None:
    run.finished()
    if threshold:
        write_json(run.folder / THRESHOLD, asdict(threshold))
    else:
        (run.folder / THRESHOLD).unlink(missing_ok=True)
