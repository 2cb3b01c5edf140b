"""What every linear family ends as. It predicts without torch or scikit-learn."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.errors import Damaged
from sentilab.backend.models.base import Arrays, Attribution
from sentilab.backend.models.settings import TokenConfig
from sentilab.backend.models.tokenized import TokenModel
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import Tokens


@dataclass(frozen=True)
class LinearModel(TokenModel):
    """logits = (sum of the weights of a text's n-grams) / norm + bias"""

    ngrams: Ngrams
    weights: np.ndarray  # float32 [n-gram, column]; see `weight_columns`
    bias: np.ndarray
    counted: bool = False  # whether an n-gram counts each time it occurs, or once
    squared_scales: np.ndarray | None = None  # [n-gram, 1]; a text's norm is the root of their sum, or else 1

    def logits(self, tokens: Tokens) -> np.ndarray:
        def normalised_sums(bags: Bags) -> np.ndarray:
            return bags.sums(self.weights) * inverse_norms(bags, self.squared_scales)

        return to_logits(np.concatenate([*self.ngrams.map_bags(normalised_sums, tokens, self.counted)]) + self.bias)

    def knows(self, types: list[str]) -> np.ndarray:
        return self.ngrams.vocabulary.lookup(types) >= 0

    def attribute_tokens(self, text: Tokens, directions: np.ndarray) -> Attribution:
        """Exact: these and the bias add up to the logits. An n-gram that counts once is shared by its occurrences."""
        nodes, first, length = self.ngrams.occurrences(text)
        distinct, which, repeats = np.unique(nodes, return_inverse=True, return_counts=True)
        inverse_norm = inverse_norms(Bags(distinct, np.array([0, len(distinct)])), self.squared_scales)
        pushes = to_logits(self.weights[distinct] * inverse_norm) @ directions
        return Attribution(first, length, (pushes if self.counted else pushes / repeats[:, None])[which])

    def strongest(self, count: int) -> list[list[tuple[str, float]]]:
        weights = to_logits(self.weights)
        return [
            [(self.ngrams.name(node), float(column[node])) for node in np.argsort(-column)[:count].tolist()]
            for column in (weights - weights.mean(axis=1, keepdims=True)).T
        ]

    def to_arrays(self) -> Arrays:
        arrays = {"weights": self.weights, "bias": self.bias, "counted": np.array([self.counted])}
        if self.squared_scales is not None:
            arrays["mass"] = self.squared_scales  # its name in stored models
        return self.ngrams.to_arrays() | arrays


def load(config: TokenConfig, arrays: Arrays) -> LinearModel:
    ngrams, weights, squared_scales = Ngrams.from_arrays(arrays), arrays["weights"], arrays.get("mass")
    if len(weights) != len(ngrams) or (squared_scales is not None and len(squared_scales) != len(ngrams)):
        raise Damaged("the weights do not match the n-grams")  # the kernels do not check their indices
    return LinearModel(config.tokenizer, ngrams, weights, arrays["bias"], bool(arrays["counted"][0]), squared_scales)


def inverse_norms(bags: Bags, squared_scales: np.ndarray | None) -> np.ndarray:
    if squared_scales is None:
        return np.ones((len(bags), 1), np.float32)
    return np.maximum(bags.sums(squared_scales), 1e-6) ** -0.5


def weight_columns(label_count: int) -> np.ndarray:
    """The labels that have a column of weights. Of two labels only the second has one: its log-odds."""
    return np.arange(1 if label_count == 2 else 0, label_count)


def to_logits(sums: np.ndarray) -> np.ndarray:
    """From `weight_columns` to a column for each label."""
    return np.hstack([-sums, sums]) / 2 if sums.shape[1] == 1 else sums
