"""`TextClassifier`: every model as a scikit-learn estimator."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from sentilab.backend.data import arrays
from sentilab.backend.errors import UserError, describe
from sentilab.backend.files import user_path
from sentilab.backend.models.classifier import MODEL_FILE, Classifier
from sentilab.backend.models.estimator import Estimator, clusters_of
from sentilab.backend.models.registry import DEFAULT_MODEL, FAMILIES, closest_preset, preset
from sentilab.backend.models.settings import SEED, checked_seed
from sentilab.backend.models.task import Examples
from sentilab.backend.runs import outputs, saved, store
from sentilab.backend.serving.predictor import Answering
from sentilab.backend.targets.base import label_type_of, marked, padded, values_of, without_repeats
from sentilab.backend.targets.kinds import target_for
from sentilab.backend.training.placement import device_for
from sentilab.backend.wording import counted


class InvalidInput(UserError, ValueError):
    """scikit-learn's users expect a ValueError."""


class TextClassifier(Answering, ClassifierMixin, BaseEstimator):
    """A classifier of raw texts. `model` and the `settings` are those of `sentilab train`.

    It trains on every row given. Where a model needs validation rows, for calibration or early stopping, it holds some
    out first and then trains again on all.
    """

    def __init__(self, model: str = DEFAULT_MODEL, *, seed: int = SEED, device: str = "auto", **settings: Any) -> None:
        self.model, self.seed, self.device = model, seed, device
        self._settings = settings

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_settings", ()):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return self._settings[name]

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting is an attribute, as every parameter of an estimator is."""
        if name in _setting_names():
            self._settings = {**self._settings, name: value}
        else:
            super().__setattr__(name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Only the settings that were given: the others depend on the model."""
        return {**super().get_params(deep), **self._settings}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self.get_params() and name not in _setting_names():
                raise InvalidInput(f"No model has a setting '{name}'. There are: {', '.join(_setting_names())}.")
            setattr(self, name, value)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Only the ratios of `sample_weight` matter. Rows that share one of `groups` are held out together."""
        with _as_value_errors():
            config = preset(self.model).config.changed(self._settings)
            texts, labels = pa.chunked_array([arrays.strings(_texts(X))]), _label_sets(y) or _labels(y)
            estimator = Estimator(config, checked_seed(self.seed), device_for(config, self.device, texts.nbytes).id)
            weights, cells = _weights(sample_weight), None if groups is None else _texts(groups, "groups")
            for what, column in {"label": labels, "weight": weights, "group": cells}.items():
                if column is not None and len(column) != len(texts):
                    raise UserError(f"Got {counted(len(texts), 'text')} but {counted(len(column), what)}.")

            rows = np.arange(len(texts)) if weights is None else np.flatnonzero(weights)
            texts = arrays.take(texts, rows)
            if isinstance(labels, _LabelSets):
                classes, codes = labels.classes, labels.y[rows]
            else:
                classes, codes = np.unique(labels[rows], return_inverse=True)
            examples = Examples(
                texts,
                codes.astype(np.int32),
                None if weights is None else (weights[rows] / weights[rows].mean()).astype(np.float32),
                None if cells is None else clusters_of(texts, pa.chunked_array([arrays.strings(cells).take(rows)])),
            )
            values = arrays.cell_values(classes, "labels")
            target = target_for(codes, [*map(arrays.cell_text, values)], label_type_of(values))
            self.classifier_, self.classes_ = estimator.fit(target, examples, refit=config.refits).classifier, classes
            self._answers_in_lists = isinstance(labels, _LabelSets) and labels.were_lists
        return self

    def predict(self, X: Any) -> Any:
        """A text with nothing that the model knows gets the commonest label.

        With several labels, the answer has the form that `fit` was given: a 0/1 matrix, or a list for each text.
        """
        with _as_value_errors():
            answers = self._trained().answers(_texts(X))
        if answers.ndim == 1:
            return self.classes_[answers]
        return (
            values_of(answers, self.classes_.tolist())
            if self._answers_in_lists
            else marked(answers, len(self.classes_)).astype(int)
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of texts that get exactly their labels."""
        if not self._trained().target.exclusive and self._answers_in_lists:
            return float(
                np.average([{*a} == {*b} for a, b in zip(self.predict(X), y, strict=True)], weights=sample_weight)
            )
        return super().score(X, y, sample_weight)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each text, and a column for each of `classes_`."""
        with _as_value_errors():
            return self._trained().predict(_texts(X)).probabilities

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> None:
        """Without pickle, and for every later release. A model that is there already is replaced only with `force`."""
        classifier, path = self._trained(), user_path(folder) / MODEL_FILE
        with outputs.guarded(path, force=force, make_folder=True) as file:
            file.write(classifier.to_bytes())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """What `save` wrote, or a run by its name or its folder."""
        path = user_path(folder)
        if (path / MODEL_FILE).exists() and not (path / "run.json").exists():
            try:
                classifier, options = Classifier.load(path), {}
            except (OSError, ValueError) as error:
                raise UserError(f"The model in {folder} cannot be read: {describe(error)}") from error
        else:
            run = store.find(folder)
            classifier, options = saved.load_model(run), {"seed": run.spec.seed}

        model, changes = closest_preset(classifier.config)
        loaded = cls(model, **options, **changes)  # type: ignore[arg-type]
        loaded.classifier_, loaded.classes_ = classifier, np.array(classifier.target.values)
        loaded._answers_in_lists = classifier.target.values != list(range(len(classifier.labels)))
        return loaded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        tags.classifier_tags.multi_label = True
        return tags

    def _texts(self, texts: Any) -> list[str]:
        with _as_value_errors():
            return _texts(texts)

    def _trained(self) -> Classifier:
        check_is_fitted(self)
        return self.classifier_


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise InvalidInput(str(error)) from None


def _setting_names() -> list[str]:
    return sorted({name for family in FAMILIES.values() for name in family.config_type.settings()})


def _column(values: Any) -> Any:
    """A table of one column, as a ColumnTransformer gives, is that column."""
    shape = getattr(values, "shape", ())
    return np.asarray(values)[:, 0] if shape[1:] == (1,) else values


def _texts(values: Any, what: str = "texts") -> list[str]:
    cells = arrays.cell_values(_column(values), what)
    if any(isinstance(cell, list | tuple | dict) for cell in cells):
        raise UserError(f"Give a list of {what} or one column of a table, with a string for each row.")
    return [*map(arrays.cell_text, cells)]


@dataclass(frozen=True)
class _LabelSets:
    classes: np.ndarray
    y: np.ndarray
    were_lists: bool  # as opposed to a 0/1 matrix

    def __len__(self) -> int:
        return len(self.y)


def _label_sets(y: Any) -> _LabelSets | None:
    """None where each text has one label."""
    if len(getattr(y, "shape", ())) < 2:
        rows = arrays.cell_values(y, "labels")
        if not rows or not all(isinstance(row, list | tuple | set | frozenset) for row in rows):
            return None
        lists = cast(list[Collection[Any]], rows)
        flat = [label for row in lists for label in row]
        is_matrix = len({*map(len, lists)}) == 1 and len(lists[0]) > 1 and all(label in (0, 1) for label in flat)
        if not is_matrix:
            classes, codes = np.unique(_labels(flat), return_inverse=True)
            return _LabelSets(classes, without_repeats(padded(codes, np.array([*map(len, lists)]))), were_lists=True)
    elif y.shape[1] == 1:
        return None
    matrix = csr_matrix(y if issparse(y) else np.asarray(y) != 0, copy=True)
    matrix.eliminate_zeros()
    if not np.isin(matrix.data if issparse(y) else np.asarray(y), (0, 1)).all():
        raise UserError("A matrix of labels holds 0 and 1, with a column for each label.")
    return _LabelSets(np.arange(matrix.shape[1]), padded(matrix.indices, np.diff(matrix.indptr)), were_lists=False)


def _labels(y: Any) -> np.ndarray:
    values = arrays.cell_values(_column(y), "labels")
    if missing := [row for row, value in enumerate(values) if value != "" and not arrays.cell_text(value)]:
        raise UserError(f"The label at position {missing[0]} is missing. Leave out the rows without one.")
    if any(isinstance(value, list | tuple | set | dict) for value in values):
        raise UserError("Give one label for each text, or a list of labels for each.")
    if len({isinstance(value, str) for value in values}) > 1:
        raise UserError("The labels mix strings and numbers. Give them all one type.")
    labels = np.array(values, object if values and isinstance(values[0], str) else None)
    if labels.dtype.kind == "f" and len(labels) and type_of_target(labels) == "continuous":
        raise UserError("Unknown label type: continuous. The labels are measurements, not classes.")
    return labels


def _weights(sample_weight: Any) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim != 1 or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise UserError("sample_weight needs a finite number for each row, none below zero and not all zero.")
    return weights
