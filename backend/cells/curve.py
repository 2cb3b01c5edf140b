"""How far back a gradient reaches, in plain numbers."""

from dataclasses import dataclass
from typing import Self

from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.runs.run import Result
from sentilab.backend.wording import counted

STEPS_BACK = 100
TABLE_STEPS = (10, 50, 100)  # the steps back that tables show
VANISHED = 0.01
LONG_TEXT = 50  # tokens; in a shorter text, there is little to forget

UNTRAINED_LESSON = (
    "Each step back shrinks the gradient, so nothing is learned from words long past. That holds for an untrained "
    "LSTM too: its forget gate f is half closed. But f can open (here by a bias of 3), and then c carries the "
    "gradient back."
)
TRAINED_LESSON = (
    "How much a word can change the prediction, by its distance from the end. "
    "Where a curve falls away, the model sees only the last words."
)
GATES_LESSON = "The RNN forgets, while the LSTM's gates have learned to remember."
CAVEATS = {
    "pooled": "the curve is flat because of pooling over time, not because the cell remembers.",
    "two-way": "reading backwards too gives the first words a short path to the prediction.",
    "hints": "n-gram hints raise the accuracy of any cell.",
    "guessing": "hardly better than guessing, so the curve shows little of what a cell can learn.",
}
SHORT_TEXTS = "The texts are too short to show what a long memory gains. Try long ones, such as imdb."


@dataclass(frozen=True)
class GradientCurve:
    name: str
    sizes: list[float]  # at 0, 1, 2 … steps back, as fractions of the largest; fewer than STEPS_BACK for short texts
    accuracy: float | None = None  # a trained run's, on its test split
    cell: str | None = None  # a trained run's
    caveats: tuple[str, ...] = ()  # keys of CAVEATS

    @classmethod
    def of(
        cls,
        name: str,
        sizes: list[float],
        accuracy: float | None = None,
        cell: str | None = None,
        caveats: tuple[str, ...] = (),
    ) -> Self:
        return cls(name, [size / max(sizes) for size in sizes], accuracy, cell, caveats)

    @property
    def reach(self) -> int:
        """The most steps back at which the gradient is at least VANISHED."""
        return max(back for back, size in enumerate(self.sizes) if size >= VANISHED)


def shortcuts(config: RecurrentConfig) -> tuple[str, ...]:
    """The keys of CAVEATS for whatever spares a model's cell from remembering."""
    present = {
        "pooled": config.readout != "last" or config.chunk_length > 0,  # the chunks' last states are pooled too
        "two-way": config.bidirectional,
        "hints": config.hints > 0,
    }
    return tuple(name for name, found in present.items() if found)


def caveats(config: RecurrentConfig, result: Result) -> tuple[str, ...]:
    """A run is guessing if it corrects under a tenth of the mistakes that the majority label would make."""
    accuracy, baseline = result.test_accuracy, result.majority_baseline
    if accuracy is not None and baseline is not None and accuracy - baseline < (1 - baseline) / 10:
        return *shortcuts(config), "guessing"
    return shortcuts(config)


def explanation(curves: list[GradientCurve]) -> str:
    """How to read the curves. It says that the RNN forgets and the LSTM does not only where they show it."""
    if not any(curve.cell for curve in curves):
        return UNTRAINED_LESSON
    rnns, lstms = ([c.reach for c in curves if c.cell == cell and not c.caveats] for cell in ("rnn", "lstm"))
    if rnns and lstms and max(rnns) < LONG_TEXT <= min(lstms):
        return f"{TRAINED_LESSON} {GATES_LESSON}"
    return TRAINED_LESSON


def warnings(curves: list[GradientCurve]) -> list[str]:
    """Why the curves may mislead, in a sentence for each reason."""
    found = []
    for caveat, text in CAVEATS.items():
        if names := [curve.name for curve in curves if caveat in curve.caveats]:
            found.append(f"{', '.join(names)}: {text}")
    if short := [curve.name for curve in curves if len(curve.sizes) < LONG_TEXT]:
        found.append(SHORT_TEXTS if len(short) == len(curves) else f"{', '.join(short)}: {SHORT_TEXTS}")
    return found


def figures(curves: list[GradientCurve]) -> list[list[str]]:
    """A table, with its headings as the first row."""
    rows = [["", *(f"{back} back" for back in TABLE_STEPS), f"above {VANISHED:.0%}", "accuracy"]]
    for curve in curves:
        sizes = (_size(curve.sizes[back]) if back < len(curve.sizes) else "no text" for back in TABLE_STEPS)
        reaches_the_end = curve.reach == len(curve.sizes) - 1
        reach = f"{curve.reach}+ steps" if reaches_the_end else counted(curve.reach, "step")
        rows.append([curve.name, *sizes, reach, "-" if curve.accuracy is None else f"{curve.accuracy:.1%}"])
    scored = any(curve.accuracy is not None for curve in curves)
    return [row if scored else row[:-1] for row in rows]


def _size(fraction: float) -> str:
    return f"{fraction:.0e}" if 0 < fraction < VANISHED else f"{fraction:.2f}"
