from itertools import accumulate, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from features.text.encoder import default_layers
from features.text.tokens import cut_windows


@settings(deadline=None)
@given(st.lists(st.sampled_from([1, 1, 1, 1, 2, 3, 7, 24]), max_size=150))
def test_every_word_is_kept_once_where_it_has_most_context(lengths):
    windows, offsets = cut_windows(lengths, 24), [0, *accumulate(lengths)]

    def context(word, inside):
        return min(offsets[word] - offsets[inside.start], offsets[inside.stop] - offsets[word + 1])

    assert [word for _, kept in windows for word in kept] == list(range(len(lengths)))
    for inside, kept in windows:
        assert offsets[inside.stop] - offsets[inside.start] <= 24
        for word in kept:
            assert context(word, inside) == max(context(word, other) for other, _ in windows if word in other)


def test_a_document_that_fits_is_one_window():
    assert cut_windows([2, 3, 5], 10) == [(range(3), range(3))]


def test_windows_overlap_by_a_quarter_or_as_asked():
    for overlap, shared in ((0.25, 25), (0, 0)):
        windows = cut_windows([1] * 1000, 100, overlap=overlap)
        assert {left.stop - right.start for (left, _), (right, _) in pairwise(windows)} == {shared}


def test_default_layers_scale_with_depth():
    assert [default_layers(depth) for depth in (12, 24, 6, 2, 1)] == [
        (7, 10, 12),
        (14, 20, 24),
        (4, 5, 6),
        (1, 2),
        (1,),
    ]
