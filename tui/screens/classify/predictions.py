"""How the Classify screen shows a prediction and the words that decided it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textual.content import Content, Span

from sentilab.backend.wording import percent
from sentilab.tui.plain import label_list
from sentilab.tui.widgets.bars import Bar, bar_lines
from sentilab.tui.widgets.chart import Series
from sentilab.tui.widgets.lines import Lines
from sentilab.tui.widgets.text import fit, muted, safe
from sentilab.tui.widgets.themes import series_colour

if TYPE_CHECKING:
    from sentilab.backend.evaluation.explain import Explanation

MARKS = ("underline", "italic", "underline italic")  # of the likeliest labels, in order: colour is never all there is
UNKNOWN = "strike $text-muted"
LEVELS = ((0.6, 45, "bold"), (0.3, 28, ""), (0.1, 14, ""))  # share of the strongest push, tint in %, weight
WEAK = 0.25  # where no push is stronger, the shades stay pale


@dataclass(frozen=True)
class RunPrediction:
    """One run's answer."""

    run: str
    label: str | None = None  # None: no evidence
    probabilities: dict[str, float] = field(default_factory=dict)  # in the model's order
    has_text: bool = False  # whether there was a text
    problem: str = ""  # why there is no answer
    tags: Sequence[str] | None = None  # all that it gives, if a text can have several; `label` is the likeliest
    confidence: float = 0.0
    remarks: Sequence[str] = ()  # whether it is accepted, and whether the text is unfamiliar

    @property
    def ranked(self) -> list[str]:
        return sorted(self.probabilities, key=lambda label: -self.probabilities[label])

    @property
    def colours(self) -> dict[str, str]:
        """A few labels keep the colours that they have everywhere. Of many, the likeliest get the first ones."""
        labels = self.probabilities if len(self.probabilities) <= 6 else self.ranked[: len(MARKS)]
        return {label: series_colour(position) for position, label in enumerate(labels)}

    @property
    def cells(self) -> tuple[Content, str]:
        """The label and its probability."""
        if self.label is None:
            return muted("cannot answer" if self.problem else "no evidence" if self.has_text else "-"), ""
        if self.tags is not None:
            names = (safe(tag, f"bold {self.colours.get(tag, '')}") for tag in self.tags)
            return muted(", ").join(names) or muted(label_list(())), ""
        return safe(self.label, f"bold {self.colours[self.label]}"), percent(self.probabilities[self.label])


class Probabilities(Lines):
    """The prediction, the true label if it is known, and a bar for each of the likeliest labels."""

    prediction, truth, most = RunPrediction(""), None, 3

    def show(self, prediction: RunPrediction, truth: str | None, most: int) -> None:
        self.prediction, self.truth, self.most = prediction, truth, most
        self.redraw()

    def draw(self, width: int, height: int) -> list[Content]:
        prediction, colours = self.prediction, self.prediction.colours
        label, figure = prediction.cells
        room = 7 * bool(figure)
        lines = [fit(label, width - room) + fit(safe(figure, "bold"), room, right=True), self._remark()]
        if prediction.remarks and prediction.label:
            style = "$success" if prediction.remarks == ["accepted"] else "$warning"
            verdict = muted(f"{percent(prediction.confidence, 0)} sure: ") + safe(", ".join(prediction.remarks), style)
            lines[1:] = [verdict, *filter(None, lines[1:])]
        shown = (
            prediction.ranked[: self.most]
            if len(prediction.probabilities) > self.most
            else list(prediction.probabilities)
        )
        if prediction.label is None:  # the class priors would look like a prediction
            return lines + bar_lines([Bar(name, 0, "     -") for name in shown], width)
        probabilities = prediction.probabilities
        bars = [
            Bar(n, probabilities[n], f"{percent(probabilities[n]):>6}", colours.get(n, "$text-muted")) for n in shown
        ]
        return lines + bar_lines(bars, width)

    def _remark(self) -> Content:
        if self.truth is None:
            all_unknown = self.prediction.has_text and not self.prediction.label
            return muted("It knows none of these words." if all_unknown else "")
        tags = self.prediction.tags
        is_right = (
            self.truth == self.prediction.label
            if tags is None
            else {*self.truth.split(", ")} == {*label_list(tags).split(", ")}
        )
        mark = safe("✓ ", "bold $success") if is_right else safe("✗ ", "bold $error")
        return mark + muted("true label ") + safe(self.truth)


