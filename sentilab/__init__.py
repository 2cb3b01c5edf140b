"""sentilab from Python: `train` a model, or `load` a saved run.

import sentilab

model = sentilab.train("demo")
model.predict(["a wonderful film", "a waste of time"])
"""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.models.presets import DEFAULT_MODEL, preset
from sentilab.backend.models.settings import SEED
from sentilab.backend.runs import store
from sentilab.backend.runs.run import Run, Spec

if TYPE_CHECKING:
    import numpy as np
    from textual.app import App

    from sentilab.backend.analysis.explain import Explanation
    from sentilab.backend.targets.base import Label

__all__ = ["Model", "UserError", "app", "load", "train"]


class Model:
    """A finished run. `labels` orders the columns of `predict_proba`, and `result` holds its scores and times."""

    def __init__(self, run: Run) -> None:
        from sentilab.backend.runs.saved import load_model
        from sentilab.backend.targets.base import LABEL_TYPES

        self._classifier = load_model(run)
        self._values = {name: LABEL_TYPES[self._classifier.label_type](name) for name in self._classifier.labels}
        self.name, self.folder = run.name, run.folder
        self.labels: list[Any] = list(self._values.values())
        self.result = replace(run.finished(), labels=self.labels)

    def __repr__(self) -> str:
        return f"<sentilab.Model {self.name!r} with {len(self.labels)} labels>"

    def predict(self, texts: Iterable[str]) -> "list[Label | None]":
        """Each text's label, or None if the model knows none of its tokens."""
        names = self._classifier.verdicts(self._classifier.predict(_texts(texts)))
        return [None if name is None else self._values[name] for name in names]

    def predict_proba(self, texts: Iterable[str]) -> "np.ndarray":
        """A row for each text, and a column for each label."""
        return self._classifier.predict(_texts(texts)).probabilities

    def explain(self, text: str) -> "Explanation":
        """How far each word and phrase of one text pushes towards the likeliest labels."""
        from sentilab.backend.analysis.explain import explain

        if not isinstance(text, str):
            raise UserError("explain takes one text, as a string.")
        return explain(replace(self._classifier, labels=self.labels), text)

    def strongest(self, count: int = 10) -> "dict[Label, list[tuple[str, float]]]":
        """For an n-gram model: the n-grams that weigh most towards each label, with their weights."""
        return dict(zip(self.labels, self._classifier.strongest(count).values(), strict=True))


def load(run: str | os.PathLike[str]) -> Model:
    """A run by its name or its folder."""
    return Model(store.find(run))


def train(
    data: str | os.PathLike[str] | Iterable[str],
    labels: Iterable[object] | None = None,
    *,
    model: str = DEFAULT_MODEL,
    name: str | None = None,
    test: str | os.PathLike[str] | None = None,
    text: str | int | Sequence[str | int] = (),
    label: str | int | None = None,
    config: str | None = None,
    header: bool | None = None,
    group: str | int | None = None,
    train_split: str | None = None,
    validation_split: str | None = None,
    test_split: str | None = None,
    seed: int = SEED,
    device: str = "auto",
    **settings: Any,
) -> Model:
    """Train, score and save a run on a source, or on texts and their `labels`. The keywords are the command's flags."""
    from sentilab.backend.io import load as loading
    from sentilab.backend.runs.origin import keep_rows
    from sentilab.backend.training import launch, thread

    chosen = preset(model).config.changed(settings)
    source = Source(
        os.fspath(data) if isinstance(data, str | os.PathLike) else "",
        test=None if test is None else os.fspath(test),
        text=tuple(map(str, [text] if isinstance(text, str | int) else text)),
        label=None if label is None else str(label),
        group=None if group is None else str(group),
        config=config,
        header=header,
        train_split=train_split,
        validation_split=validation_split,
        test_split=test_split,
    )
    if isinstance(data, str | os.PathLike) and labels is None:
        corpus = loading.load(source, unlabelled=chosen.reads_unlabelled)
    elif isinstance(data, os.PathLike) or labels is None or source != Source(source.data):
        raise UserError(
            "Give a source, or a list of texts with a list of labels. "
            "Keywords such as test, text, label and group go with a source."
        )
    else:
        corpus = loading.from_lists(data, labels)
    spec = Spec(model, chosen, corpus.source, seed, device)
    thread.device_for(spec)
    run, _ = owned = launch.create(spec, name)
    if labels is not None:
        keep_rows(run, corpus)
    if thread.train([owned], corpus):
        raise KeyboardInterrupt(f"Continue with: sentilab resume {shlex.quote(run.name)}")
    return Model(run)


def app(data: str | os.PathLike[str] | None = None) -> "App[Any]":
    """The Textual app, to `run()`, or to drive with `run_test()`."""
    from sentilab.tui.app import SentilabApp

    return SentilabApp(None if data is None else Source(os.fspath(data)))


def _texts(texts: Iterable[object]) -> list[str]:
    from sentilab.backend.data.arrays import cell_texts

    return cell_texts(texts, "texts")
