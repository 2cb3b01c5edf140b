"""The classic recipes beside their published figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.models.registry import CLASSICS, PRESETS, RECURRENT
from sentilab.backend.runs.run import Run, Spec

SEEDS = (42, 43, 44)  # a recipe that is unstable by nature runs with all of them


@dataclass(frozen=True)
class RecipeResult:
    model: str
    run: str
    seed: int
    status: str
    published: float | None
    accept: tuple[float, float] | None
    test_accuracy: float | None
    seconds: float | None
    reproduced: bool | None  # None while it runs, and for a recipe with nothing to meet


def recipes(source: Source, device: str, names: Sequence[str] = ()) -> list[Spec]:
    """The quick ones first; those that can share text work are neighbours."""
    if unknown := [name for name in names if name not in CLASSICS]:
        raise UserError(f"There is no classic recipe '{unknown[0]}'. Choose among: {', '.join(CLASSICS)}.")
    chosen = {name: PRESETS[name] for name in CLASSICS if name in names or not names}
    ordered = sorted(chosen, key=lambda name: (chosen[name].family == RECURRENT, not chosen[name].accept))
    return [
        Spec(name, chosen[name].config, source, seed, device)
        for name in ordered
        for seed in (SEEDS[:1] if chosen[name].accept else SEEDS)
    ]


def rows(runs: Iterable[Run]) -> list[RecipeResult]:
    return [_row(run) for run in runs]


def _row(run: Run) -> RecipeResult:
    preset, result = PRESETS[run.spec.model], run.result()
    accuracy, seconds = (result.test_accuracy, result.total_seconds) if result else (None, None)
    reproduced = None
    if preset.accept and accuracy is not None:
        reproduced = preset.accept[0] - 1e-9 <= accuracy <= preset.accept[1] + 1e-9
    status = run.state().status
    return RecipeResult(
        run.spec.model, run.name, run.spec.seed, status, preset.published, preset.accept, accuracy, seconds, reproduced
    )
