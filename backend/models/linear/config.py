"""The linear families' settings."""

from dataclasses import dataclass

from sentilab.backend.errors import UserError
from sentilab.backend.models.neural.config import TrainerConfig
from sentilab.backend.models.settings import TokenConfig, setting

MOST_FEATURES = 100_000_000


@dataclass(frozen=True, kw_only=True)
class NgramConfig(TokenConfig):
    has_feature_weights = takes_several_labels = True
    loss_name = "squared hinge"

    ngrams: int | None = setting(None, "Longest run of tokens that counts as a feature.", 1, 5)
    characters: int | None = setting(None, "Longest run of characters within a word; 0 for none.", 0, 8)
    c: float = setting(0.6, "Inverse strength of regularisation, as in scikit-learn.", 1e-4, 1e4)
    epochs: int | None = setting(None, "Passes over the training rows.", 1, 1000)
    refit: bool = setting(True, "Save a model that was trained on the validation rows too.")

    @property
    def refits(self) -> bool:
        return self.refit


@dataclass(frozen=True, kw_only=True)
class CountsConfig(TokenConfig):
    """What the classic bag-of-n-grams models share."""

    has_feature_weights = True

    shortest: int = setting(1, "Shortest run of tokens that counts as a feature.", 1, 5)
    ngrams: int = setting(2, "Longest run of tokens that counts as a feature.", 1, 5)
    vocabulary: int = setting(0, "Keep only this many of the most frequent features; 0 keeps all.", 0, MOST_FEATURES)

    def __post_init__(self) -> None:
        if self.shortest > self.ngrams:
            raise UserError(f"shortest ({self.shortest}) must not be above ngrams ({self.ngrams}).")


@dataclass(frozen=True, kw_only=True)
class BayesConfig(CountsConfig):
    values: str = setting(
        "presence", "Feature values; mixed learns from counts and scores on presence.", "presence", "counts", "mixed"
    )


@dataclass(frozen=True, kw_only=True)
class LogisticConfig(CountsConfig):
    values: str = setting("presence", "Feature values.", "presence", "counts")
    ratios: bool = setting(False, "Scale each feature by its Naive Bayes log-count ratio.")
    c: float = setting(0.1, "Inverse strength of regularisation, as in scikit-learn.", 1e-4, 1e4)
    blend: float = setting(0.0, "Share of each weight that is replaced by the mean weight (needs ratios).", 0.0, 1.0)
    intercept: bool = setting(True, "Fit an intercept, which unbalanced labels need.")
    dual: bool = setting(True, "Solve the dual problem, which is faster with more features than rows.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.blend and not self.ratios:
            raise UserError("blend pulls the weights towards Naive Bayes, so it needs ratios. Use the nbsvm model.")


@dataclass(frozen=True, kw_only=True)
class DotProductConfig(CountsConfig, TrainerConfig):
    loss_name = "dot-product loss"

    loss: str = setting("absolute", "Distance from the one-hot label.", "absolute", "cross-entropy")
    intercept: bool = setting(True, "Fit an intercept, which unbalanced labels need.")
