"""The Label screen's background learning. No key waits for it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sentilab.backend.cpus import give_way
from sentilab.backend.errors import describe
from sentilab.backend.progress import Cancelled, Progress
from sentilab.tui.frame.page import Page
from sentilab.tui.widgets.chart import preload_plotext

if TYPE_CHECKING:
    from sentilab.backend.labelling.advisor import Advice
    from sentilab.backend.labelling.curve import Curve
    from sentilab.backend.labelling.labeller import Labeller

JOBS = LEARNING, OPENING, READING, DRAWING = "Learning", "Opening the encoder", "Encoding", "Drawing the learning curve"
NO_CURVE = (-1, "", 0)
CURVE_GROWTH, READING_GROWTH = 1.08, 2.0  # of the labels, and of the encoded texts, before it is worth doing again


class Coach:
    """Each kind of work runs to its end, and then again if there is more to learn from."""

    def __init__(
        self,
        page: Page,
        labeller: "Labeller",
        on_advice: Callable[[], object],
        on_curve: "Callable[[Curve | None], object]",
    ) -> None:
        self._page, self._labeller, self._on_advice, self._on_curve = page, labeller, on_advice, on_curve
        self._is_behind, self._is_curve_wanted, self._curve_for = False, True, NO_CURVE
        self._read, self._read_when_advised = 1.0, 0.0  # shares of the encoder's work

    def open_encoder(self, name: str) -> None:
        def opened(_: None) -> None:
            self._read = 0.0
            self._read_on()

        def failed(error: Exception) -> None:
            if not isinstance(error, Cancelled):
                self._page.app.notify(f"Labelling goes on with n-grams. {describe(error)}", timeout=5)

        self._page.work(OPENING, lambda progress: self._labeller.advisor.use_encoder(name, progress), opened, failed)

    def learn(self) -> None:
        self._is_behind = self._is_busy(LEARNING)
        if not self._is_behind:
            now = self._labeller.snapshot()

            def learnt(advice: "Advice") -> None:
                self._labeller.advice = advice
                self._on_advice()
                if self._is_behind:
                    self.learn()
                self._draw()
                self._read_on()

            self._page.work(LEARNING, lambda _: self._labeller.advisor.advise(now), learnt)

    def wants_curve(self, is_wanted: bool) -> None:
        """With many labels it takes a while, which an audit would have to share."""
        self._is_curve_wanted = is_wanted
        if is_wanted:
            self.learn()
        elif self._is_busy(DRAWING):
            self._page.drop_work(DRAWING)
            self._curve_for = NO_CURVE

    def stop(self) -> None:
        for name in JOBS:
            self._page.drop_work(name)

    def _is_busy(self, name: str) -> bool:
        return (self._page, name) in self._page.app.jobs

    def _read_on(self) -> None:
        def read(progress: Progress) -> float:
            give_way()
            progress(READING, self._read)
            return self._labeller.advisor.read_on(now)

        def has_read(share: float) -> None:
            is_news = share > READING_GROWTH * self._read_when_advised or self._read < share == 1
            self._read = share
            if is_news:
                self._read_when_advised = share
                self.learn()
            if share < 1:
                self._read_on()

        if (
            self._page.app.current_mode == self._page.name
            and not self._is_busy(READING)
            and self._labeller.advisor.has_encoder
        ):
            now = self._labeller.snapshot()
            self._page.work(READING, read, has_read)

    def _draw(self) -> None:
        def draw(progress: Progress) -> "Curve | None":
            preload_plotext()
            return self._labeller.advisor.curve(now, progress)

        decisions, (size, *rest) = self._labeller.decisions, self._curve_for
        state = (decisions.labelled, self._labeller.advice.learner, len(decisions.names))
        is_news = [*state[1:]] != rest or not size / CURVE_GROWTH <= state[0] <= size * CURVE_GROWTH
        if is_news and self._is_curve_wanted and not self._is_busy(DRAWING):
            now, self._curve_for = self._labeller.snapshot(), state
            self._page.work(DRAWING, draw, self._on_curve)
