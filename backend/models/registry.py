"""The model families, and the named models that users choose from. A family is imported only when it is needed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sentilab.backend.errors import UserError
from sentilab.backend.models.settings import Config

if TYPE_CHECKING:
    from sentilab.backend.models.base import Arrays, TextModel, Texts
    from sentilab.backend.models.task import Fit, Task

DEFAULT_MODEL = "ngram"


@dataclass(frozen=True)
class Family:
    """Its parts are named as `module:name`, within this package."""

    name: str  # stored with each model
    config_path: str  # a Config; forms and --help import its module, so that should be quick
    fit_path: str  # (config, task) -> Fit; empty if its models are trained elsewhere
    load_path: str  # (config, arrays) -> TextModel; empty if it ends with another family's model
    on_gpu_path: str = ""  # (model, device, may_download) -> TextModel, if its model `GainsFromGpu`

    @property
    def config_type(self) -> type[Config]:
        return resolve_name(f"{__package__}.{self.config_path}")

    @property
    def fit(self) -> "Callable[[Config, Task[Texts]], Fit[TextModel]]":
        return resolve_name(f"{__package__}.{self.fit_path}")

    @property
    def load(self) -> "Callable[[Config, Arrays], TextModel]":
        return resolve_name(f"{__package__}.{self.load_path}")

    @property
    def on_gpu(self) -> "Callable[[TextModel, str, bool], TextModel]":
        return resolve_name(f"{__package__}.{self.on_gpu_path}")


@dataclass(frozen=True)
class Preset:
    """A family with particular settings."""

    summary: str
    family: Family
    settings: Mapping[str, Any] = field(default_factory=dict)
    published: float | None = None  # a classic recipe's IMDB test accuracy
    accept: tuple[float, float] | None = None  # the accuracies that reproduce it; None if it is unstable

    @cached_property
    def config(self) -> Config:
        return self.family.config_type().changed(self.settings)


def _exact(summary: str, family: Family, settings: Mapping[str, Any], published: float) -> Preset:
    return Preset(summary, family, settings, published, (published - 0.001, published + 0.001))


NGRAM = Family("ngram", "linear.config:NgramConfig", "linear.ngram:fit", "linear.model:load")
BAYES = Family("bayes", "linear.config:BayesConfig", "linear.bayes:fit", "linear.model:load")
LOGISTIC = Family("logistic", "linear.config:LogisticConfig", "linear.logistic:fit", "linear.model:load")
DOT_PRODUCT = Family("dotproduct", "linear.config:DotProductConfig", "linear.dotproduct:fit", "linear.model:load")
RECURRENT = Family(
    "recurrent",
    "recurrent.config:RecurrentConfig",
    "recurrent.training:fit",
    "recurrent.model:load",
    "recurrent.model:on_gpu",
)
ENSEMBLE = Family("ensemble", "ensemble.config:EnsembleConfig", "ensemble.training:fit", "ensemble.model:load")
EMBED = Family(
    "embed", "encoder.config:EmbedConfig", "encoder.embed:fit", "encoder.model:load", "encoder.runners:on_gpu"
)
FINETUNE = Family(
    "finetune", "encoder.config:FinetuneConfig", "encoder.finetune:fit", "encoder.model:load", "encoder.runners:on_gpu"
)
IMPORTED = Family(
    "imported", "encoder.config:ImportedConfig", "", "encoder.model:load", "encoder.runners:imported_on_gpu"
)
AUTO = Family("auto", "auto.config:AutoConfig", "auto.search:fit", "")

_DOT = {"ngrams": 3, "vocabulary": 200_000, "batch": 64, "rate": 0.02, "schedule": "constant", "decay": 1e-6}
_CLASSIC_BAG = {"tokenizer": "classic-punct", "validation": 0.0, "calibrate": False}
_CLASSIC_NB = {**_CLASSIC_BAG, "ngrams": 1, "values": "counts"}
_CLASSIC_LOGREG = {**_CLASSIC_BAG, "intercept": False}
_CLASSIC_NBSVM = {**_CLASSIC_LOGREG, "ratios": True, "c": 1.0}
_CLASSIC_DOT = {**_CLASSIC_BAG, **_DOT, "epochs": 1, "patience": 0, "intercept": False}
_CLASSIC_LSTM = {
    "tokenizer": "classic-words", "validation": 0.2, "calibrate": False,
    "hidden": 128, "readout": "last", "piece": 0, "head": 128, "vocabulary": 0, "hints": 0, "init": "torch",
    "word_dropout": 0.0, "epochs": 5, "rate": 0.001, "schedule": "constant", "decay": 0.0, "patience": 0,
}  # fmt: skip

PRESETS = {
    "auto": Preset("The best of ngram, embed and finetune within a time limit", AUTO),
    "ngram": Preset("NB-weighted word and character n-grams: fast and strong", NGRAM),
    "embed": Preset("A frozen pretrained encoder with n-grams: strong with few rows", EMBED),
    "finetune": Preset("A pretrained encoder, trained as a whole: best on a GPU", FINETUNE),
    "lstm": Preset("Long short-term memory network", RECURRENT),
    "gru": Preset("Gated recurrent network", RECURRENT, {"cell": "gru"}),
    "rnn": Preset("Plain tanh recurrent network", RECURRENT, {"cell": "rnn"}),
    "ensemble": Preset("A blend of n-gram and recurrent models", ENSEMBLE),
    "nb": Preset("Multinomial Naive Bayes", BAYES),
    "logreg": Preset("Logistic regression", LOGISTIC, {"c": 1.0}),
    "nbsvm": Preset("Logistic regression on Naive Bayes features", LOGISTIC, {"ratios": True, "c": 1.0}),
    "dotprod": Preset("One trained weight per Naive Bayes ratio", DOT_PRODUCT, {**_DOT, "loss": "cross-entropy"}),
    "classic-rnn": Preset("Plain RNN, last state", RECURRENT, {**_CLASSIC_LSTM, "cell": "rnn"}, 0.647),
    "classic-lstm": Preset("LSTM, last state", RECURRENT, {**_CLASSIC_LSTM, "patience": 5}, 0.815, (0.80, 1.0)),
    "classic-nb": _exact("Naive Bayes on counts", BAYES, _CLASSIC_NB, 0.8074),
    "classic-nb-binary": _exact("Naive Bayes scored on presence", BAYES, {**_CLASSIC_NB, "values": "mixed"}, 0.82624),
    "classic-logreg": _exact(
        "Logistic regression on counts", LOGISTIC, {**_CLASSIC_LOGREG, "ngrams": 1, "values": "counts"}, 0.8826
    ),
    "classic-logreg-bigram": _exact(
        "Logistic regression on bigrams", LOGISTIC, {**_CLASSIC_LOGREG, "dual": False}, 0.90272
    ),
    "classic-nbsvm": _exact("NB-SVM", LOGISTIC, _CLASSIC_NBSVM, 0.9148),
    "classic-nbsvm-blend": _exact("NB-SVM with blended weights", LOGISTIC, {**_CLASSIC_NBSVM, "blend": 0.75}, 0.9164),
    "classic-dotprod-cosine": Preset(
        "Dot-product model, cosine schedule",
        DOT_PRODUCT,
        {**_CLASSIC_DOT, "decay": 1e-5, "schedule": "cosine"},
        0.9165,
        (0.914, 1.0),
    ),
    "classic-dotprod": Preset("Dot-product model", DOT_PRODUCT, _CLASSIC_DOT, 0.9235, (0.921, 1.0)),
}
CLASSICS = tuple(name for name, preset in PRESETS.items() if preset.published)
FAMILIES = {preset.family.name: preset.family for preset in PRESETS.values()} | {IMPORTED.name: IMPORTED}


def preset(name: str) -> Preset:
    if name not in PRESETS:
        raise UserError(f"There is no model '{name}'. Choose one of: {', '.join(PRESETS)}.")
    return PRESETS[name]


def closest_preset(config: Config) -> tuple[str, dict[str, Any]]:
    """The name of the model that is most like a config, and the config's changes to it."""
    family, settings = family_of(config), config.as_dict().items()
    changes = {
        name: dict(settings - one.config.as_dict().items()) for name, one in PRESETS.items() if one.family == family
    }
    return min(changes.items(), key=lambda entry: len(entry[1]))


def family_of(config: Config) -> Family:
    kind = type(config)
    path = f"{kind.__module__.removeprefix(f'{__package__}.')}:{kind.__name__}"
    return next(family for family in FAMILIES.values() if family.config_path == path)