class LabelTable(Lines):
    """Rows of a name, a label and a figure."""

    rows: Sequence[tuple[str, Content, str]] = ()
    empty = ""

    def show(self, rows: Sequence[tuple[str, Content, str]], empty: str = "") -> None:
        self.rows, self.empty = rows, empty
        self.redraw()

    def draw(self, width: int, height: int) -> list[Content]:
        labels = min(max((label.cell_length for _, label, _ in self.rows), default=0), (width - 8) // 2)
        return [
            Content(" ").join([fit(name, width - labels - 8), fit(label, labels), fit(figure, 6, right=True)])
            for name, label, figure in self.rows
        ] or [muted(self.empty)]


def phrase_rows(explanation: "Explanation", prediction: RunPrediction) -> list[tuple[str, Content, str]]:
    """Of two labels, a phrase speaks for one. So it does of those given together. Else it is for or against."""
    rows, colours = [], prediction.colours
    for phrase in explanation.phrases:
        pushes = phrase.pushes
        if prediction.tags:
            pushes = {tag: push for tag, push in pushes.items() if tag in prediction.tags}
        if (len(pushes) == 2 and prediction.tags is None) or prediction.tags:
            label = max(pushes, key=pushes.__getitem__)
            rows.append((phrase.text, safe(label, colours.get(label, "")), f"{pushes[label]:+.2f}"))
        else:
            push = next(iter(pushes.values()))
            rows.append((phrase.text, muted("for" if push > 0 else "against"), f"{push:+.2f}"))
    return rows


def shades(explanation: "Explanation", prediction: RunPrediction, tinted: bool) -> list[Span]:
    """Each word takes the style of the label that it pushes towards most."""
    shaded = prediction.tags or explanation.scores
    styles = {
        label: _styles(rank, prediction, label, tinted)
        for rank, label in enumerate(explanation.scores)
        if label in shaded
    }
    strongest = max([WEAK, *(push for word in explanation.words for push in word.pushes.values())])
    spans = []
    for word in explanation.words:
        if not word.known:
            spans.append(Span(word.start, word.end, UNKNOWN))
        elif word.pushes:
            label = max(styles, key=word.pushes.__getitem__)
            fitting = (style for least, style in styles[label] if word.pushes[label] >= least * strongest)
            if style := next(fitting, None):
                spans.append(Span(word.start, word.end, style))
    return spans


def legend(explanation: "Explanation", prediction: RunPrediction, tinted: bool, width: int) -> Content:
    labels = list(explanation.scores)[: len(MARKS)]
    room = max(4, (width - 10) // max(1, len(labels)) - 1)
    names = [safe(label, _styles(rank, prediction, label, tinted)[1][1]) for rank, label in enumerate(labels)]
    return Content(" ").join([*(fit(name, min(room, name.cell_length)) for name in names), safe("unknown", UNKNOWN)])


def curves(trace: Sequence[tuple[int, dict[str, float]]], prediction: RunPrediction) -> list[Series]:
    """Of two labels, the prediction's alone tells all. A series takes its colour from its place, so some stay empty."""
    drawn = prediction.ranked[: 1 if len(prediction.probabilities) == 2 and prediction.tags is None else len(MARKS)]
    return [
        Series(label, [(words, 100 * probabilities[label]) for words, probabilities in trace] if label in drawn else [])
        for label in prediction.colours
    ]


def _styles(rank: int, prediction: RunPrediction, label: str, tinted: bool) -> list[tuple[float, str]]:
    """The terminal's own colours cannot be blended into a tint."""
    colour = prediction.colours.get(label, "$foreground")
    return [
        (least, f"{MARKS[rank % len(MARKS)]} {weight} " + (f"$foreground on {colour} {tint}%" if tinted else colour))
        for least, tint, weight in LEVELS
    ]
