"""sentilab from Python: a scikit-learn estimator, and the runs that the app and the commands share.

import sentilab

classifier = sentilab.TextClassifier().fit(texts, labels)
model = sentilab.train("demo")
model.predict(["a wonderful film", "a waste of time"])
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentilab.backend.errors import UserError

if TYPE_CHECKING:
    from textual.app import App

    from sentilab.estimator import TextClassifier
    from sentilab.labelling import Labeller, labeller
    from sentilab.runs import Model, load, train

__all__ = ["Labeller", "Model", "TextClassifier", "UserError", "app", "labeller", "load", "train"]

_MODULES = {
    "TextClassifier": "estimator",
    "Model": "runs",
    "load": "runs",
    "train": "runs",
    "Labeller": "labelling",
    "labeller": "labelling",
}


def __getattr__(name: str) -> Any:
    """Every command imports this package, so its names are imported only when they are used."""
    if name not in _MODULES:
        raise AttributeError(f"module 'sentilab' has no attribute '{name}'")
    return getattr(import_module(f"sentilab.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def app(data: str | os.PathLike[str] | None = None) -> "App[Any]":
    """The Textual app, to `run()`, or to drive with `run_test()`."""
    from sentilab.backend.data.source import Source
    from sentilab.tui.app import SentilabApp

    return SentilabApp(None if data is None else Source(os.fspath(data)))
