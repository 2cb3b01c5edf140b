"""What every linear family ends as. It predicts without torch or scikit-learn."""

from dataclasses import dataclass, replace

import numpy as np

from sentilab.backend.errors import Damaged
from sentilab.backend.models.base import Arrays, Attribution
from sentilab.backend.models.linear.weights import Weights
from sentilab.backend.models.settings import TokenConfig
from sentilab.backend.models.tokenized import TokenModel
from sentilab.backend.targets.base import Target
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import BLOCK, Tokens

LEAST_NORM_FLOOR = 1e-6


@dataclass(frozen=True)
class Norm:
    """The root of a floor plus the sum of the masses of a text's n-grams.

    It puts long and short texts on one scale. The floor keeps a few weak n-grams from counting like a whole text.
    """

    masses: np.ndarray  # float32, for each n-gram
    floor: float

    def inverses(self, bags: Bags, rows: np.ndarray | None = None) -> np.ndarray:
        """[row, 1]"""
        return (Weights.dense(self.masses[:, None]).bag_sums(bags, rows) + self.floor) ** -0.5


@dataclass(frozen=True)
class LinearModel(TokenModel):
    """logits = (sum of the weights of a text's n-grams) / norm + bias"""

    ngrams: Ngrams
    weights: Weights  # see `weight_columns`
    bias: np.ndarray
    counted: bool = False  # whether an n-gram counts each time it occurs, or once
    norm: Norm | None = None

    def logits(self, tokens: Tokens) -> np.ndarray:
        def scores(bags: Bags) -> np.ndarray:
            sums = self.weights.bag_sums(bags)
            sums *= self._inverse_norms(bags)
            sums += self.bias
            return sums

        return to_logits(np.concatenate([*self.ngrams.map_bags(scores, tokens, self.counted)]))

    def shifted(self, shifts: np.ndarray) -> "LinearModel":
        """With one number added to each label's logit."""
        return replace(self, bias=self.bias + (np.diff(shifts) if len(self.bias) == 1 else shifts))

    def knows(self, types: list[str]) -> np.ndarray:
        return self.ngrams.vocabulary.lookup(types) >= 0

    def attribute_tokens(self, text: Tokens, directions: np.ndarray) -> Attribution:
        """Exact: these and the bias add up to the logits. An n-gram that counts once is shared by its occurrences."""
        nodes, first, length = self.ngrams.occurrences(text)
        distinct, which, repeats = np.unique(nodes, return_inverse=True, return_counts=True)
        inverse_norm = self._inverse_norms(Bags(distinct, np.array([0, len(distinct)])))
        parts = np.array_split(distinct, 1 + len(distinct) * self.weights.width // BLOCK)
        pushes = np.vstack([to_logits(self.weights.of_ngrams(part) * inverse_norm) @ directions for part in parts])
        return Attribution(first, length, (pushes if self.counted else pushes / repeats[:, None])[which])

    def strongest(self, count: int, relative: bool) -> list[list[tuple[str, float]]]:
        weights = self.weights if self.weights.width > 1 else Weights.dense(to_logits(self.weights.values))
        centred = weights.like(weights.values - weights.by_ngram(relative * weights.ngram_sums() / weights.width))
        return [
            [(self.ngrams.name(int(nodes[at])), float(column[at])) for at in np.argsort(-column)[:count].tolist()]
            for nodes, column in centred.by_columns()
        ]

    def to_arrays(self) -> Arrays:
        arrays = {**self.weights.to_arrays(), "bias": self.bias, "counted": np.array([self.counted])}
        if self.norm:
            arrays |= {"mass": self.norm.masses, "floor": np.array([self.norm.floor])}
        return self.ngrams.to_arrays() | arrays

    def _inverse_norms(self, bags: Bags) -> np.ndarray | float:
        return self.norm.inverses(bags) if self.norm else 1.0


def load(config: TokenConfig, arrays: Arrays) -> LinearModel:
    ngrams, bias = Ngrams.from_arrays(arrays), arrays["bias"]
    weights, floor = Weights.from_arrays(arrays, len(bias)), float(arrays.get("floor", [LEAST_NORM_FLOOR])[0])
    norm = Norm(arrays["mass"].reshape(-1), floor) if "mass" in arrays else None
    if len(weights) != len(ngrams) or (norm and len(norm.masses) != len(ngrams)):
        raise Damaged("the weights do not match the n-grams")  # the kernels do not check their indices
    return LinearModel(config.tokenizer, ngrams, weights, bias, bool(arrays["counted"][0]), norm)


def weight_columns(target: Target) -> np.ndarray:
    """The labels that have a column of weights. Of two exclusive ones only the second has one: its log-odds."""
    return np.arange(int(target.exclusive and len(target.labels) == 2), len(target.labels))


def to_logits(sums: np.ndarray) -> np.ndarray:
    """From `weight_columns` to a column for each label."""
    return np.hstack([-sums, sums]) / 2 if sums.shape[1] == 1 else sums
