"""Why a model gave its answer for one text."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Attribution, Explains, Token
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.targets.base import NONE
from sentilab.backend.text.tokens import ranges

MOST_LABELS, MOST_TAGS = 3, 8  # the likeliest ones are explained, and all that a text gets
MOST_PHRASES = 12
EVIDENCE_CHARACTERS = 15_000
TRACE_POINTS = 64
TRACE_TOKENS = 12_000  # read in all for a trace, so that a long text gets fewer points

ByLabel = dict[Any, float]  # by a label's name or, for Python programs, by its value


@dataclass(frozen=True)
class Word(Token):
    pushes: ByLabel


@dataclass(frozen=True)
class Phrase:
    text: str
    pushes: ByLabel


@dataclass(frozen=True)
class Explanation:
    """A label's score is its calibrated logit less the mean of all labels'. It is `base` plus the words' pushes.

    Where a text can have several labels, no mean is taken away.
    """

    label: Any  # None where no token is known
    probabilities: ByLabel
    scores: ByLabel  # of the likeliest labels, in that order; empty without evidence
    base: ByLabel
    words: list[Word]
    phrases: list[Phrase]  # the strongest first
    labels: list[Any]  # all that the text gets


def explain(classifier: Classifier, text: str, by_value: bool = False) -> Explanation:
    model, labels = _explaining(classifier), classifier.target.values if by_value else classifier.labels
    output, tokens = classifier.calibrated_output([text]), model.tokens(text)
    if not output.has_evidence[0]:
        words = [Word(**vars(token), pushes={}) for token in tokens]
        return Explanation(None, dict(zip(labels, classifier.class_priors, strict=True)), {}, {}, words, [], [])

    [probabilities] = classifier.target.probabilities(output.logits)
    given = [code for code in classifier.target.decide(probabilities[None]).ravel().tolist() if code != NONE]
    ranked = dict.fromkeys([*given, *np.argsort(-probabilities, kind="stable")[:MOST_LABELS].tolist()])
    likeliest, is_exclusive = (
        np.array(list(ranked)[: min(max(MOST_LABELS, len(given)), MOST_TAGS)]),
        classifier.target.exclusive,
    )
    directions = (np.arange(len(labels))[:, None] == likeliest) - is_exclusive / len(labels)
    found = _attribute(model, text, directions * classifier.calibration.factors(output.lengths).T, is_exclusive)
    pushes = _by_token(found, len(tokens))
    scores = output.logits[0] @ directions

    def by_label(values: np.ndarray) -> ByLabel:
        return dict(zip((labels[code] for code in likeliest), values.tolist(), strict=True))

    return Explanation(
        labels[likeliest[0]],
        dict(zip(labels, probabilities.tolist(), strict=True)),
        by_label(scores),
        by_label(scores - pushes.sum(axis=0)),
        [Word(**vars(token), pushes=by_label(push)) for token, push in zip(tokens, pushes, strict=True)],
        [
            Phrase(words, by_label(total))
            for words, total in _strongest(found, _spaced(tokens), 1 if is_exclusive else len(given))
        ],
        [labels[code] for code in given],
    )


def evidence(classifier: Classifier, text: str, label: int, rival: int, count: int) -> list[str]:
    """The words that speak most for one label against another, which the model need not know."""
    if not isinstance(model := classifier.model, Explains):
        return []
    codes, text = np.arange(len(classifier.labels))[:, None], text[:EVIDENCE_CHARACTERS]
    found, tokens = model.attribute(text, (codes == label) * 1.0 - (codes == rival)), model.tokens(text)
    totals = Counter[str]()
    for token, [push] in zip(tokens, _by_token(found, len(tokens)).tolist(), strict=True):
        totals[token.token] += push
    strongest = totals.most_common(count)
    return [word for word, push in strongest if push > max(0, strongest[0][1] / 5)]


def trace(classifier: Classifier, text: str) -> list[tuple[int, ByLabel]]:
    """The probabilities after each word, had the text ended there; after every few words if it is long."""
    ends = [token.end for token in _explaining(classifier).tokens(text)]
    points = min(len(ends), TRACE_POINTS, max(4, 2 * TRACE_TOKENS // max(1, len(ends))))
    lengths = np.linspace(1, len(ends), points).round().astype(np.int64).tolist()
    beginnings = [text if length == len(ends) else text[: ends[length - 1]] for length in lengths]
    rows = classifier.predict(beginnings).probabilities.tolist()
    return [(length, dict(zip(classifier.labels, row, strict=True))) for length, row in zip(lengths, rows, strict=True)]


def quick_part(classifier: Classifier, text: str) -> str:
    """As much of a text as can be explained while someone waits."""
    return text[: _explaining(classifier).quick_characters]


def _explaining(classifier: Classifier) -> Explains:
    if not isinstance(classifier.model, Explains):
        raise UserError("This model cannot explain its answers.")
    return classifier.model


def _attribute(model: Explains, text: str, directions: np.ndarray, is_exclusive: bool) -> Attribution:
    if len(directions) > 2 or not is_exclusive:
        return model.attribute(text, directions)
    found = model.attribute(text, directions[:, :1])  # of two labels, one's pushes are the opposite of the other's
    return Attribution(found.first, found.length, np.hstack([found.pushes, -found.pushes]))


def _by_token(found: Attribution, tokens: int) -> np.ndarray:
    """A run's push is shared by its tokens."""
    pushes, shares = np.zeros((tokens, found.pushes.shape[1])), found.pushes / found.length[:, None]
    np.add.at(pushes, ranges(found.first, found.length), np.repeat(shares, found.length, 0))
    return pushes


def _spaced(tokens: list[Token]) -> list[str]:
    """Each token with a space before it, unless it touches the last one in the text, as in "很好" or "all,"."""
    ends = [0, *(token.end for token in tokens)]
    return [f" {t.token}" if t.start > end else t.token for t, end in zip(tokens, ends, strict=False)]


def _strongest(found: Attribution, words: list[str], labels: int) -> list[tuple[str, np.ndarray]]:
    """For or against the first label or, of several, for each in turn."""
    numbers: dict[str, int] = {}
    spans = zip(found.first.tolist(), found.length.tolist(), strict=True)
    which = [
        numbers.setdefault("".join(words[first : first + length]).lstrip(), len(numbers)) for first, length in spans
    ]
    totals, texts = np.zeros((len(numbers), found.pushes.shape[1])), list(numbers)
    np.add.at(totals, which, found.pushes)
    strengths = np.abs(totals[:, :1]) if labels <= 1 else totals[:, :labels]
    order = dict.fromkeys(np.argsort(-strengths, axis=0, kind="stable")[:MOST_PHRASES].ravel().tolist())
    return [(texts[i], totals[i]) for i in order if strengths[i].max() > 0][:MOST_PHRASES]
