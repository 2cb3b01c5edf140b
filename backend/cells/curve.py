"""How far back a gradient reaches, in plain numbers."""

from dataclasses import dataclass
from typing import Self

STEPS_BACK = 100
MARKED = (10, 50, 100)  # the steps back that tables show
FAINT = 0.01

FRESH_LESSON = (
    "Each step back shrinks the gradient, so nothing is learnt from words long past. That holds for a fresh LSTM too: "
    "its forget gate f is half shut. But f can open (here by a bias of 3), and then c carries the gradient back."
)
TRAINED_LESSON = (
    "How much a word can sway the verdict, by its distance from the end: the mean over the run's texts. Where a "
    "curve falls away, the model sees only the last words. A model that pools over time needs no long memory."
)


@dataclass(frozen=True)
class Curve:
    name: str
    sizes: list[float]  # at 0, 1, 2 … steps back, as shares of the largest; fewer than STEPS_BACK for short texts
    accuracy: float | None = None  # a trained run's, on its test split

    @classmethod
    def of(cls, name: str, sizes: list[float], accuracy: float | None = None) -> Self:
        return cls(name, [size / max(sizes) for size in sizes], accuracy)

    @property
    def reach(self) -> int:
        """The most steps back at which the gradient is not yet FAINT."""
        return max(back for back, size in enumerate(self.sizes) if size >= FAINT)


def figures(curves: list[Curve]) -> list[list[str]]:
    """A table, with its headings as the first row."""
    rows = [["", *(f"{back} back" for back in MARKED), f"above {FAINT:.0%}", "accuracy"]]
    for curve in curves:
        sizes = (_size(curve.sizes[back]) if back < len(curve.sizes) else "no text" for back in MARKED)
        reach = f"{curve.reach}{'+' * (curve.reach == len(curve.sizes) - 1)} step{'s' * (curve.reach != 1)}"
        rows.append([curve.name, *sizes, reach, "-" if curve.accuracy is None else f"{curve.accuracy:.1%}"])
    scored = any(curve.accuracy is not None for curve in curves)
    return [row if scored else row[:-1] for row in rows]


def _size(share: float) -> str:
    return f"{share:.0e}" if 0 < share < FAINT else f"{share:.2f}"
