import numpy as np

from sentilab.backend.analysis.explain import explain
from sentilab.backend.models import classifier
from sentilab.backend.models.base import Rows, Task
from sentilab.backend.models.presets import PRESETS
from sentilab.backend.text.tokenizer import tokenize


def test_phrases_have_spaces_only_where_the_text_has():
    train = Rows(tokenize(["很好 so good, yes", "很差 so poor, no"] * 20), np.array([0, 1] * 20, np.int32))
    model = classifier.train(PRESETS["nb"].config.changed({"ngrams": 2}), Task(2, train, train), ["a", "b"]).classifier
    phrases = {phrase.text for phrase in explain(model, "很好 So\n good,").phrases}
    assert {"很好", "so good", "good,"} <= phrases
