"""A model of format 2, with labels of its own in both directions, gives what it gave."""

from dataclasses import replace
from pathlib import Path

import pytest

import pipeline

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_a_model_predicts_the_same():
    model = pipeline.load(FIXTURES / "format-2/model")
    assert model.record.origin.scheme.classes == [("made of", False), ("Goes into", True)]
    predicted = model.predict(FIXTURES / "format-1/recipes.jsonl", cache=FIXTURES / "format-1/cache")
    for new, old in zip(predicted, pipeline.read(FIXTURES / "format-2/predicted.jsonl"), strict=True):
        assert old.links
        for found, wanted in zip((*new.mentions, *new.links), (*old.mentions, *old.links), strict=True):
            assert found.probability == pytest.approx(wanted.probability, abs=1e-3)
            assert replace(found, probability=wanted.probability) == wanted
