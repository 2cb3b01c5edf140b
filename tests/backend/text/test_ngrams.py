from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from sentilab.backend.models.recurrent import batching
from sentilab.backend.text.ngrams import Ngrams
from sentilab.backend.text.tokenizer import tokenize
from sentilab.backend.text.tokens import offsets_of

text = st.lists(st.sampled_from(["a", "bb", "abc", "d", "née"]), max_size=12).map(" ".join)
corpus = st.lists(text, min_size=1, max_size=8).filter(any)


def counts(ngrams, texts, counted=True):
    bags = ngrams.bags(tokenize(texts), counted)
    return [Counter(map(ngrams.name, bags.nodes[a:b])) for a, b in zip(bags.offsets, bags.offsets[1:], strict=False)]


@given(corpus, corpus, st.integers(1, 4), st.booleans())
def test_counts_equal_count_vectorizers(train, other, longest, counted):
    theirs = CountVectorizer(token_pattern=r"\S+", ngram_range=(1, longest), binary=not counted).fit(train)
    names, ours = theirs.get_feature_names_out(), Ngrams.of(tokenize(train), longest)
    assert sorted(map(ours.name, range(len(ours)))) == sorted(names)
    texts = [*train, *other, "a unseen bb"]
    expected = [+Counter(dict(zip(names, row, strict=True))) for row in theirs.transform(texts).toarray()]
    assert counts(Ngrams.from_arrays(ours.to_arrays()), texts, counted) == expected


@given(corpus)
def test_character_counts_equal_count_vectorizers(train):
    analyse, ours = (
        CountVectorizer(analyzer="char_wb", ngram_range=(1, 3)).build_analyzer(),
        Ngrams.of(tokenize(train), 1, 3),
    )
    spelt = {ours.name(node) for node in np.flatnonzero(ours.is_spelt())}
    found = [Counter({name: n for name, n in row.items() if name in spelt}) for row in counts(ours, train)]
    assert found == [Counter(f"‹{run.replace(' ', '_')}›" for run in analyse(text)) for text in train]


@given(corpus, st.integers(2, 3))
def test_exactly_the_rare_ones_are_left_out(train, least):
    everything = sum(counts(Ngrams.of(tokenize(train), 3), train), Counter())
    frequent = Ngrams.of(tokenize(train), 3, least_count=least)
    assert {*map(frequent.name, range(len(frequent)))} == {name for name, n in everything.items() if n >= least}


@given(corpus, st.randoms())
def test_pruning_keeps_the_counts_of_what_is_wanted(train, chance):
    ngrams = Ngrams.of(tokenize(train), 4)
    wanted = np.array([chance.random() < 0.2 for _ in range(len(ngrams))])
    before, after = (sum(counts(some, train), Counter()) for some in (ngrams, ngrams.pruned(wanted)[0]))
    assert all(after[name] == before[name] for name in map(ngrams.name, np.flatnonzero(wanted)))


@given(st.lists(st.integers(0, 40), min_size=1), st.integers(1, 5), st.sampled_from([0, 1, 8]), st.booleans())
def test_a_plan_has_each_token_once_under_its_own_text(lengths, size, chunk, shuffled):
    offsets = offsets_of(np.array(lengths))
    plan = batching.plan(offsets, size, chunk, np.random.default_rng(0) if shuffled else None)
    seen = {row: [] for row in plan.rows.tolist()}
    for batch, steps in enumerate(plan.steps):
        for at in range(*plan.chunk_bounds[batch : batch + 2]):
            assert plan.lengths[at] <= steps <= (chunk or steps)
            seen[plan.rows[plan.bounds[batch] + plan.owners[at]]] += range(
                plan.starts[at], plan.starts[at] + plan.lengths[at]
            )
    assert seen == {row: [*range(offsets[row], offsets[row + 1])] for row in range(len(lengths))}
    assert np.diff(plan.bounds).max() <= size


def test_one_huge_text_does_not_pad_a_whole_batch():
    plan = batching.plan(offsets_of(np.array([5] * 31 + [100_000])), 32, 0)
    assert plan.steps == [5, 100_000]
