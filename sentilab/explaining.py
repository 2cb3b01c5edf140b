"""What a run's model and the estimator both offer beside their predictions."""

from sentilab.backend.errors import UserError
from sentilab.backend.evaluation.explain import Explanation, explain
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.targets.base import Label


class ExplainingMixin:
    def _trained(self) -> Classifier:
        raise NotImplementedError

    def explain(self, text: str) -> Explanation:
        """How far each word and phrase of one text pushes towards the likeliest labels."""
        if not isinstance(text, str):
            raise UserError("explain takes one text, as a string.")
        return explain(self._trained(), text, by_value=True)

    def strongest(self, count: int = 10) -> dict[Label, list[tuple[str, float]]]:
        """For an n-gram model: the n-grams that weigh most towards each label, with their weights."""
        classifier = self._trained()
        return dict(zip(classifier.target.values, classifier.strongest(count).values(), strict=True))
