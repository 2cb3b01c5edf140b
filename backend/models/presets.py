"""The named models. A classic recipe is an ordinary model with particular settings."""

from dataclasses import dataclass, replace
from typing import Any

from sentilab.backend.errors import UserError
from sentilab.backend.models.configs import (
    BayesConfig,
    DotProductConfig,
    EnsembleConfig,
    LogisticConfig,
    NgramConfig,
    RecurrentConfig,
)
from sentilab.backend.models.settings import Config

DEFAULT_MODEL = "ngram"


@dataclass(frozen=True)
class Preset:
    summary: str
    config: Config
    published: float | None = None  # a classic recipe's IMDB test accuracy
    accept: tuple[float, float] | None = None  # the accuracies that reproduce it; None if it is unstable


def _exact(summary: str, config: Config, published: float) -> Preset:
    return Preset(summary, config, published, (published - 0.001, published + 0.001))


_CLASSIC_BAG: dict[str, Any] = {"tokenizer": "classic-punct", "validation": 0.0, "calibrate": False}
_BAYES = BayesConfig(**_CLASSIC_BAG, ngrams=1, values="counts")
_LOGISTIC = LogisticConfig(**_CLASSIC_BAG, intercept=False)
_NBSVM = replace(_LOGISTIC, ratios=True, c=1.0)
_DOT: dict[str, Any] = {"ngrams": 3, "vocabulary": 200_000, "batch": 64, "rate": 0.02, "schedule": "constant"}
_CLASSIC_DOT = DotProductConfig(**_CLASSIC_BAG, **_DOT, decay=1e-6, epochs=1, patience=0, intercept=False)
_CLASSIC_LSTM = RecurrentConfig(
    tokenizer="classic-words", validation=0.2, calibrate=False,
    hidden=128, readout="last", piece=0, head=128, vocabulary=0, hints=0, init="torch", dropout=0.0, word_dropout=0.0,
    epochs=5, batch=32, rate=0.001, schedule="constant", decay=0.0, patience=0,
)  # fmt: skip

PRESETS = {
    "ngram": Preset("NB-weighted word and character n-grams: fast and strong", NgramConfig()),
    "lstm": Preset("Long short-term memory network", RecurrentConfig()),
    "gru": Preset("Gated recurrent network", RecurrentConfig(cell="gru")),
    "rnn": Preset("Plain tanh recurrent network", RecurrentConfig(cell="rnn")),
    "ensemble": Preset("A blend of n-gram and recurrent models: the most accurate", EnsembleConfig()),
    "nb": Preset("Multinomial Naive Bayes", BayesConfig()),
    "logreg": Preset("Logistic regression", LogisticConfig(c=1.0)),
    "nbsvm": Preset("Logistic regression on Naive Bayes features", LogisticConfig(ratios=True, c=1.0)),
    "dotprod": Preset(
        "One trained weight per Naive Bayes ratio", DotProductConfig(**_DOT, loss="cross-entropy", decay=1e-6)
    ),
    "classic-rnn": Preset("Plain RNN, last state", replace(_CLASSIC_LSTM, cell="rnn"), 0.647),
    "classic-lstm": Preset("LSTM, last state", _CLASSIC_LSTM, 0.815, (0.80, 1.0)),
    "classic-nb": _exact("Naive Bayes on counts", _BAYES, 0.8074),
    "classic-nb-binary": _exact("Naive Bayes scored on presence", replace(_BAYES, values="mixed"), 0.82624),
    "classic-logreg": _exact("Logistic regression on counts", replace(_LOGISTIC, ngrams=1, values="counts"), 0.8826),
    "classic-logreg-bigram": _exact("Logistic regression on bigrams", replace(_LOGISTIC, dual=False), 0.90272),
    "classic-nbsvm": _exact("NB-SVM", _NBSVM, 0.9148),
    "classic-nbsvm-blend": _exact("NB-SVM with blended weights", replace(_NBSVM, blend=0.75), 0.9164),
    "classic-dotprod-cosine": Preset(
        "Dot-product model, cosine schedule", replace(_CLASSIC_DOT, decay=1e-5, schedule="cosine"), 0.9165, (0.914, 1.0)
    ),
    "classic-dotprod": Preset("Dot-product model", _CLASSIC_DOT, 0.9235, (0.921, 1.0)),
}
CLASSICS = tuple(name for name, preset in PRESETS.items() if preset.published)
FAMILIES = {preset.config.family: type(preset.config) for preset in PRESETS.values()}


def preset(name: str) -> Preset:
    if name not in PRESETS:
        raise UserError(f"There is no model '{name}'. Choose one of: {', '.join(PRESETS)}.")
    return PRESETS[name]
