"""Filling a cache's gaps for a trained model, with no cluster."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import pipeline
from pipeline import PipelineError, PipelineWarning
from tests.support.caches import assert_same_contents, file_states
from tests.support.encoders import tiny_text_model
from workflows.extract import complete as completing
from workflows.extract.target import Target


def complete(documents, *, cache, text, visual, videos, text_model=None, vision_model=None):
    targets = [
        replace(target, address=model) for target, model in ((text, text_model), (visual, vision_model)) if target
    ]
    extractors = [(completing.extractor_for(target, videos, None), target) for target in targets]
    return completing.complete(documents, extractors, cache=cache)


@pytest.fixture
def wanted(kitchen, undisturbed):
    text, visual = (pipeline.Cache(undisturbed).select(modality) for modality in ("text", "visual"))
    text, visual = (Target(each.encoder, each.layers, each.precision) for each in (text, visual))
    return {"text": text, "visual": visual, "videos": kitchen.videos}


def test_it_continues_the_sets_that_extract_began(kitchen, cache, scheduler, undisturbed, wanted):
    kitchen.extract(cache, kitchen.documents[:2], scheduler=scheduler)
    complete(kitchen.documents, cache=cache, **wanted)
    assert_same_contents(cache, undisturbed)


def test_a_new_cache_gets_just_the_wanted_layers(kitchen, cache, undisturbed, wanted):
    wanted["text"] = Target(wanted["text"].encoder, wanted["text"].layers[-1:], None)
    completed, document = complete(kitchen.documents, cache=cache, **wanted | {"videos": None}), kitchen.documents[0]
    assert [features.layers for features in completed.sets()] == [wanted["text"].layers]
    np.testing.assert_allclose(completed.words(document), pipeline.Cache(undisturbed).words(document), atol=1e-4)


def test_with_nothing_missing_it_needs_no_model_and_writes_nothing(kitchen, filled, wanted):
    before = file_states(filled)
    complete(kitchen.documents, cache=filled, text_model="./gone", vision_model="./gone", **wanted)
    assert file_states(filled) == before


def test_a_moved_model_is_accepted_and_another_is_not(kitchen, cache, wanted, tmp_path):
    gone = replace(wanted["text"].encoder, model=str(tmp_path / "gone"))
    wanted |= {"text": replace(wanted["text"], encoder=gone), "visual": None}
    with pytest.raises(PipelineError, match="Say where it is with --text-model"):
        complete(kitchen.documents, cache=cache, **wanted)
    with pytest.raises(PipelineError, match="other weights"):
        complete(kitchen.documents, cache=cache, text_model=str(tiny_text_model(tmp_path / "other", 1)), **wanted)
    moved = shutil.copytree(kitchen.text_model, tmp_path / "moved")
    assert complete(kitchen.documents, cache=cache, text_model=str(moved), **wanted).has_words(kitchen.documents[0])


def test_a_missing_video_is_a_warning_and_a_mask(kitchen, filled, wanted):
    unseen = replace(kitchen.documents[0], video="unseen")
    with pytest.warns(PipelineWarning, match="3 of the segments have no vector.*'unseen'"):
        assert not complete([unseen], cache=filled, **wanted).segment_mask(unseen).any()
