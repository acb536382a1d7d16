"""A found mention does not start with punctuation."""

import pytest
import torch

from heads.mentions.head import ScoredSpans
from heads.spans import Spans


def trimmed(text, probabilities):
    classes = torch.tensor([[1 - probability, probability] for probability in probabilities.values()]).reshape(-1, 2)
    found = ScoredSpans(Spans.of(probabilities), classes).without_opening_marks(text.split())
    return dict(zip(found.spans.as_keys(), found.probabilities.tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "start"),
    [(": 100 g cheese", 1), (", - salt", 2), ("( optional ) chili", 3), ("( or chili )", 1), ("½ lemon", 0)],
)
def test_a_phrase_starts_at_its_first_word(text, start):
    end = len(text.split())
    assert trimmed(text, {(0, end, "phrase"): 0.5}) == {(start, end, "phrase"): 0.5}


def test_a_null_keeps_its_step_and_a_bare_mark_is_dropped():
    assert trimmed("( stir )", {(0, 3, "null"): 0.5, (0, 1, "phrase"): 0.5}) == {(0, 3, "null"): 0.5}
    assert trimmed("stir", {}) == {}


def test_of_two_phrases_that_become_one_the_likelier_stays():
    assert trimmed(": salt", {(0, 2, "phrase"): 0.75, (1, 2, "phrase"): 0.5}) == {(1, 2, "phrase"): 0.75}
