"""Windows are bounded, resolve each mention once, and offer the antecedents that they promise."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heads.recipe.windows import windows, windows_to_resolve
from pipeline import Document, Sentence
from tests.support.annotated import build_recipe
from tests.support.schemes import RECIPE_SCHEME


def cut(sentences, **scheme):
    """Every word is a mention."""
    words = [word for sentence in sentences for word in sentence]
    ends = np.cumsum([0, *map(len, sentences)]).tolist()
    document = Document("d", words, [Sentence(start, end) for start, end in pairwise(ends)])
    mentions = [(word, word + 1, "phrase") for word in range(len(words))]
    return document, list(windows(document, mentions, replace(RECIPE_SCHEME, **scheme)))


def offered(all_windows):
    """The (later, earlier) keys of every pair that a window resolves."""
    return [
        (window.keys[later], window.keys[earlier])
        for window in all_windows
        for later, earlier in zip(*np.nonzero(window.candidates & window.is_own[:, None]), strict=True)
    ]


def test_each_window_keeps_its_reach_of_the_one_before():
    _, all_windows = cut([["salt"]] * 400, reach=100)
    assert max(map(len, all_windows)) == 200
    assert all(len(window) - 2 * len(window.own) == 100 for window in all_windows[1:])


@pytest.mark.parametrize("in_sentence", [False, True])
def test_an_endless_sentence_is_read_in_bounded_pieces(in_sentence):
    _, all_windows = cut([["salt"], ["salt"] * 3000, ["salt"]], reach=24, in_sentence=in_sentence)
    assert max(map(len, all_windows)) <= 2 * 51
    assert sum(len(window.words) for window in all_windows) <= 2 * 3002
    assert len({later for later, _ in offered(all_windows)}) == 3001


@pytest.mark.parametrize(
    ("first", "between", "last", "apart"),
    [
        ("the dough", 300, "the dough", True),
        ("the dough", 7, "the dough", True),
        ("the dough", 6, "the dough", False),
        ("the dough", 300, "some dough", False),
        ("rye dough", 300, "the dough", False),
    ],
)
def test_a_definite_phrase_that_repeats_a_far_one_is_read_beside_it(first, between, last, apart):
    steps = [f"knead [{first}]", *["wash [a fig]"] * between, f"bake [{last}]"]
    document = build_recipe("far", steps, [])
    keys = [(mention.start, mention.end, "phrase") for mention in document.mentions if mention.kind == "phrase"]
    [window] = [window for window in windows_to_resolve(document, keys, RECIPE_SCHEME) if keys[-1] in window.own]
    assert (keys[-1], keys[0]) in offered([window])
    assert ("fig" not in window.words) == apart


@settings(max_examples=15, deadline=None)
@given(st.lists(st.sampled_from([1, 2, 3, 30, 120]), min_size=1, max_size=12), st.booleans(), st.randoms())
def test_the_latest_mention_of_the_same_word_is_always_a_candidate(lengths, in_sentence, random):
    vocabulary = [first + second for first in "bcdfghjk" for second in "mnpqr"]
    sentences = [random.choices(vocabulary, k=length) for length in lengths]
    document, all_windows = cut(sentences, reach=24, in_sentence=in_sentence)
    pairs = offered(all_windows)
    assert len(pairs) == len(set(pairs))

    latest = {(later[0], earlier[0]) for later, earlier in pairs if earlier[2] == "phrase"}
    for index, word in enumerate(document.words):
        limit = index if in_sentence else document.sentences[document.sentence_index(index)].start
        namesakes = [earlier for earlier in range(limit) if document.words[earlier] == word]
        assert not namesakes or (index, namesakes[-1]) in latest
    if not in_sentence:
        assert all(document.sentence_index(earlier[0]) < document.sentence_index(later[0]) for later, earlier in pairs)
    for window in all_windows:
        for key, (start, end, kind) in zip(window.keys, window.spans.as_keys(), strict=True):
            assert kind == "step" or window.words[start:end] == [document.words[key[0]]]
