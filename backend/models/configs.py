"""Each family's settings. They stand apart from the models so that forms and --help need no torch or Numba."""

from dataclasses import dataclass

from sentilab.backend.errors import UserError
from sentilab.backend.models.settings import Config, setting

MOST_FEATURES = 100_000_000


@dataclass(frozen=True, kw_only=True)
class NgramConfig(Config):
    family = "ngram"

    ngrams: int | None = setting(None, "Longest run of tokens that counts as a feature.", 1, 5)
    characters: int | None = setting(None, "Longest run of characters within a word; 0 for none.", 0, 8)
    c: float = setting(0.6, "Fit to the training rows: smaller is more regular.", 1e-4, 1e4)
    epochs: int = setting(3, "Passes over the training rows.", 1, 1000)
    refit: bool = setting(True, "Save a model that learnt from the validation rows too.")


@dataclass(frozen=True, kw_only=True)
class CountsConfig(Config):
    """What the classic bag-of-n-grams models share."""

    shortest: int = setting(1, "Shortest run of tokens that counts as a feature.", 1, 5)
    ngrams: int = setting(2, "Longest run of tokens that counts as a feature.", 1, 5)
    vocabulary: int = setting(0, "Keep only this many of the most frequent features; 0 keeps all.", 0, MOST_FEATURES)

    def __post_init__(self) -> None:
        if self.shortest > self.ngrams:
            raise UserError(f"shortest ({self.shortest}) must not be above ngrams ({self.ngrams}).")


@dataclass(frozen=True, kw_only=True)
class BayesConfig(CountsConfig):
    family = "bayes"

    values: str = setting(
        "presence", "Feature values; mixed learns from counts and scores on presence.", "presence", "counts", "mixed"
    )


@dataclass(frozen=True, kw_only=True)
class LogisticConfig(CountsConfig):
    family = "logistic"

    values: str = setting("presence", "Feature values.", "presence", "counts")
    ratios: bool = setting(False, "Scale each feature by its Naive Bayes log-count ratio.")
    c: float = setting(0.1, "Fit to the training rows: smaller is more regular.", 1e-4, 1e4)
    blend: float = setting(0.0, "Share of each weight that is replaced by the mean weight (needs ratios).", 0.0, 1.0)
    intercept: bool = setting(True, "Fit an intercept, which unbalanced labels need.")
    dual: bool = setting(True, "Solve the dual problem, which is faster with more features than rows.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.blend and not self.ratios:
            raise UserError("blend pulls the weights towards Naive Bayes, so it needs ratios. Use the nbsvm model.")


@dataclass(frozen=True, kw_only=True)
class DescentConfig(Config):
    """What the models that train by gradient descent share."""

    uses_device = True

    epochs: int | None = setting(None, "Passes over the training rows.", 1, 1000)
    batch: int = setting(32, "Texts per step.", 1, 8192)
    rate: float = setting(0.02, "Learning rate, at its peak.", 1e-6, 1e6)
    schedule: str = setting("one-cycle", "How the learning rate moves.", "one-cycle", "cosine", "constant")
    decay: float = setting(3e-5, "Weight decay.", 0.0, 1.0)
    patience: int = setting(3, "Stop after so many epochs without gain, and keep the best; 0 never stops.", 0, 1000)


@dataclass(frozen=True, kw_only=True)
class DotProductConfig(CountsConfig, DescentConfig):
    family = "dotproduct"

    loss: str = setting("absolute", "Distance from the one-hot label.", "absolute", "cross-entropy")
    intercept: bool = setting(True, "Fit an intercept, which unbalanced labels need.")


@dataclass(frozen=True, kw_only=True)
class RecurrentConfig(DescentConfig):
    family = "recurrent"

    cell: str = setting("lstm", "The recurrent cell.", "lstm", "gru", "rnn")
    embedding: int = setting(32, "Size of a token's vector.", 2, 1024)
    hidden: int = setting(32, "Size of the hidden state.", 1, 2048)
    layers: int = setting(1, "Recurrent layers.", 1, 8)
    bidirectional: bool = setting(False, "Read the text in both directions.")
    readout: str = setting("sum", "Pool the states over time, or take the last one.", "sum", "max", "last")
    piece: int = setting(32, "Read a text in pieces of so many tokens, side by side; 0 reads it whole.", 0, 4096)
    head: int = setting(0, "Size of a hidden layer before the output; 0 for none.", 0, 2048)
    vocabulary: int = setting(20_000, "Keep only this many of the most frequent tokens; 0 keeps all.", 0, 10_000_000)
    hints: int = setting(3, "Add the log-count ratios of n-grams up to this long to each vector; 0 for none.", 0, 5)
    init: str = setting(
        "small", "Small normal vectors, torch's defaults, or uniform and Xavier.", "small", "torch", "xavier"
    )
    dropout: float = setting(0.0, "Dropout between layers and before the output.", 0.0, 0.9)
    word_dropout: float = setting(0.1, "Share of training tokens replaced by <unk>.", 0.0, 0.9)


@dataclass(frozen=True, kw_only=True)
class EnsembleConfig(Config):
    family = "ensemble"
    reads_unlabelled = True
    uses_device = True

    epochs: int | None = setting(None, "Passes of the recurrent member over its rows.", 1, 1000)
    unlabelled: bool = setting(True, "Also learn from an unlabelled split, as the members label it.")
    blank_labels: bool = setting(False, "Count rows whose label is blank among the unlabelled ones.", formerly=True)
