import json
import math
from collections import Counter

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from sentilab.backend.analysis.vocabulary import study, telling
from sentilab.backend.data.source import Source
from sentilab.backend.data.splits import partition
from sentilab.backend.io.load import load
from sentilab.backend.models.settings import SEED, TOKENIZERS
from sentilab.backend.progress import Cancelled
from sentilab.tui.cli import main
from tests.corpora import corpus_of

LABELS = ("unused", "bad", "good", "so-so")
TEXTS = st.lists(st.sampled_from("abcd"), max_size=6).map(" ".join)
ROWS = st.lists(st.tuples(TEXTS, st.sampled_from(LABELS[1:])), min_size=1, max_size=30)
TEST = [("a z", "bad")]


def corpus(train, **others):
    return corpus_of(LABELS, train=train, **others)


def ngrams(text):
    words = text.split()
    return {" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1)}


def vocab(*arguments):
    return CliRunner().invoke(main, ["vocab", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_figures_of_a_small_corpus():
    train = [("the cat the dog", "good"), ("The end", "bad"), ("", "bad")]
    found = study(corpus(train, validation=[("the bird", "bad")], test=[("a cat a bird", "good")]))
    assert (found.size, len(found.tokens.ids), found.singletons) == (6, 6, 3)
    assert found.unknown == {"validation": 0.5, "test": 0.75}
    assert (found.labels, found.lengths) == ({"bad": 2, "good": 1}, (2, 4))
    assert [found.covering(share) for share in (0, 0.5, 0.51, 1)] == [0, 1, 2, 4]
    assert found.curves() == [(1, 3, 3 / 6), (2, 1, 4 / 6), (3, 1, 5 / 6), (4, 1, 1.0)]


def test_rows_that_are_held_out_are_unknown_to_the_vocabulary_they_are_judged_by():
    found = study(corpus([(f"same word{n}", LABELS[1 + n % 2]) for n in range(50)]))
    assert (len(found.rows), found.size, found.unknown) == (42, 2 + 1 + 42, {"validation": 0.5, "test": 0.5})


def test_search_is_literal_in_any_case_with_the_exact_match_first():
    found = study(corpus([("the the then he . :D", "good")], test=TEST))

    def words(query):
        return [found.vocabulary.words[at] for at in found.search(query)]

    assert (words(" HE "), words("."), words("t.*")) == (["he", "the", "then"], ["."], [])
    assert words("") == found.vocabulary.words


@given(ROWS, st.lists(st.sampled_from("abcz"), min_size=1, max_size=4).map(" ".join))
def test_counts_and_matches_are_those_of_the_rows_outside_the_test_split(rows, phrase):
    data = corpus(rows)
    found, held = study(data), set(partition(data, 0.1, SEED).test.texts.to_pylist())
    kept = {row: text for row, (text, _) in enumerate(rows) if text not in held}
    assert dict(zip(found.vocabulary.words, found.counts, strict=True)) == Counter(" ".join(kept.values()).split())
    matches = found.find(phrase)
    assert matches.rows.tolist() == [row for row, text in kept.items() if phrase in text]
    for row in matches.rows.tolist():
        starts = [at for at in range(len(kept[row])) if kept[row].startswith(phrase, at)]
        assert matches.text(row) == (kept[row], [(at, at + len(phrase)) for at in starts])


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_a_match_is_traced_to_the_text_as_it_was_written(tokenizer):
    rows = [("It is not", "bad"), ("good, cannot good", "good"), ("A<br />b: NOT   Good!", "bad")]
    matches = study(corpus(rows, test=TEST), tokenizer).find("not good")
    text, [(start, end)] = matches.text(2)
    assert (matches.rows.tolist(), text[start:end]) == ([2], "NOT   Good")


@given(ROWS)
def test_telling_ngrams_have_the_counts_and_ratios_of_the_formula(rows):
    by_label = telling(study(corpus(rows, test=TEST)))
    labels = {label for _, label in rows}
    assert set(by_label) == (labels if len(labels) > 1 else set())
    sequences = [text.split() for text, _ in rows]
    seen = Counter(" ".join(s[at : at + n]) for s in sequences for n in (1, 2, 3) for at in range(len(s) - n + 1))
    counted = [ngram for ngram, count in seen.items() if count > 1]
    for label, found in by_label.items():
        own = sum(its == label for _, its in rows)
        inside, outside = (
            Counter(ngram for text, its in rows if (its == label) == side for ngram in ngrams(text))
            for side in (True, False)
        )
        p, q = (sum(side[ngram] + 1 for ngram in counted) for side in (inside, outside))
        ratios = {ngram: math.log((inside[ngram] + 1) * q / ((outside[ngram] + 1) * p)) for ngram in counted}
        likelier = {n for n in counted if inside[n] > 1 and inside[n] * (len(rows) - own) > outside[n] * own}
        assert {n for n in likelier if ratios[n] > 1e-9} <= {ngram.text for ngram in found} <= likelier
        assert [ngram.ratio for ngram in found] == pytest.approx(sorted((ratios[n.text] for n in found), reverse=True))
        for ngram in found:
            expected = len(ngram.text.split()), inside[ngram.text], outside[ngram.text]
            assert (ngram.length, ngram.inside, ngram.outside) == expected


def test_each_length_keeps_its_own_best():
    rows = [("p q r s", "good")] * 3 + [("w x y z", "bad")] * 3
    assert sorted(ngram.length for ngram in telling(study(corpus(rows, test=TEST)), most=1)["good"]) == [1, 2, 3]


def test_empty_texts_give_an_empty_study():
    found = study(corpus([("", "good"), (" ", "bad")] * 5))
    assert (found.size, found.singletons, found.unknown, found.curves(), found.covering(0.9)) == (2, 0, {}, [], 0)
    assert not len(found.find("a").rows) and not any(telling(found).values())


def test_both_steps_can_be_cancelled():
    def cancel(stage, done):
        raise Cancelled

    data = load(Source("demo"))
    with pytest.raises(Cancelled):
        study(data, progress=cancel)
    with pytest.raises(Cancelled):
        telling(study(data), progress=cancel)


def test_the_command_gives_the_same_as_json_and_as_a_table():
    answer = json.loads(vocab("demo", "--telling", "--top", 3, "--json"))
    found, table = study(load(Source("demo"))), vocab("demo", "--telling", "--top", 3)
    assert (answer["size"], answer["tokens"], answer["unknown"]) == (found.size, len(found.tokens.ids), found.unknown)
    assert list(answer["frequent"]) == found.vocabulary.words[:3] and list(answer["rare"].values()) == [1, 1, 1]
    assert [len(listed) for listed in answer["telling"].values()] == [3] * len(found.labels)
    for part in (f"{found.size:,}", *answer["rare"], *(listed[0]["text"] for listed in answer["telling"].values())):
        assert part in table


def test_the_command_on_empty_texts(tmp_path):
    (path := tmp_path / "a.csv").write_text("text,label\n" + '"",a\n"",b\n' * 5)
    assert json.loads(vocab(path, "--telling", "--json"))["tokens"] == 0
    assert "Tokens" in vocab(path, "--telling")


def test_the_classic_vocabulary_of_imdb(real_data):
    answer = json.loads(vocab(real_data / "imdb", "--tokenizer", "classic-words", "--top", 5, "--json"))
    assert (answer["size"], answer["tokens"], answer["singletons"]) == (75_979, 5_953_982, 28_937)
    assert list(answer["frequent"]) == ["the", "and", "a", "of", "to"] and answer["frequent"]["the"] == 336_632
