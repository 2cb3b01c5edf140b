"""The candidates of a grid such as `c=0.1,1 model=ngram,nbsvm`. This module is light."""

import shlex
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from sentilab.backend.errors import UserError
from sentilab.backend.models.registry import closest_preset, preset
from sentilab.backend.models.settings import Config, format_setting

FOLDS = 5
MOST_CANDIDATES = 500
FIXED = ("folds", "grid", "validation")  # they decide the rows, which all candidates share


@dataclass(frozen=True)
class Entry:
    settings: dict[str, Any]  # its model, and its values of the grid
    config: Config

    @property
    def name(self) -> str:
        return " ".join(
            str(value) if key == "model" else f"{key}={format_setting(value)}" for key, value in self.settings.items()
        )


def entries(config: Config) -> list[Entry]:
    """The config's own changes hold for every model that has such a setting. So do the grid's keys."""
    model, changes = closest_preset(config)
    grid = {"model": [model]} | _parsed(config.grid or "")
    if twice := [key for key in grid if key in changes]:
        raise UserError(f"'{twice[0]}' is both set and in the grid. Give it in one place.")
    if (count := prod(map(len, grid.values()))) > MOST_CANDIDATES:
        raise UserError(f"The grid has {count:,} candidates, over the limit of {MOST_CANDIDATES}.")
    found: dict[Config, Entry] = {}
    for name, *values in product(*grid.values()):
        base, chosen = preset(name).config, dict(zip(list(grid)[1:], values, strict=True))
        if not base.can_be_swept:
            raise UserError(f"{name} is a search of its own. Cross-validate the models that it tries, such as embed.")
        fitting = {key: value for key, value in {**changes, **chosen}.items() if key in base.settings()}
        candidate = base.changed(fitting | {"grid": None, "folds": config.folds or FOLDS})
        found.setdefault(
            candidate,
            Entry({"model": name} | {key: candidate.as_dict()[key] for key in chosen if key in fitting}, candidate),
        )
    if unused := [key for key in grid if not any(key in entry.settings for entry in found.values())]:
        known = ", ".join(name for name in preset(grid["model"][0]).config.settings() if name not in FIXED)
        raise UserError(f"No model of the grid has a setting '{unused[0]}'. {grid['model'][0]} has: {known}.")
    return list(found.values())


def candidates(config: Config) -> list[Config]:
    """All that training with this config may fit."""
    return [entry.config for entry in entries(config)] if config.is_sweep else [config]


def check_takes_several_labels(*configs: Config) -> None:
    if not all(one.takes_several_labels for config in configs for one in candidates(config)):
        raise UserError("This model gives one label for each text. Choose ngram, embed, finetune, auto or lstm.")


def _parsed(grid: str) -> dict[str, list[str]]:
    try:
        parts = [part.partition("=") for part in shlex.split(grid)]
    except ValueError:
        parts = [(grid, "", "")]
    values: dict[str, list[str]] = {}
    for key, _, listed in parts:
        if key in FIXED:
            raise UserError(f"The grid cannot have '{key}', since all candidates get the same rows.")
        if not listed.strip(","):
            raise UserError(f"The grid has no values for '{key}'. Give them as in c=0.1,1.")
        values.setdefault(key.replace("-", "_"), []).extend(filter(None, listed.split(",")))
    return values
