"""Runs from Python: `train` one, or `load` one that is saved."""

import logging
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, cast

from sentilab.backend.data.arrays import cell_text, cell_texts
from sentilab.backend.data.source import Source, joined_columns
from sentilab.backend.errors import UserError
from sentilab.backend.io import memory
from sentilab.backend.models.registry import DEFAULT_MODEL, preset
from sentilab.backend.models.settings import SEED
from sentilab.backend.runs import store
from sentilab.backend.runs.held_out import HeldOutRecord
from sentilab.backend.runs.run import Run, Spec
from sentilab.backend.runs.saved import load_model
from sentilab.backend.serving.predictor import Predictor
from sentilab.backend.training import launch


class Model(Predictor):
    """A finished run. `labels` orders the columns of `predict_proba`, and `result` holds its scores and times."""

    def __init__(self, run: Run, device: str = "auto") -> None:
        super().__init__(load_model(run, device))
        self.name, self.folder = run.name, run.folder
        self.result = replace(run.finished(), labels=cast(list[str], self.labels))

    def __repr__(self) -> str:
        return f"<sentilab.Model {self.name!r} with {len(self.labels)} labels>"

    def choose_threshold(
        self,
        *,
        precision: float | None = None,
        recall: float | None = None,
        label: object = None,
        confidence: float = 0.95,
    ) -> float:
        """As `sentilab threshold` does. It is kept with the run, and returned."""
        from sentilab.backend.runs import thresholds

        chosen = thresholds.choose(
            Run(self.folder), precision, recall, None if label is None else cell_text(label), confidence
        )
        self._classifier = replace(self._classifier, threshold=chosen)
        return chosen.value

    def held_out(self) -> list[dict[str, Any]]:
        """The rows behind the validation figures, each with the answer of a model that had not seen it.

        The keys are `file`, `row`, `label` with its `probability`, and `predicted` with its `confidence`.
        """
        return HeldOutRecord.load(Run(self.folder)).as_dicts(self.labels)

    def _texts(self, texts: Iterable[str]) -> list[str]:
        return cell_texts(texts, "texts")


def load(run: str | os.PathLike[str], device: str = "auto") -> Model:
    """A run by its name or its folder. With `auto`, only a large job goes to a GPU."""
    return Model(store.find(run), device)


def train(
    data: Any,
    labels: Iterable[object] | None = None,
    *,
    model: str = DEFAULT_MODEL,
    name: str | None = None,
    test: Any = None,
    text: str | int | Sequence[str | int] = (),
    label: str | int | Sequence[str | int] | None = None,
    tags: str | None = None,
    group: str | int | None = None,
    config: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    quote: str | None = None,
    train_split: str | None = None,
    validation_split: str | None = None,
    test_split: str | None = None,
    journal: bool = True,
    seed: int = SEED,
    device: str = "auto",
    **settings: Any,
) -> Model:
    """Train, score and save a run. The keywords are the command's flags.

    `data` is a source's name or path; a data frame, `Dataset` or `DatasetDict`; or texts, with their `labels`.
    """
    model_config, corpus = preset(model).config.changed(settings), None
    columns = Source(
        memory.TABLE,
        text=tuple(map(str, [text] if isinstance(text, str | int) else text)),
        label=joined_columns(label),
        tags=tags,
        group=None if group is None else str(group),
    )
    source = replace(columns, config=config, header=header, encoding=encoding, delimiter=delimiter, quote=quote)
    source = replace(source, train_split=train_split, validation_split=validation_split, test_split=test_split)

    if labels is None and _is_name(data) and (test is None or _is_name(test)):
        source = replace(source, data=os.fspath(data), test=None if test is None else os.fspath(test))
        source = source if journal else replace(source, journal=False)
    elif labels is None and memory.is_table(data) and source == columns:
        corpus = memory.from_tables(memory.to_tables(data, test), source)
    elif labels is not None and not _is_name(data) and test is None and source == Source(memory.TABLE):
        corpus = memory.from_lists(data, labels)
    else:
        raise UserError(
            "Give a source, a data frame, or a list of texts with a list of labels. A source takes every keyword, and "
            "another source as test. A data frame takes text, label, group, and another data frame as test."
        )
    started = launch.start([Spec(model, model_config, source, seed, device)], name, corpus)
    [run] = started.runs
    if started.in_foreground():
        raise KeyboardInterrupt(f"Continue with: sentilab resume {shlex.quote(run.name)}")
    if suggestion := run.finished().suggestion(model_config):
        logging.getLogger("sentilab").warning(suggestion)
    return Model(run, "cpu" if device == "cpu" else "auto")


def _is_name(data: object) -> bool:
    return isinstance(data, str | os.PathLike)
