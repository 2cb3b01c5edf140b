from sentilab.backend.evaluation.explain import explain
from tests.corpora import fitted


def test_phrases_have_spaces_only_where_the_text_has():
    model = fitted("nb", (["很好 so good, yes", "很差 so poor, no"] * 20, [0, 1] * 20), ngrams=2).classifier
    phrases = {phrase.text for phrase in explain(model, "很好 So\n good,").phrases}
    assert {"很好", "so good", "good,"} <= phrases
