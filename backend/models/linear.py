"""What every n-gram family ends as: a weight for each n-gram and label. It predicts without torch or scikit-learn."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.models.base import Arrays, Phrases
from sentilab.backend.models.settings import Config
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import Tokens


@dataclass(frozen=True)
class LinearModel:
    ngrams: Ngrams
    weights: np.ndarray  # float32 [n-gram, column]; see `label_scores` for the columns
    bias: np.ndarray
    counted: bool = False  # whether an n-gram counts each time it occurs, or once
    mass: np.ndarray | None = None  # [n-gram, 1]; if given, a text's sum is divided by the root of its n-grams' mass

    def scores(self, tokens: Tokens) -> np.ndarray:
        sums = self.ngrams.map_bags(lambda bags: bags.sums(self.weights) * norms(bags, self.mass), tokens, self.counted)
        return label_scores(np.concatenate(list(sums)) + self.bias)

    def knows(self, types: list[str]) -> np.ndarray:
        return self.ngrams.vocabulary.lookup(types) >= 0

    def attribute(self, text: Tokens, directions: np.ndarray) -> Phrases:
        """Exact: these and the bias add up to the score. An n-gram that counts once is shared by its occurrences."""
        nodes, first, length = self.ngrams.occurrences(text)
        distinct, which, repeats = np.unique(nodes, return_inverse=True, return_counts=True)
        norm = norms(Bags(distinct, np.array([0, len(distinct)])), self.mass)
        pushes = label_scores(self.weights[distinct] * norm) @ directions
        return Phrases(first, length, (pushes if self.counted else pushes / repeats[:, None])[which])

    def strongest(self, count: int) -> list[list[tuple[str, float]]]:
        """For each label, the n-grams that weigh most towards it."""
        scores = label_scores(self.weights)
        return [
            [(self.ngrams.name(node), float(column[node])) for node in np.argsort(-column)[:count].tolist()]
            for column in (scores - scores.mean(axis=1, keepdims=True)).T
        ]

    def to_arrays(self) -> Arrays:
        arrays = {"weights": self.weights, "bias": self.bias, "counted": np.array([self.counted])}
        return {**self.ngrams.to_arrays(), **arrays, **({} if self.mass is None else {"mass": self.mass})}


def load(config: Config, arrays: Arrays) -> LinearModel:
    ngrams, mass = Ngrams.from_arrays(arrays), arrays.get("mass")
    if len(arrays["weights"]) != len(ngrams) or (mass is not None and len(mass) != len(ngrams)):
        raise ValueError("the weights do not match the n-grams")  # the kernels do not check their indices
    return LinearModel(ngrams, arrays["weights"], arrays["bias"], bool(arrays["counted"][0]), mass)


def norms(bags: Bags, mass: np.ndarray | None) -> np.ndarray:
    return np.ones((len(bags), 1), np.float32) if mass is None else np.maximum(bags.sums(mass), 1e-6) ** -0.5


def columns(label_count: int) -> np.ndarray:
    """The labels that have a column of weights. Of two labels only the second has one: its log-odds."""
    return np.arange(1 if label_count == 2 else 0, label_count)


def label_scores(sums: np.ndarray) -> np.ndarray:
    return np.hstack([-sums, sums]) / 2 if sums.shape[1] == 1 else sums
