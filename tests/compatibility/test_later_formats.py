"""Models of formats 2 to 5 give what they gave, and a migration keeps the weights that a model reads."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import pipeline
from heads.presets import PRESETS
from storage.migrations import migrate_model
from storage.model_folder import read_model
from workflows.bundled import MODELS

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
@pytest.mark.parametrize(
    ("folder", "preset"),
    [
        ("format-2", None),
        ("format-2/own-head", f"{FIXTURES}/format-2/own-head/tiny.py:Tiny"),
        ("format-3", None),
        ("format-4", None),
        ("format-5", None),
    ],
    ids=["2", "2 with an own head", "3", "4", "5"],
)
def test_a_model_predicts_the_same(folder, preset):
    with warnings.catch_warnings(action="error", category=pipeline.PipelineWarning):  # such as of changed code
        model = pipeline.load(FIXTURES / folder / "model", preset=preset)
    predicted = model.predict(FIXTURES / "format-1/recipes.jsonl", cache=FIXTURES / "format-1/cache")
    for new, old in zip(predicted, pipeline.read(FIXTURES / folder / "predicted.jsonl"), strict=True):
        assert old.links
        assert (new.source["model"], new.source["seen_by"]) == (old.source["model"], old.source["seen_by"])
        assert new.sentences == old.sentences
        found_parts, wanted_parts = [(*document.mentions, *document.links, *document.flow) for document in (new, old)]
        for found, wanted in zip(found_parts, wanted_parts, strict=True):
            assert found.probability == pytest.approx(wanted.probability, abs=1e-3)
            assert replace(found, probability=wanted.probability) == wanted


def test_labels_of_both_directions_are_kept():
    model = pipeline.load(FIXTURES / "format-2/model")
    assert model.record.origin.scheme.classes == [("made of", False), ("Goes into", True)]


def test_of_format_1_only_the_weights_of_features_that_are_read_stay():
    folder = FIXTURES / "format-1/models/recipe"
    record, weights = json.loads((folder / "model.json").read_bytes()), (folder / "weights.safetensors").read_bytes()
    record["origin"]["settings"]["link_features"] = ["similarity", "set"]
    old, new = safetensors.numpy.load(weights), safetensors.numpy.load(migrate_model(record, weights)[1])
    places_and_similarity = [*range(24), *range(41, 48)]
    assert np.array_equal(new["links.1.pair_weights"], old["links.1.pair_clues.weight"].T[places_and_similarity])
    assert np.array_equal(new["links.1.state_weights"], old["links.1.state_clues.weight"].T[26:])


@pytest.mark.parametrize(
    "folder",
    [*FIXTURES.glob("format-1/models/*"), *FIXTURES.glob("format-*/model"), *MODELS.iterdir()],
    ids=lambda folder: f"{folder.parent.name}/{folder.name}",
)
def test_a_saved_model_has_every_setting_so_that_no_default_reaches_it(folder):
    origin = read_model(folder)[0].origin
    assert origin.settings.keys() == PRESETS[origin.preset].defaults.model_dump().keys()
