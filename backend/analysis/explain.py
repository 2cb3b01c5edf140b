"""Why a model gave its answer for one text."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.models.base import Phrases
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.linear import LinearModel
from sentilab.backend.text.tokenizer import locate, tokenize
from sentilab.backend.text.tokens import Tokens, ranges

MOST_LABELS = 3  # the likeliest ones are explained
MOST_PHRASES = 12
TRACE_POINTS = 64
TRACE_TOKENS = 12_000  # read in all for a trace, so that a long text gets fewer points
QUICK_CHARACTERS = 15_000  # a network explains so many in a second or two


@dataclass(frozen=True)
class Word:
    start: int  # its place in the text as it was given
    end: int
    token: str
    known: bool
    pushes: dict[str, float]  # by label


@dataclass(frozen=True)
class Phrase:
    text: str
    pushes: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """A label's score is its calibrated logit less the mean of all labels'. It is `base` plus the words' pushes."""

    label: str | None  # None where no token is known
    probabilities: dict[str, float]
    scores: dict[str, float]  # of the likeliest labels, in that order; empty without evidence
    base: dict[str, float]
    words: list[Word]
    phrases: list[Phrase]  # the strongest first


def explain(classifier: Classifier, text: str) -> Explanation:
    tokens = tokenize([text], classifier.tokenizer)
    answer = classifier.predict_tokens(tokens)
    [label], [probabilities] = classifier.verdicts(answer), answer.probabilities
    likeliest = np.argsort(-probabilities, kind="stable")[: MOST_LABELS if label is not None else 0]
    names = [classifier.labels[i] for i in likeliest]
    scores, pushes, phrases = np.zeros(0), np.zeros((len(tokens.ids), len(names))), []
    spans = locate(text, classifier.tokenizer)
    if names:
        directions = (np.arange(len(probabilities))[:, None] == likeliest) - 1 / len(probabilities)
        scores = classifier.scores(tokens)[0] @ directions
        found = _attribute(classifier, tokens, directions)
        np.add.at(
            pushes,
            ranges(found.first, found.length),
            np.repeat(found.pushes / found.length[:, None], found.length, axis=0),
        )
        phrases = [
            Phrase(words, _by(names, total)) for words, total in _strongest(found, _spaced(tokens.words(0), spans))
        ]
    known = classifier.model.knows(tokens.types)[tokens.ids].tolist()
    places = zip(spans, tokens.words(0), known, pushes, strict=True)
    return Explanation(
        label,
        _by(classifier.labels, probabilities),
        _by(names, scores),
        _by(names, scores - pushes.sum(axis=0)),
        [Word(*span, token, is_known, _by(names, push)) for span, token, is_known, push in places],
        phrases,
    )


def trace(classifier: Classifier, text: str) -> list[tuple[int, dict[str, float]]]:
    """The probabilities after each word, had the text ended there; after every few words if it is long."""
    tokens = tokenize([text], classifier.tokenizer)
    count = len(tokens.ids)
    points = min(count, TRACE_POINTS, max(4, 2 * TRACE_TOKENS // max(1, count)))
    lengths = np.linspace(min(1, count), count, points).round().astype(np.int64)
    answers = classifier.predict_tokens(tokens.spans(np.zeros_like(lengths), lengths))
    return [(n, _by(classifier.labels, row)) for n, row in zip(lengths.tolist(), answers.probabilities, strict=True)]


def prepare_for_typing(classifier: Classifier) -> None:
    """Call on a thread that answers for one text. A network's helper threads would only wait for each other."""
    if not isinstance(classifier.model, LinearModel):
        import torch

        torch.set_num_threads(1)


def quick_part(classifier: Classifier, text: str) -> str:
    """As much of a text as can be explained while someone waits: for a linear model, all of it."""
    return text if isinstance(classifier.model, LinearModel) else text[:QUICK_CHARACTERS]


def _attribute(classifier: Classifier, tokens: Tokens, directions: np.ndarray) -> Phrases:
    two = len(directions) == 2  # then one label's pushes are the opposite of the other's
    factor = classifier.calibration.factors(tokens.lengths)
    found = classifier.model.attribute(tokens, (directions[:, :1] if two else directions) * factor)
    return Phrases(found.first, found.length, np.hstack([found.pushes, -found.pushes]) if two else found.pushes)


def _spaced(words: list[str], spans: list[tuple[int, int]]) -> list[str]:
    """Each word with a space before it, unless it touches the last one in the text, as in "很好" or "all,"."""
    ends = [0, *(end for _, end in spans)]
    return [" " * (start > end) + word for word, (start, _), end in zip(words, spans, ends, strict=False)]


def _strongest(found: Phrases, words: list[str]) -> list[tuple[str, np.ndarray]]:
    numbers: dict[str, int] = {}
    spans = zip(found.first.tolist(), found.length.tolist(), strict=True)
    which = [
        numbers.setdefault("".join(words[first : first + length]).lstrip(), len(numbers)) for first, length in spans
    ]
    totals, texts = np.zeros((len(numbers), found.pushes.shape[1])), list(numbers)
    np.add.at(totals, which, found.pushes)
    order = np.argsort(-np.abs(totals[:, 0]), kind="stable")[:MOST_PHRASES]
    return [(texts[i], totals[i]) for i in order if totals[i, 0]]


def _by(labels: list[str], values: np.ndarray) -> dict[str, float]:
    return dict(zip(labels, values.tolist(), strict=True))
